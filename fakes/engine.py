"""Tables as commit logs, with Delta's rule for conflicts, and the five points at which a call can fail."""

import itertools
import random
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from functools import cached_property, partial

from pipetree.executor.run import Run
from pipetree_fakes.faults import Fault
from pipetree_fakes.history import Call, Rows, RunRecord
from pipetree_fakes.java import java_error
from pipetree_fakes.runtime import VirtualRuntime

Change = Callable[[Rows], Rows | None]
"""From a table's rows to its next ones, or to None when there is nothing to commit."""


class FakeEngine:
    def __init__(self, faults: Iterable[Fault], seed: int, crash_at: int | None) -> None:
        self.runtime = VirtualRuntime(crash_at, self._lose_calls_in_flight)
        self.logs: defaultdict[str, list[Rows]] = defaultdict(list)
        """Each table's rows after each of its commits."""
        self.runs: list[RunRecord] = []
        self.faults: dict[tuple[str, str, int], Fault] = {}
        for fault in faults:
            for attempt in fault.attempts:
                if self.faults.setdefault((fault.table, fault.on, attempt), fault) is not fault:
                    raise ValueError(f"two faults are set on {fault.on} {attempt} of {fault.table}")
        self._seed = seed
        self._counts: Counter[tuple[str, str]] = Counter()
        self._ticks = itertools.count()
        self._in_flight: dict[Call, tuple[float, Callable[[], bool]]] = {}

    def start_run(self, run: Run, can_delete: bool) -> None:
        before = {table: self.rows(table) for table in self.logs}
        self.runs.append(RunRecord(run, run.runtime.now(), run.runtime is self.runtime, can_delete, before))

    def preload(self, table: str, rows: Rows) -> None:
        self.logs[table].append(rows)

    def rows(self, table: str) -> Rows:
        log = self.logs[table]
        return log[-1] if log else ()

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

    def transact(self, call: Call, seconds: float, change: Change, *, blind: bool = False) -> None:
        """Reads a snapshot, takes `seconds`, and commits, unless another commit came in between.

        A `blind` transaction has read nothing, as a plain append has, and so conflicts with nothing.
        """
        fault = call.fault
        if fault and fault.at == "before":
            self.sleep(seconds / 10)
            raise fault.error
        commit = partial(self._commit, call, None if blind else len(self.logs[call.table]), change)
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

    def _commit(self, call: Call, snapshot: int | None, change: Change) -> bool:
        log, now = self.logs[call.table], self.runtime.now()
        if snapshot is not None and snapshot != len(log):
            call.rejected = now
            return False
        rows = change(self.rows(call.table))
        if rows is not None:
            log.append(rows)
            call.committed = now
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
