"""What the fake engine saw, as lines of text in the order of time."""

from collections.abc import Iterator

from pipetree.report.text import brief
from pipetree_fakes.history import Call, RunRecord


def timeline(runs: list[RunRecord]) -> str:
    entries: list[tuple[float, float, str]] = []
    for record in runs:
        tick = record.calls[0].first_tick if record.calls else 0
        entries.append((record.started, tick - 0.5, f"run {record.run.execution_id} starts"))
        for call in record.calls:
            entries += _entries(call)
        if record.crashed is not None:
            entries.append((record.crashed, float("inf"), "the process dies"))
    return "\n".join(f"{time - runs[0].started:9.3f}s  {text}" for time, _, text in sorted(entries))


def _entries(call: Call) -> Iterator[tuple[float, float, str]]:
    name = f"{call.table} {call.operation} {call.attempt}"
    returned = call.ended != float("inf")
    yield call.started, call.first_tick, f"{name} starts"
    for time, fate in ((call.committed, "commits"), (call.rejected, "loses to another commit")):
        if time is not None:
            yield time, call.last_tick - 0.5, f"{name} {fate}{'' if time == call.ended else ', late'}"
    if call.error is not None:
        point = f" (fault: {call.fault.at})" if call.fault else ""
        error = f"{type(call.error).__name__}: {brief(str(call.error), lines=1, width=100)}"
        yield call.ended, call.last_tick, f"{name} raises{point} {error}"
    elif returned:
        answer = f" {call.found}" if call.operation == "already_written" else ""
        yield call.ended, call.last_tick, f"{name} returns{answer}"
