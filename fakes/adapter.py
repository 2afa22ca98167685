"""An adapter over the fake engine. It loads a table, and translates errors, with the code that `SparkAdapter` uses."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, TypeVar

from pipetree.adapters.base import Capabilities, Table
from pipetree.adapters.java_errors import translate
from pipetree.config.pipeline import folder_of
from pipetree.errors import did_you_mean
from pipetree.executor.attempt import before_write
from pipetree.executor.results import Digest
from pipetree.executor.run import Run
from pipetree.graph.project import Project
from pipetree.load.adopting import Proposal, propose
from pipetree.load.catalog import Catalog
from pipetree.load.journal import Journal
from pipetree.load.marks import Marks
from pipetree.load.ports import Feed, Report
from pipetree.load.record import Origin
from pipetree.load.refresh import Refresh
from pipetree.load.resuming import record_found_load, still_stands
from pipetree.load.steps import TableLoad
from pipetree.storage.records import Store
from pipetree_fakes.engine import FakeEngine, Transaction
from pipetree_fakes.evidence import Evidence
from pipetree_fakes.faults import OPERATIONS, Fault
from pipetree_fakes.history import Call, Numbers, Row, Rows
from pipetree_fakes.inputs import FakeInputs
from pipetree_fakes.invariants import Violation, violations
from pipetree_fakes.session import FakeSession
from pipetree_fakes.sink import FakeSink, deletion
from pipetree_fakes.source import FakeSource, FakeWatermark
from pipetree_fakes.store import FakeStore
from pipetree_fakes.table import FakeTable
from pipetree_fakes.timeline import timeline

Answer = TypeVar("Answer")
Commit = Callable[[Transaction], None]

DEFAULT_ROWS = 3
DEFAULT_SECONDS = 1.0


class FakeAdapter:
    """`rows` is the size of a batch and `seconds` the time of a write: one figure, or one for each table.
    An incremental table's source gains `rows` rows for each new execution id.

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
        self.store: Store = FakeStore(self.engine)
        self.session, self.warehouse = FakeSession(), "warehouse"
        self.sources: dict[str, FakeSource] = {}
        self.columns = 1
        """Of every batch."""
        self.keys: int | None = None
        """How many business keys the rows of an incremental source share. With None, each has its own."""
        self._due: dict[tuple[str, int], Numbers] = {}
        self._rows, self._default_rows = ({}, rows) if isinstance(rows, int) else (rows, DEFAULT_ROWS)
        self._seconds, self._default_seconds = (
            ({}, seconds) if isinstance(seconds, int | float) else (seconds, DEFAULT_SECONDS)
        )

    def open_project(self, project: Project) -> None:
        self._project = project
        for table in (*(table for table, _, _ in self.engine.faults), *self._rows, *self._seconds):
            self._check_name(table)
        self._catalog = Catalog(self.session, self.warehouse, project.pipeline.tables)
        self.runtime.new_process()

    def start_run(self, run: Run) -> None:
        self._project, pipeline = run.project, run.project.pipeline
        self._marks = Marks(self.store, run.execution_id, self.runtime.now)
        for fqn in run.tables:
            if pipeline.is_incremental(pipeline.tables[fqn]) and (fqn, run.execution_id) not in self._due:
                for _ in range(self._rows.get(fqn, self._default_rows)):
                    self.source(fqn).write()
                self._due[fqn, run.execution_id] = self.source(fqn).numbers()
        before = {fqn: self.stored(fqn).rows for fqn in run.tables}
        self.engine.start_run(run, self.capabilities.supports_delete_by_execution_id, before)

    def run_table(self, table: Table, *, execution_id: int, init: bool = False) -> dict[str, Any]:
        def write(commit: Commit) -> Report:
            sink, origin = self._sink(table, commit), partial(self._origin, table)
            mark = partial(self._marks.set_before_load, table, log_of=self._find)
            load = TableLoad(
                table, sink, self.store, execution_id, init, origin, self.runtime.now, before_write, mark
            )
            inputs, run = self._inputs(table), self.engine.runs[-1].run
            return Refresh(self._project.pipeline, load, inputs, inputs, run.flags, run.started_at).run()

        return self._call(table.fqn, "write", execution_id, write).as_mapping()

    def delete_by_execution_id(self, table: Table, execution_id: int) -> None:
        # An incremental table's rows may already count as taken, and its source would not give them again.
        ids = () if self._is_incremental(table) else (execution_id,)
        self._call(
            table.fqn, "delete", execution_id, lambda commit: commit(deletion(self._find(table.fqn), ids))
        )

    def already_written(self, table: Table, execution_id: int) -> bool:
        call, stored = self.engine.begin(table.fqn, "already_written", execution_id), self._find(table.fqn)
        call.found = not self._is_incremental(table) and any(
            row.execution_id == execution_id for row in stored.rows
        )
        # The answer is already old when it arrives.
        self.engine.sleep(self._time(table.fqn) / 10)
        if call.found:
            record_found_load(self._journal(table), stored, execution_id)
        self.engine.end(call)
        return call.found

    def still_stands(self, table: Table, execution_id: int) -> bool:
        return still_stands(self._journal(table), self._find(table.fqn), execution_id)

    def propose_adoption(self, table: Table, until: float | None) -> Proposal:
        sink = self._sink(table, _no_commit)
        return propose(table, sink, self._feed(table), self.store, self.runtime.now, until)

    def stored(self, fqn: str) -> FakeTable:
        """As someone sees it who goes to its folder."""
        return self.session.at(f"{self.warehouse}/{folder_of(fqn)}")

    def source(self, fqn: str) -> FakeSource:
        if fqn not in self.sources:
            self.sources[fqn] = FakeSource(
                self.runtime.now, lambda: self.engine.pause(self.engine.short_wait)
            )
        return self.sources[fqn]

    def calls(self, table: str) -> list[Call]:
        """The table's writes and deletes, in order, over all runs."""
        self._check_name(table)
        calls = (call for record in self.engine.runs for call in record.calls)
        return [call for call in calls if call.table == table and call.operation in OPERATIONS]

    def rows(self, table: str) -> list[Row]:
        self._check_name(table)
        return list(self.stored(table).rows)

    def batch(self, table: str, execution_id: int) -> Rows:
        """What a run has to store: for an incremental table, all that its source had when the run began."""
        numbers = self._due.get((table, execution_id), range(self._rows.get(table, self._default_rows)))
        return tuple([Row(execution_id, number) for number in numbers])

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
        rows = {table: self.stored(table).rows for table in record.run.tables}
        batches = {table: self.batch(table, record.run.execution_id) for table in record.run.tables}
        return violations(Evidence(record, digest, rows, batches))

    def heal(self) -> None:
        """No further fault fires."""
        self.engine.faults.clear()
        self.runtime.crash_after(None)

    def timeline(self) -> str:
        return timeline(self.engine.runs)

    def _time(self, table: str) -> float:
        return self._seconds.get(table, self._default_seconds)

    def _call(self, fqn: str, operation: str, execution_id: int, work: Callable[[Commit], Answer]) -> Answer:
        call = self.engine.begin(fqn, operation, execution_id)
        seconds = self._time(fqn) / (1 if operation == "write" else 4)
        try:
            answer = work(partial(self.engine.transact, call, seconds))
            if call.fault:
                # It had nothing to commit.
                raise call.fault.error
        except BaseException as error:
            if self.runtime.crashed:
                raise
            translated = translate(error, extended=self._project.pipeline.defaults.retry.extended)
            self.engine.end(call, translated)
            raise translated  # noqa: B904 (translate sets the cause)
        self.engine.end(call)
        return answer

    def _is_incremental(self, table: Table) -> bool:
        return self._project.pipeline.is_incremental(table)

    def _find(self, fqn: str) -> FakeTable:
        return self.session.find(self._catalog, fqn)

    def _journal(self, table: Table) -> Journal:
        return Journal(self.store, table.fqn, self.runtime.now)

    def _origin(self, table: Table) -> Origin:
        return Origin(
            "", "UTC", {fqn: self._find(fqn).head() for fqn in self._project.tree.parents[table.fqn]}
        )

    def _sink(self, table: Table, commit: Commit) -> FakeSink:
        rejects = self._find(f"{table.fqn}_quarantine") if table.checks and table.quarantine else None
        key_of = self._key_of if table.is_scd and self._is_incremental(table) else None
        return FakeSink(table, self._find(table.fqn), rejects, commit, key_of, self.columns)

    def _inputs(self, table: Table) -> FakeInputs:
        return FakeInputs(
            partial(self._feed, table), tuple(range(self._rows.get(table.fqn, self._default_rows)))
        )

    def _key_of(self, number: int) -> int:
        return number % self.keys if self.keys and number >= 0 else number

    def _feed(self, table: Table) -> Feed[Numbers]:
        source = self.source(table.fqn)
        if self._project.pipeline.is_stream(table):
            return source.stream(table.fqn)
        return FakeWatermark(source, self._find(table.fqn))

    def _check_name(self, table: str) -> None:
        tables = self._project.pipeline.tables if hasattr(self, "_project") else None
        if tables is not None and table not in tables:
            raise ValueError(
                f"the pipeline has no table {table!r}.{did_you_mean(table, tables, or_list=True)}"
            )


def _no_commit(transaction: Transaction) -> None:
    raise AssertionError("adopt writes no row")
