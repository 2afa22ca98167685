"""An adapter over the fake engine. It writes as `SparkAdapter` does, and translates with the same code."""

from collections.abc import Mapping
from functools import lru_cache
from typing import Any

from pipetree.adapters.base import Capabilities, Table
from pipetree.adapters.java_errors import translate
from pipetree.errors import did_you_mean
from pipetree.executor.results import Digest
from pipetree.executor.run import Run
from pipetree.graph.project import Project
from pipetree_fakes.engine import Change, FakeEngine
from pipetree_fakes.evidence import Evidence
from pipetree_fakes.faults import OPERATIONS, Fault
from pipetree_fakes.history import Call, Row, Rows
from pipetree_fakes.invariants import Violation, violations
from pipetree_fakes.store import FakeStore
from pipetree_fakes.timeline import timeline

DEFAULT_ROWS = 3
DEFAULT_SECONDS = 1.0


class FakeAdapter:
    """`rows` is the size of a batch and `seconds` the time of a write: one figure, or one for each table.

    Pass `runtime=fake.runtime` to `run_pipeline` for virtual time. On threads, calls take no time.
    """

    capabilities = Capabilities(supports_delete_by_execution_id=True)

    def __init__(
        self,
        *faults: Fault,
        rows: int | Mapping[str, int] = DEFAULT_ROWS,
        seconds: float | Mapping[str, float] = DEFAULT_SECONDS,
        seed: int = 0,
        crash_at: int | None = None,
    ) -> None:
        self.engine = FakeEngine(faults, seed, crash_at)
        self.runtime = self.engine.runtime
        self.store = FakeStore(self.engine)
        self._rows, self._default_rows = ({}, rows) if isinstance(rows, int) else (rows, DEFAULT_ROWS)
        self._seconds, self._default_seconds = (
            ({}, seconds) if isinstance(seconds, int | float) else (seconds, DEFAULT_SECONDS)
        )

    def open_project(self, project: Project) -> None:
        self._project = project
        for table in (*(table for table, _, _ in self.engine.faults), *self._rows, *self._seconds):
            self._check_name(table)
        self.runtime.new_process()

    def start_run(self, run: Run) -> None:
        self.engine.start_run(run, self.capabilities.supports_delete_by_execution_id)

    def run_table(self, table: Table, *, execution_id: int, init: bool = False) -> dict[str, Any]:
        batch = self.batch(table.fqn, execution_id)

        def write(stored: Rows) -> Rows:
            keeps_history = table.strategy in ("append", "scd2") and not init
            return _without(stored, execution_id) + batch if keeps_history else batch

        self._transact(table.fqn, "write", execution_id, write)
        return {"rows_written": len(batch)}

    def delete_by_execution_id(self, table: Table, execution_id: int) -> None:
        def delete(stored: Rows) -> Rows | None:
            kept = _without(stored, execution_id)
            return kept if kept != stored else None

        self._transact(table.fqn, "delete", execution_id, delete)

    def already_written(self, table: Table, execution_id: int) -> bool:
        call = self.engine.begin(table.fqn, "already_written", execution_id)
        call.found = any(row.execution_id == execution_id for row in self.engine.rows(table.fqn))
        # The answer is already old when it arrives.
        self.engine.sleep(self._time(table.fqn) / 10)
        self.engine.end(call)
        return call.found

    def calls(self, table: str) -> list[Call]:
        """The table's writes and deletes, in order, over all runs."""
        self._check_name(table)
        calls = (call for record in self.engine.runs for call in record.calls)
        return [call for call in calls if call.table == table and call.operation in OPERATIONS]

    def rows(self, table: str) -> list[Row]:
        self._check_name(table)
        return list(self.engine.rows(table))

    def batch(self, table: str, execution_id: int) -> Rows:
        return _batch(execution_id, self._rows.get(table, self._default_rows))

    def verify(self, digest: Digest) -> None:
        """Lets late commits land, then raises `AssertionError` unless the last run kept every invariant."""
        if not self.engine.runs or self.engine.runs[-1].run.execution_id != digest.execution_id:
            raise ValueError("verify takes the digest of this fake's last run")
        fired = {call.fault for record in self.engine.runs for call in record.calls}
        found = self.violations(digest) + [
            Violation("every_fault_fires", f"{fault.table} never made {fault.on} {min(fault.attempts)}")
            for fault in dict.fromkeys(self.engine.faults.values())
            if fault not in fired
        ]
        if found:
            raise AssertionError("\n".join([*map(str, found), "", self.timeline()]))

    def violations(self, digest: Digest | None) -> list[Violation]:
        """Of the last run. One without a digest did not end, and its late commits stay in flight."""
        if digest:
            self.runtime.settle()
        record = self.engine.runs[-1]
        rows = {table: self.engine.rows(table) for table in record.run.tables}
        batches = {table: self.batch(table, record.run.execution_id) for table in record.run.tables}
        return violations(Evidence(record, digest, rows, batches))

    def heal(self) -> None:
        """No further fault fires."""
        self.engine.faults.clear()
        self.store.failures.clear()
        self.runtime.crash_after(None)

    def timeline(self) -> str:
        return timeline(self.engine.runs)

    def _time(self, table: str) -> float:
        return self._seconds.get(table, self._default_seconds)

    def _transact(
        self, table: str, operation: str, execution_id: int, change: Change, blind: bool = False
    ) -> None:
        call = self.engine.begin(table, operation, execution_id)
        try:
            self.engine.transact(
                call, self._time(table) / (1 if operation == "write" else 4), change, blind=blind
            )
        except BaseException as error:
            if self.runtime.crashed:
                raise
            translated = translate(error, extended=self._project.pipeline.defaults.retry.extended)
            self.engine.end(call, translated)
            raise translated  # noqa: B904 (translate sets the cause)
        self.engine.end(call)

    def _check_name(self, table: str) -> None:
        tables = self._project.pipeline.tables if hasattr(self, "_project") else None
        if tables is not None and table not in tables:
            raise ValueError(
                f"the pipeline has no table {table!r}.{did_you_mean(table, tables, or_list=True)}"
            )


def _without(rows: Rows, execution_id: int) -> Rows:
    return tuple([row for row in rows if row.execution_id != execution_id])


@lru_cache(maxsize=64)
def _batch(execution_id: int, size: int) -> Rows:
    return tuple([Row(execution_id, number) for number in range(size)])
