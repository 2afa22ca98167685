"""An adapter for a night on which there is nothing to do. It starts no engine."""

from collections.abc import Mapping

from pipetree.adapters.base import Capabilities, Table
from pipetree.config.pipeline import RUN_LOG
from pipetree.executor.logged import logged_rows
from pipetree.executor.results import Digest
from pipetree.executor.run import Run
from pipetree.executor.starting import NewRun
from pipetree.graph.project import Project
from pipetree.idle import run_log
from pipetree.idle.foresight import Foresight
from pipetree.idle.warehouse import LocalWarehouse, NeedsEngine, is_local
from pipetree.platforms import Platform


def may_be_idle(project: Project, request: NewRun) -> bool:
    pipeline = project.pipeline
    if request.init or request.flags.force or request.execution_id is not None:
        return False
    tables = [pipeline.tables[fqn] for fqn in request.tables]
    asked = [pipeline.may_skip(table, request.flags) for table in tables]
    return (
        any(asked)
        and all(
            has_asked or pipeline.is_stream(table) for table, has_asked in zip(tables, asked, strict=True)
        )
        and is_local(pipeline)
        and LocalWarehouse(pipeline).log(RUN_LOG).head() is not None
    )


class IdleAdapter:
    """`start_run` raises `NeedsEngine` if there is work after all. It decides under the locks, and stores nothing."""

    capabilities = Capabilities()

    def use_platform(self, platform: Platform) -> None:
        self._platform = platform

    def open_project(self, project: Project) -> None:
        self._warehouse = LocalWarehouse(project.pipeline)
        self.store, self.lock_folder = self._warehouse.store, self._warehouse.lock_folder

    def start_run(self, run: Run) -> None:
        self._run, tables = run, run.project.pipeline.tables
        foresight = Foresight(run.project, self._warehouse, self._platform, run.flags, run.started_at)
        order = [fqn for fqn in run.project.tree.order if fqn in run.tables]
        self._outcomes = {fqn: foresight.left_alone(tables[fqn], run.execution_id) for fqn in order}
        if not run_log.can_append(self._warehouse.log(RUN_LOG)):
            raise NeedsEngine

    def run_table(self, table: Table, *, execution_id: int, init: bool = False) -> Mapping[str, object]:
        report, records = self._outcomes[table.fqn]
        records.release()
        return report.as_mapping()

    def delete_by_execution_id(self, table: Table, execution_id: int) -> None:
        """It has appended nothing."""

    def write_run_log(self, digest: Digest) -> None:
        run_log.append(self._warehouse.log(RUN_LOG), digest.execution_id, logged_rows(self._run, digest))
