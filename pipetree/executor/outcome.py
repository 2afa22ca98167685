"""What a worker reports of one attempt. Failures are values."""

from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True, slots=True)
class Failure:
    error: BaseException
    message: str
    retryable: bool = False
    in_cleanup: bool = False
    """The delete before a retried append failed, so the attempt itself never began."""
    may_have_written: bool = False

    @property
    def type_name(self) -> str:
        return type(self.error).__name__


@dataclass(slots=True)
class Outcome:
    fqn: str
    rows_written: int | None = None
    notes: tuple[str, ...] = ()
    failure: Failure | None = None
    figures: Mapping[str, int] = field(default_factory=dict)
    work: str | None = None
    work_reason: str | None = None
