"""A scripted failure of one engine call."""

from collections.abc import Sequence
from dataclasses import dataclass

POINTS = ("before", "during", "after", "late")
OPERATIONS = ("write", "delete")
STEPS = ("rows", "quarantine", "create", "evolve", "keys")


@dataclass(frozen=True, eq=False)
class Fault:
    """`table`'s calls of the operation `on` raise `error`: those whose numbers are in `attempts`.

    `before` and `during` store nothing. `after` commits first. `late` commits some time after the error.
    `step` is the commit that it meets. In a write without that commit, it meets the rows.
    """

    table: str
    error: BaseException
    at: str = "before"
    on: str = "write"
    attempts: Sequence[int] = (1,)
    step: str = "rows"

    def __post_init__(self) -> None:
        if not isinstance(self.error, BaseException):
            raise TypeError(
                f"a fault's error is an exception, such as TimeoutError('slow'), not {self.error!r}"
            )
        for name, value, choices in (
            ("at", self.at, POINTS),
            ("on", self.on, OPERATIONS),
            ("step", self.step, STEPS),
        ):
            if value not in choices:
                raise ValueError(f"{name}={value!r} is not one of: {', '.join(choices)}")
        if not self.attempts or min(self.attempts) < 1:
            raise ValueError("attempts lists the calls that fail, counted from 1")
