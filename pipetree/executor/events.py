"""What an observer is told, in order and on the thread that called `run_pipeline`.

`at` is the runtime's clock, in seconds since the epoch.
"""

from dataclasses import dataclass, field

from pipetree.executor.results import Digest, TableResult
from pipetree.graph.project import Project


@dataclass(frozen=True, slots=True)
class RunStarted:
    at: float
    execution_id: int
    tables: tuple[str, ...]
    project: Project | None = field(default=None, repr=False, compare=False)


@dataclass(frozen=True, slots=True)
class TableStarted:
    at: float
    fqn: str
    attempt: int


@dataclass(frozen=True, slots=True)
class TableRetrying:
    """Attempt number `attempt` failed; the next may start after `delay` seconds."""

    at: float
    fqn: str
    attempt: int
    delay: float
    error_type: str
    error_message: str


@dataclass(frozen=True, slots=True)
class TableStopping:
    """The running attempt is cancelled, at its timeout or a signal."""

    at: float
    fqn: str
    error_type: str
    error_message: str


@dataclass(frozen=True, slots=True)
class TableFinished:
    at: float
    fqn: str
    result: TableResult


@dataclass(frozen=True, slots=True)
class RunFinished:
    at: float
    digest: Digest


Event = RunStarted | TableStarted | TableRetrying | TableStopping | TableFinished | RunFinished
