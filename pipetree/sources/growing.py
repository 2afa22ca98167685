"""A source whose files grow at their ends. A position has the bytes taken of each, and their checksum."""

import re
import zlib
from collections.abc import Callable
from functools import cached_property

from pipetree.errors import Code, PipetreeError
from pipetree.load.ports import Adoption, Advance, Unaccounted
from pipetree.load.positions import Position, Prefix
from pipetree.merge.replacing import Delivery
from pipetree.sources.reading import Reading
from pipetree.sources.synapse import Export


class GrowingFeed:
    def __init__(self, export: Export, as_of_now: Callable[[bool], Reading], reading: Reading) -> None:
        self._export, self._as_of_now, self._reading = export, as_of_now, reading

    def check_first_load(self) -> None:
        pass

    def check(self, start: Position, end: Position | None) -> None:
        for position in filter(None, (start, end)):
            if "prefixes" not in position:
                raise Unaccounted("it was loaded without its model.json, or from another kind of source")
        for key, taken in (end or {}).get("prefixes", {}).items():
            if taken != start.get("prefixes", {}).get(key) and not self._still_begins_with(key, taken):
                raise Unaccounted(f"the partition {key} no longer has the rows of a pending batch")

    def advance(self, start: Position) -> Advance:
        known = start.get("prefixes", {})
        for key in known.keys() & self._names.keys():
            if not self._still_begins_with(key, known[key]):
                message = "rows were changed in place, where a delete leaves no trace. Export the table as Append only"
                remedy = "or in incremental folders, and then use --init"
                raise PipetreeError(Code.NOT_SUPPORTED, f"{message}, {remedy}", self._path(key))
        end = known | {key: now for key in self._names if (now := self._now(key, known.get(key)))}
        has_new = any(each["size"] > (known[key]["size"] if key in known else 0) for key, each in end.items())
        return Advance({"prefixes": end} if end else start, has_new)

    def between(self, start: Position, end: Position, init: bool) -> Delivery:
        known, ranges = start.get("prefixes", {}), {}
        for key, taken in end.get("prefixes", {}).items():
            if taken["size"] > (first := known[key]["size"] if key in known else 0):
                ranges[self._names[key]] = first, taken["size"]
        return Delivery(self._export.read(self._as_of_now(init), ranges))

    def remarks(self, position: Position) -> list[str]:
        sizes = {key: each["size"] for key, each in position.get("prefixes", {}).items()}
        files = self._export.folder.files
        waiting = [name for key, name in self._names.items() if files[name].size > sizes.get(key, 0)]
        return [f"{name} is still being written, and is left for the next run" for name in waiting]

    def adopt(self, until: float | None) -> Adoption:
        files = self._export.folder.files
        keys = [key for key, name in self._names.items() if until is None or files[name].changed_at <= until]
        taken = {key: now for key in keys if (now := self._now(key, None))}
        return Adoption(
            {"prefixes": taken}, [(self._names[key], files[self._names[key]].changed_at) for key in taken]
        )

    def accept_changes(self, position: Position) -> None:
        return None

    @cached_property
    def _names(self) -> dict[str, str]:
        """The file that now stands for each partition. A snapshot's name ends in its time."""
        return {
            re.sub(r".*/Snapshot/(.*)_\d+\.csv|.*/(.*)\.csv", r"\1\2", name): name
            for name in self._export.folder.files
        }

    def _path(self, key: str) -> str:
        return f"{self._export.folder.root}/{self._names[key]}"

    def _version(self, key: str) -> str:
        return "{} {} {}".format(self._names[key], *self._export.folder.files[self._names[key]])

    def _still_begins_with(self, key: str, taken: Prefix) -> bool:
        if key not in self._names:
            return False
        return (
            taken["version"] == self._version(key)
            or self._first_bytes(key, taken["size"])[0] == taken["crc32"]
        )

    def _now(self, key: str, known: Prefix | None) -> Prefix | None:
        """None if it is empty, or is no snapshot and ends inside a row."""
        name, version = self._names[key], self._version(key)
        if known and known["version"] == version:
            return known
        if not (size := self._export.folder.files[name].size):
            return None
        crc32, last = self._first_bytes(key, size)
        return (
            {"size": size, "crc32": crc32, "version": version}
            if last == b"\n" or "/Snapshot/" in name
            else None
        )

    def _first_bytes(self, key: str, size: int) -> tuple[int, bytes]:
        """Their checksum, and the last of them."""
        engine, path = self._reading.engine, self._path(key)
        if not engine.reads_from_here(path):
            file = engine.spark.read.format("binaryFile").load(engine.readable(path))
            (row,) = engine.collect(
                file.selectExpr(f"crc32(substr(content, 1, {size}))", f"substr(content, {size}, 1)")
            )
            return row[0], bytes(row[1])
        crc32, last = 0, b""
        with self._reading.opened(path) as opened:
            while piece := opened.read(min(size - opened.tell(), 2**24)):
                crc32, last = zlib.crc32(piece, crc32), piece[-1:]
        return crc32, last
