"""What a load asks of its source and of its table. `Batch` is a DataFrame on Spark, and numbers in the simulator."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol, TypeVar

from pipetree.load.log import TableLog
from pipetree.load.positions import Position
from pipetree.load.record import Work

Given_co = TypeVar("Given_co", covariant=True)
Taking_contra = TypeVar("Taking_contra", contravariant=True)


@dataclass
class Report:
    rows_written: int | None = None
    notes: list[str] = field(default_factory=list)
    figures: dict[str, int] = field(default_factory=dict)
    work: Work | None = None
    reason: str | None = None

    def include(self, other: "Report") -> None:
        if other.rows_written is not None:
            self.rows_written = (self.rows_written or 0) + other.rows_written
        self.notes += other.notes
        if self.work in (None, "unchanged"):
            self.work, self.reason = other.work, other.reason
        for name, count in other.figures.items():
            self.figures[name] = self.figures.get(name, 0) + count

    def as_mapping(self) -> dict[str, object]:
        """As `Adapter.run_table` returns it."""
        work = {"work": self.work, "work_reason": self.reason}
        return {"rows_written": self.rows_written, "notes": self.notes, **work, **self.figures}


class Advance(NamedTuple):
    end: Position
    has_new: bool


class Adoption(NamedTuple):
    position: Position
    files: Sequence[tuple[str, float]] = ()
    """Those that it marks as taken, each with the time of its last change."""


class Feed(Protocol[Given_co]):
    """An incremental source."""

    def check_first_load(self) -> None:
        """Raises `Unaccounted` if another tool has taken from it for this table."""

    def check(self, start: Position, end: Position | None) -> None:
        """Raises `Unaccounted` unless it can go on from `start`, or give the batch up to `end` again."""

    def advance(self, start: Position) -> Advance:
        """To the end of all that is there."""

    def between(self, start: Position, end: Position, init: bool) -> Given_co: ...

    def remarks(self, position: Position) -> list[str]:
        """Notes on what has happened to input that was taken."""

    def adopt(self, until: float | None) -> Adoption:
        """The position of a table whose records are of no use."""

    def accept_changes(self, position: Position) -> Adoption | None:
        """The position with the changes to what it has taken accepted, if there are any."""


class Write(Protocol):
    """A batch that has passed every check. Its steps come in this order, and each may commit."""

    def quarantine(self, label: str) -> None:
        """Replaces the rejected rows of this execution id."""

    def make_ready(self) -> None:
        """Creates the table, or brings it to its new shape, and changes no stored value."""

    def keys_needed(self) -> int: ...

    def next_key(self) -> int:
        """The lowest surrogate key that the table, as it is now, has not reserved."""

    def set_next_key(self, key: int) -> None: ...

    def store(self, label: str, first_key: int) -> Report:
        """At most one commit, which bears `label`. A second one of the same batch must change nothing."""


class Sink(Protocol[Taking_contra]):
    """The stored table."""

    @property
    def log(self) -> TableLog: ...

    def has_rows(self) -> bool: ...

    def runs_held(self) -> set[int]:
        """The execution ids of its rows. It reads the whole table."""

    def could_be_undone_by(self, batch: Taking_contra) -> bool:
        """Whether storing this batch, of which any part may be stored already, could double or replace newer rows."""

    def forget_rejected(self, execution_ids: Collection[int]) -> None:
        """Removes these runs' rows from its quarantine."""

    def prepare(
        self, batch: Taking_contra, execution_id: int, init: bool, announce: Callable[[], None]
    ) -> Write:
        """Changes nothing. The write calls `announce` before each commit."""


class Unaccounted(Exception):
    """It is not known what the table has taken from its source. The message says why."""
