"""The adapter for Spark: it opens a project on an engine, and passes each call on."""

from collections.abc import Iterable, Mapping
from contextlib import ExitStack
from time import time

from pyspark.sql import SparkSession

from pipetree.adapters.base import Capabilities, Table
from pipetree.adapters.spark.comparing import compare_with_production
from pipetree.adapters.spark.lakehouse import Lakehouse, refusing
from pipetree.adapters.spark.loading import differences_from_rebuild, load_table, propose_adoption
from pipetree.adapters.spark.records import open_records
from pipetree.adapters.spark.run_log import RunLog
from pipetree.adapters.spark.schemas import schema_problems
from pipetree.delta.log import in_production
from pipetree.delta.shelf import DeltaShelf
from pipetree.engines.base import Engine
from pipetree.engines.choosing import Spared, connect
from pipetree.errors import refuse_if_any
from pipetree.executor.results import Digest
from pipetree.executor.run import Run
from pipetree.graph.project import Project
from pipetree.load.adopting import Proposal
from pipetree.load.environment import Environment
from pipetree.load.journal import Journal
from pipetree.load.marks import Marks
from pipetree.load.preparing import Claim, prepare_environment, prepare_production
from pipetree.load.renaming import Renamer
from pipetree.load.resuming import record_found_load, still_stands
from pipetree.platforms import LocalPlatform, Platform
from pipetree.report.comparison import Comparison
from pipetree.sources.logic import importable


class SparkAdapter:
    """Uses `spark`, else the active session, as it is. With neither, it starts and stops its own."""

    capabilities = Capabilities(supports_delete_by_execution_id=True)
    announces_writes = True

    def __init__(self, spark: SparkSession | None = None) -> None:
        self._session = spark
        self._platform: Platform = LocalPlatform()
        self._opened = ExitStack()
        self._openings = 0
        self.spared: Spared = dict

    def use_platform(self, platform: Platform) -> None:
        self._platform = platform

    def open_project(self, project: Project) -> None:
        """A command that does several things opens it around them all, so that they share one engine."""
        self._openings += 1
        if self._openings > 1:
            return
        pipeline, engine = project.pipeline, self._connect(project)
        self._opened.callback(engine.stop)
        self._opened.enter_context(importable(pipeline))
        self.records = own = open_records(pipeline, engine)
        self.environment = None
        if name := pipeline.environment:
            own, self.environment = self.records.of_environment(name), self.environment_named(name, engine)
            with refusing():
                self.environment.show_in(engine.catalog, pipeline.tables.values(), ())
        self.store, self.lock_folder = own.store, own.lock_folder
        self.house = Lakehouse(project, engine, self._platform, self.store)
        self.run_log = RunLog(self.house)

    def close_project(self) -> None:
        self._openings -= 1
        if not self._openings:
            self._opened.close()

    def environment_named(self, name: str, engine: Engine) -> Environment:
        own, shelf = self.records.of_environment(name).store, DeltaShelf(in_production(engine))
        return Environment(name, own, self.records.store, shelf, time)

    def prepare_tables(self, run: Run, claim: Claim, *, fresh: bool) -> None:
        house, marks = self.house, Marks(self.store, run.execution_id, run.runtime.now)
        with refusing():
            if self.environment:
                prepare_environment(
                    self.environment, house.engine.catalog, run.project, run.tables, claim, fresh
                )
            else:
                renamer = Renamer(house.shelf, self.store, run.runtime.now)
                prepare_production(renamer, run.project, run.tables, claim, marks)
        house.forget_logs()

    def check_schemas(self, tables: Iterable[str], *, init: bool = False) -> None:
        refuse_if_any(
            schema_problems(self.house.engine, self.house.project, tables, self.house.reading, init)
        )

    def start_run(self, run: Run) -> None:
        self._run, self._marks = run, Marks(self.store, run.execution_id, run.runtime.now)
        if run.project is not self.house.project:
            self.house.project = run.project
            self._opened.enter_context(importable(run.project.pipeline))
        self.run_log.look_ahead(run)

    def run_table(self, table: Table, *, execution_id: int, init: bool = False) -> Mapping[str, object]:
        return load_table(self.house, self._run, self._marks, table, execution_id, init).as_mapping()

    def delete_by_execution_id(self, table: Table, execution_id: int) -> None:
        # An incremental table's rows may already count as taken, and its source would not give them again.
        if not self.house.project.pipeline.is_incremental(table):
            with self.house.target(table) as target:
                target.delete_runs([execution_id])

    def already_written(self, table: Table, execution_id: int) -> bool:
        if self.house.project.pipeline.is_incremental(table):
            return False  # Its batch has yet to be marked as done, which `run_table` does.
        with self.house.target(table) as target:
            if is_written := target.holds_run(execution_id):
                record_found_load(
                    Journal(self.store, table.fqn, time), self.house.log(table.fqn), execution_id
                )
            return is_written

    def still_stands(self, table: Table, execution_id: int) -> bool:
        with self.house.inspecting(table):
            return still_stands(Journal(self.store, table.fqn, time), self.house.log(table.fqn), execution_id)

    def cancel(self, table: Table) -> None:
        self.house.engine.cancel(table.fqn)

    def write_run_log(self, digest: Digest) -> None:
        self.run_log.write(self._run, digest)

    def propose_adoption(self, table: Table, until: float | None) -> Proposal:
        return propose_adoption(self.house, table, until)

    def differences_from_rebuild(self, table: Table) -> str | None:
        return differences_from_rebuild(self.house, table)

    def comparisons(self, tables: Iterable[str]) -> dict[str, Comparison]:
        """Of those that the environment has."""
        assert self.environment
        return compare_with_production(self.house, self.environment, tables)

    def drop_environment(self) -> None:
        assert self.environment
        with refusing():
            self.environment.clear()
            self.records.remove_environment(self.environment.name)

    def _connect(self, project: Project) -> Engine:
        return connect(project.pipeline, self._session, self._platform, self.spared)
