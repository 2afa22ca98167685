"""From a request to a run that holds its locks and has recorded its start."""

import logging
from collections.abc import Callable, Mapping, Set
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime

from pipetree.adapters.base import Adapter
from pipetree.config.incremental import Flags
from pipetree.errors import Code, PipetreeError, some_of
from pipetree.executor.ledger import Ledger
from pipetree.executor.locks import Locks
from pipetree.executor.optional import LooksForRows, PreparesTables, StartsRun, VouchesForLoads, offers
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
    flags: Flags = field(default_factory=Flags)
    fresh: bool = False


@dataclass(frozen=True)
class Resumption:
    execution_id: int | None = None
    """None is the last run."""
    reload: Callable[[Mapping[str, str]], Project] | None = None
    """Loads the project with the variables of that run."""
    secrets: Mapping[str, str] = field(default_factory=dict)
    """Variables that no run records, given again."""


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
            self._prepare(run, request.fresh)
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
        if request.reload:
            if missing := [name for name in start.withheld if name not in request.secrets]:
                flags = " ".join(f"--var {name}=…" for name in missing)
                raise PipetreeError(
                    Code.RESUME_REFUSED, f"secrets are not recorded, so give them again: {flags}"
                )
            project = request.reload({**start.vars, **request.secrets})
        tables = project.pipeline.tables
        if gone := [fqn for fqn in start.tables if fqn not in tables]:
            raise PipetreeError(Code.RESUME_REFUSED, f"the pipeline file no longer declares {some_of(gone)}")
        again = NewRun(
            frozenset(start.tables), start.init, start.execution_id, tuple(start.tags), start.flags
        )
        run = self._run(project, again)
        with self.locks.gate():
            self.locks.claim(run.tables, run.execution_id)
            self.ledger.check_not_undone(start)
            self._prepare(run, False)
        adapter = self.adapter
        kept = self.ledger.resume(
            start,
            lambda fqn, later: (
                offers(adapter, LooksForRows) and bool(adapter.already_written(tables[fqn], later))
            ),
            lambda fqn: (
                not offers(adapter, VouchesForLoads) or adapter.still_stands(tables[fqn], start.execution_id)
            ),
        )
        if start.init:
            check_init_is_allowed(project, set(start.tables) - kept.keys())
        if kept.keys() >= set(start.tables):
            log.info("nothing is left to do")
        run = replace(run, is_resumed=True, kept=kept, started_at=start.started_at)
        self._announce(run)
        return run

    def _run(self, project: Project, request: NewRun) -> Run:
        retry, stamp = project.pipeline.defaults.retry, stamp_of(now := self.runtime.now())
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
            flags=request.flags,
            started_at=now,
        )

    def _prepare(self, run: Run, fresh: bool) -> None:
        def claim(tables: Set[str]) -> None:
            self.locks.claim(tables, run.execution_id)
            if self.ledger:
                self.ledger.check_no_undo_holds(tables)

        claim(run.tables)
        if self.ledger:
            # A table that is half put back must not be read either.
            self.ledger.check_no_undo_holds(
                {each for fqn in run.tables for each in run.project.tree.parents[fqn]}
            )
        if offers(self.adapter, PreparesTables):
            self.adapter.prepare_tables(run, claim, fresh=fresh)
        elif run.project.pipeline.environment:
            raise PipetreeError(
                Code.NOT_SUPPORTED, "this adapter has no environments, and would write production"
            )

    def _announce(self, run: Run) -> None:
        if offers(self.adapter, StartsRun):
            self.adapter.start_run(run)


def check_init_is_allowed(project: Project, tables: Set[str]) -> None:
    if protected := [fqn for fqn in sorted(tables) if not project.pipeline.tables[fqn].allow_init]:
        message = f"--init would rebuild tables that have `allow_init: false`: {some_of(protected)}"
        raise PipetreeError(Code.INIT_NOT_ALLOWED, message)
