"""Everything that is settled before a run's first table starts."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime

from pipetree.config.incremental import Flags
from pipetree.executor.results import TableResult
from pipetree.executor.retry import RetryPolicy
from pipetree.executor.runtime import Runtime
from pipetree.graph.project import Project


@dataclass(frozen=True, slots=True)
class Run:
    project: Project
    tables: frozenset[str]
    execution_id: int
    stamp: int
    """The run's start as `yyMMddHHmmssSSS`, for the audit columns."""
    init: bool
    max_workers: int
    retry_policy: RetryPolicy
    runtime: Runtime
    id_may_be_used: bool
    """The caller chose the id, so an earlier run may have written under it."""
    tags: tuple[str, ...] = ()
    is_resumed: bool = False
    kept: Mapping[str, TableResult] = field(default_factory=dict)
    """Tables that had succeeded before the run was resumed."""
    flags: Flags = field(default_factory=Flags)
    started_at: float = 0
    """When it first started, which a resumption does not change."""


def stamp_of(seconds: float) -> int:
    return int(datetime.fromtimestamp(seconds, UTC).strftime("%y%m%d%H%M%S%f")[:-3])
