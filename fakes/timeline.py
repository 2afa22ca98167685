"""What the fake engine saw, as lines of text in the order of time."""

import math
from collections.abc import Iterable, Iterator

from pipetree.report.text import brief
from pipetree_fakes.history import Call, RunRecord


def timeline(runs: list[RunRecord], remarks: Iterable[tuple[float, str]] = ()) -> str:
    entries = [(time, math.inf, text) for time, text in remarks]
    for record in runs:
        tick = record.calls[0].first_tick if record.calls else 0
        entries.append((record.started, tick - 0.5, f"run {record.run.execution_id} starts"))
        for call in record.calls:
            entries += _entries(call)
        if record.crashed is not None:
            entries.append((record.crashed, float("inf"), "the process dies"))
    entries.sort(key=lambda entry: entry[:2])
    return "\n".join(f"{time - entries[0][0]:9.3f}s  {text}" for time, _, text in entries)


def _entries(call: Call) -> Iterator[tuple[float, float, str]]:
    name = f"{call.table} {call.operation} {call.attempt}"
    returned = call.ended != float("inf")
    yield call.started, call.first_tick, f"{name} starts"
    for at, step in call.earlier_commits:
        yield at, call.first_tick + 0.25, f"{name} commits: {step}"
    for time, fate in ((call.committed, "commits"), (call.rejected, "loses to another commit")):
        if time is not None:
            yield time, call.last_tick - 0.5, f"{name} {fate}{', late' if time > call.ended else ''}"
    if call.error is not None:
        point = f" (fault: {call.fault.at})" if call.fault else ""
        error = f"{type(call.error).__name__}: {brief(str(call.error), lines=1, width=100)}"
        yield call.ended, call.last_tick, f"{name} raises{point} {error}"
    elif returned:
        answer = f" {call.found}" if call.operation == "already_written" else ""
        yield call.ended, call.last_tick, f"{name} returns{answer}"
