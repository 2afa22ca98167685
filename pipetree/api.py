"""`run_pipeline`: from a pipeline file to a digest."""

import logging
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from datetime import date
from functools import partial
from typing import TYPE_CHECKING, TypeVar

from pipetree.adapters.base import Adapter
from pipetree.adapters.messages import error_message
from pipetree.config.incremental import Flags
from pipetree.config.secrets import hide_secrets
from pipetree.errors import Code, PipetreeError, Problem, refuse_if_any, some_of
from pipetree.executor import optional, signals
from pipetree.executor.ledger import Ledger
from pipetree.executor.locks import Locks
from pipetree.executor.loop import Observer, execute
from pipetree.executor.optional import offers
from pipetree.executor.results import Digest
from pipetree.executor.retry import RetryPolicy
from pipetree.executor.runtime import Runtime, ThreadRuntime
from pipetree.executor.starting import NewRun, Resumption, Starter, check_init_is_allowed
from pipetree.graph.project import PathLike, Project, in_environment, load_project
from pipetree.graph.selection import Reasons, Selection, select_tables, tags_in
from pipetree.idle.adapter import IdleAdapter, may_be_idle
from pipetree.idle.foresight import spared_tables
from pipetree.idle.warehouse import LocalWarehouse, NeedsEngine, is_local
from pipetree.load.modified import modified_tables
from pipetree.platforms import Platform, detect

if TYPE_CHECKING:
    from pipetree.adapters.spark import SparkAdapter

log = logging.getLogger(__name__)

A = TypeVar("A", bound=Adapter)
Texts = str | Iterable[str] | None


def run_pipeline(
    config: PathLike | Project = "pipeline.yaml",
    *,
    adapter: Adapter | None = None,
    execution_id: int | None = None,
    max_workers: int = 4,
    retry_policy: RetryPolicy | None = None,
    select: Texts = None,
    exclude: Texts = None,
    tags: Texts = None,
    exclude_tags: Texts = None,
    with_dependents: bool = False,
    with_ancestors: bool = False,
    init: bool = False,
    vars: Mapping[str, object] | None = None,
    warehouse: PathLike | None = None,
    resume: bool | int | None = None,
    observer: Observer | None = None,
    platform: Platform | None = None,
    runtime: Runtime | None = None,
    skip_unchanged: bool = False,
    force: bool = False,
    window_from: date | str | None = None,
    window_to: date | str | None = None,
    env: str | None = None,
    fresh: bool = False,
) -> Digest:
    """Builds the selected tables. A table's failure is in the digest; a refusal raises `PipetreeError`.

    `docs/python.md` describes each keyword.
    """
    _check_arguments(max_workers, execution_id, resume)
    if isinstance(config, Project) and env is not None:
        config = replace(config, pipeline=in_environment(config.pipeline, env))
    load: Callable[..., Project] = (
        (lambda **_: config)
        if isinstance(config, Project)
        else partial(load_project, config, warehouse=warehouse, vars=vars, env=env)
    )
    selection = Selection(
        select=None if select is None else _texts(select),
        exclude=_texts(exclude),
        tags=_texts(tags),
        exclude_tags=_texts(exclude_tags),
        with_dependents=with_dependents,
        with_ancestors=with_ancestors,
    )
    flags = Flags(skip_unchanged, force, _day("window_from", window_from), _day("window_to", window_to))
    request: NewRun | Resumption
    if resume is None or resume is False:
        project = load()
        request = new_run(project, selection, init, execution_id, flags, fresh, adapter)
    elif selection != Selection() or init or fresh or execution_id is not None or flags != Flags():
        raise PipetreeError(
            Code.INVALID_ARGUMENT,
            "`resume` reuses the run's id, selection, window and flags such as `init`; leave them out",
        )
    else:
        project, request = resumption(load, None if resume is True else resume, vars or {})
    return run_tables(
        project,
        request,
        adapter=adapter,
        max_workers=max_workers,
        retry_policy=retry_policy,
        observer=observer,
        platform=platform,
        runtime=runtime,
    )


def new_run(
    project: Project,
    selection: Selection,
    init: bool,
    execution_id: int | None = None,
    flags: Flags | None = None,
    fresh: bool = False,
    adapter: Adapter | None = None,
) -> NewRun:
    if fresh and not project.pipeline.environment:
        raise PipetreeError(
            Code.INVALID_ARGUMENT, "--fresh starts an environment from a new copy, so it needs --env"
        )
    tables = frozenset(selected(project, selection, adapter))
    is_partial = (selection.select or selection.nodes or selection.tags) and not selection.with_dependents
    if is_partial and (left := project.tree.with_descendants(tables) - tables):
        message = "dependents are left behind, and keep their older rows and _execution_id: %s. %s adds them"
        log.warning(
            message, some_of([fqn for fqn in project.tree.order if fqn in left], 10), "--with-dependents"
        )
    if init:
        _check_init(project, tables)
    if flags and flags.is_backfill:
        _check_backfill(project, tables, flags, init)
    return NewRun(tables, init, execution_id, tags_in(selection.tags), flags or Flags(), fresh)


def selected(project: Project, selection: Selection, adapter: Adapter | None = None) -> Reasons:
    """The stored tables among them."""
    chosen = selected_with_views(project, selection, adapter)
    stored = {fqn: why for fqn, why in chosen.items() if fqn in project.pipeline.tables}
    if chosen and not stored:
        log.warning("only views are selected, and a view is never stored. --with-dependents adds its readers")
    return stored


def selected_with_views(project: Project, selection: Selection, adapter: Adapter | None = None) -> Reasons:
    """`state:modified` reads production's records, which takes an engine unless they are in a local folder."""

    def modified() -> set[str]:
        pipeline = replace(project.pipeline, environment=None)
        if adapter is None and is_local(pipeline):
            return modified_tables(pipeline, LocalWarehouse(pipeline).store)
        with opened(adapter or default_adapter(), replace(project, pipeline=pipeline)) as own:
            if not offers(own, optional.KeepsRecords):
                raise PipetreeError(Code.NOT_SUPPORTED, "this adapter keeps no records for state:modified")
            return modified_tables(pipeline, own.store)

    return select_tables(project, selection, modified)


def resumption(
    load: Callable[..., Project], execution_id: int | None, given: Mapping[str, object]
) -> tuple[Project, Resumption]:
    """The project, as far as it is needed to find the run, whose variables are not known yet."""
    project, secrets = load(provisional=True), {name: str(value) for name, value in given.items()}
    if reused := sorted(secrets.keys() - project.pipeline.secret_vars):
        message = f"a resumed run reuses its variables, so leave out {some_of(reused)}; only secrets are given again"
        raise PipetreeError(Code.INVALID_ARGUMENT, message)
    return project, Resumption(execution_id, lambda recorded: load(vars=recorded), secrets)


def run_tables(
    project: Project,
    request: NewRun | Resumption,
    *,
    max_workers: int,
    adapter: Adapter | None = None,
    retry_policy: RetryPolicy | None = None,
    observer: Observer | None = None,
    platform: Platform | None = None,
    runtime: Runtime | None = None,
    check_schemas: bool = False,
) -> Digest:
    if (
        adapter is None
        and isinstance(request, NewRun)
        and not check_schemas
        and may_be_idle(project, request)
    ):
        with suppress(NeedsEngine):
            return run_tables(
                project,
                request,
                max_workers=max_workers,
                adapter=IdleAdapter(),
                retry_policy=retry_policy,
                observer=observer,
                platform=platform,
                runtime=runtime,
            )
    runtime = runtime or ThreadRuntime()
    with ExitStack() as held, signals.caught(runtime):
        if adapter is None:
            adapter = own = default_adapter()
            if isinstance(request, NewRun):
                own.spared = partial(spared_tables, project, request.tables, request.flags, request.init)
        # Again, since pyspark takes SIGINT for itself when it starts.
        with opened(adapter, project, platform), signals.caught(runtime):
            ledger = Ledger(adapter.store) if offers(adapter, optional.KeepsRecords) else None
            locks = Locks(adapter.lock_folder if offers(adapter, optional.TakesLocks) else None, held)
            starter = Starter(adapter, ledger, locks, runtime, max_workers, retry_policy)
            if isinstance(request, Resumption):
                run = starter.resumed(project, request)
            else:
                if check_schemas:
                    _check_schemas(adapter, project, request)
                run = starter.new(project, request)
            digest = execute(run, adapter, observer, ledger.remember if ledger else lambda result: None)
            try:
                if offers(adapter, optional.WritesRunLog):
                    adapter.write_run_log(digest)
            except Exception as error:
                log.warning("the run log was not written: %s", error_message(error))
            return digest


@contextmanager
def opened(adapter: A, project: Project, platform: Platform | None = None) -> Iterator[A]:
    pipeline = project.pipeline
    if offers(adapter, optional.UsesPlatform):
        platform = platform or detect(pipeline.engine.secret_store)
        hide_secrets([pipeline.systems, pipeline.engine], platform)
        adapter.use_platform(platform)
    try:
        if offers(adapter, optional.OpensProject):
            adapter.open_project(project)
        yield adapter
    finally:
        if offers(adapter, optional.ClosesProject):
            adapter.close_project()


def default_adapter() -> "SparkAdapter":
    try:
        from pipetree.adapters.spark import SparkAdapter
    except ModuleNotFoundError as error:
        remedy = "pip install 'pipetree[spark]', or for an engine without Java 'pipetree[sail]'"
        raise PipetreeError(
            Code.ENGINE_NOT_INSTALLED, f"no engine is installed (no module {error.name!r}): {remedy}"
        ) from None
    return SparkAdapter()


def _check_schemas(adapter: object, project: Project, request: NewRun) -> None:
    if offers(adapter, optional.ChecksSchemas):
        adapter.check_schemas([fqn for fqn in project.tree.order if fqn in request.tables], init=request.init)


def _check_init(project: Project, tables: frozenset[str]) -> None:
    check_init_is_allowed(project, tables)
    for table in (project.pipeline.tables[fqn] for fqn in sorted(tables)):
        if table.surrogate_key and (left := project.tree.with_descendants([table.fqn]) - tables):
            message = "--init gives %s new surrogate keys, but these dependents are not selected: %s"
            log.warning(message, table.fqn, some_of(sorted(left)))


def _check_backfill(project: Project, tables: frozenset[str], flags: Flags, init: bool) -> None:
    problems = {
        "--init takes everything, so it excludes --from and --to": init,
        "--from lies after --to": (flags.first_day or date.min) > (flags.last_day or date.max),
        "--from and --to are for tables with a `window`, and none is selected": not any(
            project.pipeline.tables[fqn].window for fqn in tables
        ),
    }
    refuse_if_any([Problem(Code.INVALID_ARGUMENT, message) for message, holds in problems.items() if holds])


def _day(name: str, value: date | str | None) -> date | None:
    try:
        return None if value is None else date.fromisoformat(str(value))
    except ValueError:
        raise PipetreeError(
            Code.INVALID_ARGUMENT, f"{name} must be a date such as 2026-01-31, not {value!r}"
        ) from None


def _check_arguments(max_workers: int, execution_id: int | None, resume: int | None) -> None:
    if not isinstance(max_workers, int) or max_workers < 1:
        raise PipetreeError(Code.INVALID_ARGUMENT, f"max_workers must be at least 1, not {max_workers!r}")
    if execution_id is not None and not (type(execution_id) is int and -(2**63) <= execution_id < 2**63):
        raise PipetreeError(Code.INVALID_ARGUMENT, f"execution_id must be a bigint, not {execution_id!r}")
    if not isinstance(resume, int | None):
        raise PipetreeError(Code.INVALID_ARGUMENT, f"resume must be True or an execution id, not {resume!r}")


def _texts(value: Texts) -> tuple[str, ...]:
    return (value,) if isinstance(value, str) else tuple(value or ())
