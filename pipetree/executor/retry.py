"""Which errors are retried, how often, and after what wait."""

import math
from collections.abc import Callable
from dataclasses import dataclass

from pipetree.errors import Throttled

__all__ = ["RetryPolicy", "Throttled"]

TRANSIENT = (Throttled, TimeoutError, ConnectionError)


@dataclass(frozen=True, kw_only=True)
class RetryPolicy:
    max_attempts: int = 3
    base_delay: float = 0.5
    max_delay: float = 30.0
    is_transient: Callable[[BaseException], bool] | None = None
    """Asked only about errors that are not `Throttled`, `TimeoutError` or `ConnectionError`."""

    def __post_init__(self) -> None:
        if self.max_attempts < 1:
            raise ValueError("max_attempts must be at least 1")
        if not (self.base_delay >= 0 and self.max_delay >= 0):
            raise ValueError("base_delay and max_delay must not be negative")

    def allows(self, error: BaseException) -> bool:
        if isinstance(error, TRANSIENT):
            return True
        return self.is_transient is not None and bool(self.is_transient(error))

    def delay(self, failed_attempts: int, jitter: float) -> float:
        """The wait in seconds: half of the ceiling at `jitter` 0, all of it at 1."""
        try:
            ceiling = min(self.max_delay, math.ldexp(self.base_delay, failed_attempts - 1))
        except OverflowError:
            ceiling = self.max_delay
        return ceiling * (1 + jitter) / 2
