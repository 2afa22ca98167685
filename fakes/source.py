"""An incremental source in memory. Each file holds one row, and rows are numbered as they are written."""

from collections.abc import Callable
from typing import NamedTuple

from pipetree.load.ports import Adoption, Advance, Feed
from pipetree.load.positions import Position
from pipetree.load.stream import Folder, Stream
from pipetree.storage.files import FileFacts
from pipetree_fakes.history import Numbers
from pipetree_fakes.table import FakeTable


class File(NamedTuple):
    number: int | None
    """None while it is empty."""
    facts: FileFacts


class FakeSource:
    def __init__(self, now: Callable[[], float], wait: Callable[[], None]) -> None:
        self._now, self._wait = now, wait
        self.project, self.folder = "/project", "in/2026"
        self.files: dict[str, File] = {}
        """By their paths in the project."""
        self.malformed: set[int] = set()
        self._written = 0

    def write(self, path: str | None = None) -> int:
        number, self._written = self._written, self._written + 1
        self.files[path or f"in/2026/{number}.csv"] = File(number, FileFacts(10, self._now()))
        return number

    def numbers(self) -> Numbers:
        return tuple(sorted([file.number for file in self.files.values() if file.number is not None]))

    def read(self, numbers: Numbers) -> Numbers:
        self._wait()
        if self.malformed.intersection(numbers):
            raise ValueError("a file is malformed")
        return numbers

    def stream(self, fqn: str) -> Feed[Numbers]:
        return Stream(
            fqn, self._list, self._read_files, lambda label: f"{self.project}/{label}", str, lambda: None
        )

    def _list(self) -> Folder:
        self._wait()
        files = {path.removeprefix(f"{self.folder}/"): file.facts for path, file in self.files.items()}
        return Folder(f"{self.project}/{self.folder}", self.folder, files)

    def _read_files(self, names: list[str], init: bool) -> Numbers:
        numbers = [self.files[f"{self.folder}/{name}"].number for name in names]
        return self.read(tuple(sorted([number for number in numbers if number is not None])))


class FakeWatermark:
    """The row's number is the rising column."""

    def __init__(self, source: FakeSource, table: FakeTable) -> None:
        self._source, self._table = source, table

    def check_first_load(self) -> None:
        pass

    def check(self, start: Position, end: Position | None) -> None:
        pass

    def advance(self, start: Position) -> Advance:
        highest = max(self._source.numbers(), default=-1)
        return Advance(_position(highest), True) if highest > _value(start) else Advance(start, False)

    def between(self, start: Position, end: Position, init: bool) -> Numbers:
        low, high = _value(start), _value(end)
        return self._source.read(tuple([number for number in self._source.numbers() if low < number <= high]))

    def adopt(self, until: float | None) -> Adoption:
        return Adoption(_position(max([-1, *(row.number for row in self._table.rows)])))

    def remarks(self, position: Position) -> list[str]:
        return []

    def accept_changes(self, position: Position) -> None:
        return None


def _position(value: int) -> Position:
    return {"watermark": "number", "type": "bigint", "value": str(value)}


def _value(position: Position) -> int:
    return int(position.get("value") or -1)
