"""From a request to a run that holds its locks and has recorded its start."""

import logging
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from datetime import UTC, datetime

from pipetree.adapters.base import Adapter
from pipetree.errors import Code, PipetreeError, some_of
from pipetree.executor.ledger import Ledger
from pipetree.executor.locks import Locks
from pipetree.executor.retry import RetryPolicy
from pipetree.executor.run import Run, stamp_of
from pipetree.executor.runtime import Runtime
from pipetree.graph.project import Project

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class NewRun:
    tables: frozenset[str]
    init: bool = False
    execution_id: int | None = None
    tags: tuple[str, ...] = ()


@dataclass(frozen=True)
class Resumption:
    execution_id: int | None = None
    """None is the last run."""
    reload: Callable[[Mapping[str, str]], Project] | None = None
    """Loads the project with the variables of that run."""


@dataclass(frozen=True)
class Starter:
    adapter: Adapter
    ledger: Ledger | None
    locks: Locks
    runtime: Runtime
    max_workers: int
    retry_policy: RetryPolicy | None

    def new(self, project: Project, request: NewRun) -> Run:
        with self.locks.gate():
            run = self._run(project, request)
            if request.execution_id is None and self.ledger:
                run = replace(run, execution_id=self.ledger.next_id(run.stamp))
            self.locks.claim(run.tables, run.execution_id)
            self._announce(run)
            if self.ledger:
                self.ledger.record_start(run)
        return run

    def resumed(self, project: Project, request: Resumption) -> Run:
        if self.ledger is None:
            raise PipetreeError(Code.RESUME_REFUSED, "this adapter keeps no record of its runs")
        start = self.ledger.find(request.execution_id)
        started_at = datetime.fromtimestamp(start.started_at, UTC)
        log.info("resuming run %d, started %s", start.execution_id, f"{started_at:%Y-%m-%d %H:%M:%S} UTC")
        project = request.reload(start.vars) if request.reload else project
        tables = project.pipeline.tables
        if gone := [fqn for fqn in start.tables if fqn not in tables]:
            raise PipetreeError(Code.RESUME_REFUSED, f"the pipeline file no longer declares {some_of(gone)}")
        ask = getattr(self.adapter, "already_written", None)
        with self.locks.gate():
            self.locks.claim(set(start.tables), start.execution_id)
        kept = self.ledger.resume(start, lambda fqn, later: bool(ask and ask(tables[fqn], later)))
        if kept.keys() >= set(start.tables):
            log.info("nothing is left to do")
        again = NewRun(frozenset(start.tables), start.init, start.execution_id, tuple(start.tags))
        run = replace(self._run(project, again), is_resumed=True, kept=kept)
        self._announce(run)
        return run

    def _run(self, project: Project, request: NewRun) -> Run:
        retry, stamp = project.pipeline.defaults.retry, stamp_of(self.runtime.now())
        return Run(
            project=project,
            tables=request.tables,
            execution_id=stamp if request.execution_id is None else request.execution_id,
            stamp=stamp,
            init=request.init,
            max_workers=self.max_workers,
            retry_policy=self.retry_policy
            or RetryPolicy(
                max_attempts=retry.max_attempts, base_delay=retry.base_delay, max_delay=retry.max_delay
            ),
            runtime=self.runtime,
            id_may_be_used=request.execution_id is not None,
            tags=request.tags,
        )

    def _announce(self, run: Run) -> None:
        if hasattr(self.adapter, "start_run"):
            self.adapter.start_run(run)
