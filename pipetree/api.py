"""`run_pipeline`: from a pipeline file to a digest."""

import logging
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import TYPE_CHECKING, TypeVar

from pipetree.adapters.base import Adapter
from pipetree.config.secrets import hide_secrets
from pipetree.errors import Code, PipetreeError, some_of
from pipetree.executor.loop import Observer, execute
from pipetree.executor.results import Digest
from pipetree.executor.retry import RetryPolicy
from pipetree.executor.run import Run, stamp_of
from pipetree.executor.runtime import Runtime, ThreadRuntime
from pipetree.graph.project import PathLike, Project, load_project
from pipetree.graph.selection import Selection, select_tables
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
    observer: Observer | None = None,
    platform: Platform | None = None,
    runtime: Runtime | None = None,
) -> Digest:
    """Builds the selected tables. A table's failure is in the digest; a refusal raises `PipetreeError`.

    `docs/python.md` describes each keyword.
    """
    _check_arguments(max_workers, execution_id)
    project = config if isinstance(config, Project) else load_project(config, warehouse=warehouse, vars=vars)
    selection = Selection(
        select=None if select is None else _texts(select),
        exclude=_texts(exclude),
        tags=_texts(tags),
        exclude_tags=_texts(exclude_tags),
        with_dependents=with_dependents,
        with_ancestors=with_ancestors,
    )
    return run_tables(
        project,
        tables_to_run(project, selection),
        adapter=adapter,
        execution_id=execution_id,
        max_workers=max_workers,
        retry_policy=retry_policy,
        init=init,
        observer=observer,
        platform=platform,
        runtime=runtime,
    )


def tables_to_run(project: Project, selection: Selection) -> frozenset[str]:
    tables = frozenset(select_tables(project, selection))
    if (selection.select or selection.nodes or selection.tags) and not selection.with_dependents:
        log.warning("dependents are not selected, so _execution_id may end up out of step across the tree")
    return tables


def run_tables(
    project: Project,
    tables: frozenset[str],
    *,
    max_workers: int,
    adapter: Adapter | None = None,
    execution_id: int | None = None,
    retry_policy: RetryPolicy | None = None,
    init: bool = False,
    observer: Observer | None = None,
    platform: Platform | None = None,
    runtime: Runtime | None = None,
    check_schemas: bool = False,
) -> Digest:
    if init:
        _check_init(project, tables)
    retry = project.pipeline.defaults.retry
    retry_policy = retry_policy or RetryPolicy(
        max_attempts=retry.max_attempts, base_delay=retry.base_delay, max_delay=retry.max_delay
    )
    runtime = runtime or ThreadRuntime()
    with opened(default_adapter() if adapter is None else adapter, project, platform) as adapter:
        if check_schemas:
            _call_if_present(
                adapter, "check_schemas", [fqn for fqn in project.tree.order if fqn in tables], init=init
            )
        stamp = stamp_of(runtime.now())
        run = Run(
            project=project,
            tables=tables,
            execution_id=stamp if execution_id is None else execution_id,
            stamp=stamp,
            init=init,
            max_workers=max_workers,
            retry_policy=retry_policy,
            runtime=runtime,
            id_may_be_used=execution_id is not None,
        )
        _call_if_present(adapter, "start_run", run)
        return execute(run, adapter, observer)


@contextmanager
def opened(adapter: A, project: Project, platform: Platform | None = None) -> Iterator[A]:
    pipeline = project.pipeline
    if hasattr(adapter, "use_platform"):
        platform = platform or detect(pipeline.engine.secret_store)
        hide_secrets([pipeline.systems, pipeline.engine], platform)
        adapter.use_platform(platform)
    try:
        _call_if_present(adapter, "open_project", project)
        yield adapter
    finally:
        _call_if_present(adapter, "close_project")


def default_adapter() -> "SparkAdapter":
    try:
        from pipetree.adapters.spark import SparkAdapter
    except ModuleNotFoundError as error:
        message = (
            f"Spark is not installed (no module {error.name!r}). Install it: pip install 'pipetree[spark]'"
        )
        raise PipetreeError(Code.ENGINE_NOT_INSTALLED, message) from None
    return SparkAdapter()


def _check_init(project: Project, tables: frozenset[str]) -> None:
    declared = [project.pipeline.tables[fqn] for fqn in sorted(tables)]
    if protected := [table.fqn for table in declared if not table.allow_init]:
        message = f"--init would rebuild tables that have `allow_init: false`: {some_of(protected)}"
        raise PipetreeError(Code.INIT_NOT_ALLOWED, message)
    for table in declared:
        if table.surrogate_key and (left := project.tree.with_descendants([table.fqn]) - tables):
            message = "--init gives %s new surrogate keys, but these dependents are not selected: %s"
            log.warning(message, table.fqn, some_of(sorted(left)))


def _call_if_present(adapter: Adapter, method: str, *arguments: object, **keywords: object) -> None:
    if hasattr(adapter, method):
        getattr(adapter, method)(*arguments, **keywords)


def _check_arguments(max_workers: int, execution_id: int | None) -> None:
    if not isinstance(max_workers, int) or max_workers < 1:
        raise PipetreeError(Code.INVALID_ARGUMENT, f"max_workers must be at least 1, not {max_workers!r}")
    if execution_id is not None and not (type(execution_id) is int and -(2**63) <= execution_id < 2**63):
        raise PipetreeError(Code.INVALID_ARGUMENT, f"execution_id must be a bigint, not {execution_id!r}")


def _texts(value: Texts) -> tuple[str, ...]:
    return (value,) if isinstance(value, str) else tuple(value or ())
