"""What an observer is told, in order and on the thread that called `run_pipeline`.

`at` is the runtime's clock, in seconds since the epoch.
"""

from dataclasses import dataclass

from pipetree.executor.results import Digest, TableResult


@dataclass(frozen=True, slots=True)
class RunStarted:
    at: float
    execution_id: int
    tables: tuple[str, ...]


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
class TableFinished:
    at: float
    fqn: str
    result: TableResult


@dataclass(frozen=True, slots=True)
class RunFinished:
    at: float
    digest: Digest


Event = RunStarted | TableStarted | TableRetrying | TableFinished | RunFinished
