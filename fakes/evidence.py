"""A run's calls, arranged for the invariants. Nothing here comes from the scheduler."""

from dataclasses import dataclass, replace

from pipetree.executor.results import Digest
from pipetree.executor.retry import Throttled
from pipetree_fakes.history import Call, Rows, RunRecord

NEVER = float("inf")


@dataclass(slots=True)
class Attempt:
    first: Call
    last: Call
    """A write, or else the call that made one needless or impossible."""


@dataclass(slots=True)
class Gate:
    """What a table has to wait for: the last of its selected ancestors to end."""

    tick: float
    time: float
    ancestor: str | None = None


class Evidence:
    def __init__(
        self, record: RunRecord, digest: Digest | None, rows: dict[str, Rows], batches: dict[str, Rows]
    ) -> None:
        self.record = record
        self.kept = record.run.kept
        self.run = (
            replace(record.run, tables=record.run.tables - self.kept.keys()) if self.kept else record.run
        )
        """Without the tables that a resumed run keeps."""
        self.results = digest.results if digest else {}
        self.digest = digest
        self.rows = rows
        self.batches = batches
        self.attempts = _attempts(record.calls)
        self.retries = [
            (table, own[number - 1], own[number], number)
            for table, own in self.attempts.items()
            for number in range(1, len(own))
        ]
        """Each retry, after the attempt before it, and with the number of attempts that had failed."""
        self.gates: dict[str, Gate] = {}
        self.blockers: dict[str, str] = {}
        """For each table downstream of a failure, an ancestor that failed."""
        self._follow_ancestors()

    def strategy(self, table: str) -> str:
        return self.run.project.pipeline.tables[table].strategy

    def is_incremental(self, table: str) -> bool:
        pipeline = self.run.project.pipeline
        return pipeline.is_incremental(pipeline.tables[table])

    def is_transient(self, error: BaseException | None) -> bool:
        if isinstance(error, Throttled | TimeoutError | ConnectionError):
            return True
        ask = self.run.retry_policy.is_transient
        try:
            return error is not None and ask is not None and bool(ask(error))
        except BaseException:
            return False

    def longest_wait(self, failed_attempts: int) -> float:
        policy = self.run.retry_policy
        return float(min(policy.max_delay, policy.base_delay * 2 ** min(failed_attempts - 1, 1000)))

    def _follow_ancestors(self) -> None:
        tree, start = self.run.project.tree, Gate(-1, self.record.started)
        passed_on: dict[str, Gate] = {}
        failed: dict[str, str] = {}
        for table in tree.order:
            gate = start
            for parent in tree.parents[table]:
                if passed_on[parent].tick > gate.tick:
                    gate = passed_on[parent]
                if parent in failed:
                    self.blockers[table] = failed[table] = failed[parent]
            self.gates[table] = passed_on[table] = gate
            if table in self.attempts:
                last = self.attempts[table][-1].last
                passed_on[table] = Gate(last.last_tick, last.ended, table)
                if last.error is not None:
                    failed[table] = table
            elif table in self.run.tables:
                passed_on[table] = Gate(NEVER, NEVER, table)


def _attempts(calls: list[Call]) -> dict[str, list[Attempt]]:
    attempts: dict[str, list[Attempt]] = {}
    for call in calls:
        own = attempts.setdefault(call.table, [])
        before = own[-1].last if own else None
        if before and before.operation != "write" and before.error is None and not before.found:
            own[-1].last = call
        else:
            own.append(Attempt(call, call))
    return attempts
