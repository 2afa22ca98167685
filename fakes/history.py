"""What the fake engine saw. The invariants judge a run by this alone."""

from dataclasses import dataclass, field
from typing import NamedTuple

from pipetree.executor.run import Run
from pipetree_fakes.faults import Fault


class Row(NamedTuple):
    """Unique in its table, unless it was doubled."""

    execution_id: int
    number: int


Rows = tuple[Row, ...]
Numbers = tuple[int, ...]


@dataclass(slots=True, eq=False)
class Call:
    table: str
    operation: str
    attempt: int
    """Counts this table's calls of this operation, from 1, over all runs of the fake."""
    execution_id: int
    started: float
    first_tick: int
    """Ticks order what happens at the same instant."""
    fault: Fault | None = None
    ended: float = float("inf")
    last_tick: float = float("inf")
    error: BaseException | None = None
    """As the executor got it: translated."""
    committed: float | None = None
    """When its rows were."""
    earlier_commits: tuple[tuple[float, str], ...] = ()
    """The time and the step of each."""
    discards: bool = False
    """It set out to replace stored rows, as `--init` does."""
    rejected: float | None = None
    """When its commit lost to another."""
    found: bool = False
    """The answer of `already_written`."""


@dataclass(slots=True)
class RunRecord:
    run: Run
    started: float
    in_virtual_time: bool
    can_delete: bool
    rows_before: dict[str, Rows]
    crashed: float | None = None
    calls: list[Call] = field(default_factory=list)
