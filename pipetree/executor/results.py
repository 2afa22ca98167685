"""How a run ended."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum


class Status(StrEnum):
    SUCCEEDED = "succeeded"
    RETRIED_SUCCEEDED = "retried→succeeded"
    FAILED = "failed"
    UPSTREAM_FAILED = "upstream_failed"
    SKIPPED = "skipped"


FAILURES = (Status.FAILED, Status.UPSTREAM_FAILED)
FIGURES = ("duplicates_dropped", "null_keys_dropped", "snapshot_deleted")
"""Counts that an adapter may report for the run log."""


@dataclass(frozen=True, slots=True)
class TableResult:
    fqn: str
    status: Status
    attempts: int = 0
    started_at: datetime | None = None
    ended_at: datetime | None = None
    duration_ms: int = 0
    rows_written: int | None = None
    notes: tuple[str, ...] = ()
    error_type: str | None = None
    error_message: str | None = None
    error: BaseException | None = field(default=None, repr=False, compare=False)
    figures: Mapping[str, int] = field(default_factory=dict, repr=False, compare=False)
    work: str | None = None
    """`full`, `incremental` or `unchanged`, if the table succeeded and its adapter says."""
    work_reason: str | None = None


@dataclass(frozen=True, slots=True)
class Digest:
    execution_id: int
    results: Mapping[str, TableResult]
    """Every table of the pipeline, parents first."""
    duration_ms: int

    @property
    def succeeded(self) -> bool:
        return not any(result.status in FAILURES for result in self.results.values())

    @property
    def exit_code(self) -> int:
        return 0 if self.succeeded else 1
