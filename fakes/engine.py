"""Delta's rule for conflicts, and the five points at which a call can fail."""

import itertools
import random
from collections import Counter
from collections.abc import Callable, Iterable
from functools import cached_property, partial
from typing import NamedTuple

from pipetree.executor.run import Run
from pipetree_fakes.faults import Fault
from pipetree_fakes.history import Call, Rows, RunRecord
from pipetree_fakes.java import java_error
from pipetree_fakes.runtime import VirtualRuntime
from pipetree_fakes.table import FakeTable, State


class Transaction(NamedTuple):
    table: FakeTable
    step: str
    """One of `faults.STEPS`."""
    change: Callable[[State], State | None]
    """It gives None when there is nothing to commit."""
    label: str | None = None
    discards: bool = False
    blind: bool = False
    """It has read nothing, as a plain append has, and so conflicts with nothing."""


class FakeEngine:
    def __init__(self, faults: Iterable[Fault], seed: int, crash_at: int | None) -> None:
        self.runtime = VirtualRuntime(crash_at, self._lose_calls_in_flight)
        self.runs: list[RunRecord] = []
        self.faults: dict[tuple[str, str, int], Fault] = {}
        for fault in faults:
            for attempt in fault.attempts:
                if self.faults.setdefault((fault.table, fault.on, attempt), fault) is not fault:
                    raise ValueError(f"two faults are set on {fault.on} {attempt} of {fault.table}")
        self.short_wait = 0.0
        """The time of all but the commit of the rows: another commit, a listing, or a record's write."""
        self.reached: Counter[str] = Counter()
        """How often each rare thing has happened."""
        self._seed = seed
        self._counts: Counter[tuple[str, str]] = Counter()
        self._ticks = itertools.count()
        self._in_flight: dict[Call, tuple[float, Callable[[], bool]]] = {}

    def start_run(self, run: Run, can_delete: bool, before: dict[str, Rows]) -> None:
        self.runs.append(RunRecord(run, run.runtime.now(), run.runtime is self.runtime, can_delete, before))

    def begin(self, table: str, operation: str, execution_id: int) -> Call:
        record = self.runs[-1]
        attempt = self._counts[table, operation] = self._counts.get((table, operation), 0) + 1
        fault = self.faults.get((table, operation, attempt))
        call = Call(
            table, operation, attempt, execution_id, record.run.runtime.now(), next(self._ticks), fault
        )
        record.calls.append(call)
        return call

    def end(self, call: Call, error: BaseException | None = None) -> None:
        call.ended, call.last_tick, call.error = self.runs[-1].run.runtime.now(), next(self._ticks), error

    def transact(self, call: Call, seconds: float, transaction: Transaction) -> None:
        """Reads a snapshot, takes its time, and commits, unless another commit came in between."""
        table, step, fault = transaction.table, transaction.step, call.fault
        if step != "rows":
            seconds, fault = self.short_wait, fault if fault and fault.step == step else None
        if fault:
            self.reached[f"the {step} commit fails {fault.at}"] += 1
            if fault.at == "before":
                self.sleep(seconds / 10)
                raise fault.error
        call.discards |= transaction.discards
        commit = partial(self._commit, call, transaction, (table.table_id, len(table.states)))
        self._in_flight[call] = (seconds, commit)
        try:
            self.sleep(seconds)
        finally:
            del self._in_flight[call]
        if fault is None:
            if not commit():
                raise java_error(
                    f"io.delta.exceptions.ConcurrentAppendException: another commit reached {call.table} first"
                )
            return
        if fault.at == "after":
            commit()
        elif fault.at == "late":
            self.runtime.later(self.lateness(seconds), commit)
        raise fault.error

    def sleep(self, seconds: float) -> None:
        if self.runs and self.runs[-1].in_virtual_time:
            self.runtime.sleep(seconds)

    def pause(self, seconds: float) -> None:
        """Like `sleep`, but no time at all lets nothing else happen."""
        if seconds:
            self.sleep(seconds)
        elif self.runs and self.runs[-1].in_virtual_time:
            self.runtime.step()

    def _commit(self, call: Call, transaction: Transaction, snapshot: tuple[str, int]) -> bool:
        table, now = transaction.table, self.runtime.now()
        if snapshot != (table.table_id, len(table.states)) and not transaction.blind:
            call.rejected = now
            return False
        if (state := transaction.change(table.state)) is not None:
            table.commit(state, now, transaction.label)
            if transaction.step == "rows":
                call.committed = now
            else:
                call.earlier_commits += ((now, transaction.step),)
        return True

    def lateness(self, seconds: float) -> float:
        """On scales that reach into the back-off, into the retry, past it, and past the run."""
        return self._random.random() * self._random.choice((0.5, 1 + seconds, 3 + 3 * seconds, 3600))

    def _lose_calls_in_flight(self) -> None:
        for record in self.runs[-1:]:
            record.crashed = self.runtime.now()
        for seconds, commit in self._in_flight.values():
            fate = self._random.choice(("lost", "landed", "late"))
            if fate != "lost":
                self.runtime.later(0 if fate == "landed" else self.lateness(seconds), commit)

    @cached_property
    def _random(self) -> random.Random:
        return random.Random(self._seed)
