"""A pass over files: it gives their rows as text, and learns their columns' types on the way."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from datetime import tzinfo
from typing import IO, Any
from urllib.parse import unquote

import pyarrow as pa

from pipetree.delta.names import folded
from pipetree.sources.inference.columns import MAX_DEPTH, Path, Typist, as_written, fields_of
from pipetree.sources.inference.values import HINTS, Column, Values
from pipetree.sources.text.buffer import MAX_COLUMNS, Block, Buffer, Options, Part, Unreadable, is_on, mode_of
from pipetree.sources.text.csv_rows import csv_blocks
from pipetree.sources.text.headers import UNNAMED
from pipetree.sources.text.json_rows import json_blocks


@dataclass
class Scanner:
    """A later block may rule out a type that an earlier one was given. So passes are repeated until `is_settled`."""

    is_csv: bool
    options: Options
    zone: tzinfo
    source_zone: tzinfo | None = None
    """That of times without an offset, if it is not the session's."""
    root: Column = field(default_factory=lambda: Column("", ["struct"]))
    notes: Counter[str] = field(default_factory=Counter)
    """One that begins with {} takes its count."""
    choices: set[tuple[Path, str]] = field(default_factory=set)
    """Each type that values were given in this pass."""

    def kinds(self, *, orders_rows: bool = False) -> list[str]:
        """Those to try for a column. Times come first where a pattern may make them of digits alone."""
        plain = ["boolean", "int", "bigint", "double"] if self.is_csv else ["boolean", "bigint", "double"]
        if not is_on(self.options, "inferschema", default=True):
            leaves = []
        elif {"dateformat", "timestampformat"} & self.options.keys():
            leaves = ["date", "timestamp", *plain]
        else:
            leaves = [*plain, "date", "timestamp"] if self.is_csv or orders_rows else plain
        if self.is_csv:
            return [*leaves, *(HINTS if leaves else ()), "string"]
        return [*leaves, "struct", "array", "string"]

    def start_pass(self) -> None:
        self.notes, self.choices = Counter(), set()

    @property
    def is_settled(self) -> bool:
        return self.choices <= {(path, column.kinds[0]) for path, column in walk(self.root)}

    def findings(self) -> dict[str, Any]:
        """As plain data, for a worker to send back."""
        return {"notes": dict(self.notes), "choices": list(self.choices), "root": _data(self.root)}

    def include(self, findings: Mapping[str, Any]) -> None:
        self.notes.update(findings["notes"])
        self.choices.update((tuple(path), kind) for path, kind in findings["choices"])
        _merge(self.root, _column(findings["root"]))

    def tables(self, name: str, file: IO[bytes], part: Part | None = None) -> Iterator[pa.Table]:
        """Each has the columns that are present so far as c0, c1, …, and one of NULLs, so that it is never empty."""
        buffer = Buffer(name, file, self.options.get("encoding", "UTF-8"), part)
        typist = Typist(
            Values(self.options, self.is_csv, self.zone, self.source_zone), self.kinds(), self.choices
        )
        pairs = (folder.split("=", 1) for folder in name.split("/")[:-1] if "=" in folder)
        folders = {key: unquote(value) for key, value in pairs if value != "__HIVE_DEFAULT_PARTITION__"}
        arguments = (buffer, self.options, self.notes)
        for block in csv_blocks(*arguments, part and part.header) if self.is_csv else json_blocks(*arguments):
            try:
                yield self._table(
                    typist, block, self._with_folders(self._columns(block), folders, len(block.rows))
                )
            except UnicodeEncodeError:
                raise Unreadable("a string holds half of a surrogate pair, which is no character") from None
            except RecursionError:
                raise Unreadable(f"a value is nested deeper than the limit of {MAX_DEPTH} levels") from None

    def _columns(self, block: Block) -> dict[str, Any]:
        rows = block.rows
        if not self.is_csv:
            if (given := fields_of(rows)) is None:
                index = next((index for index, row in enumerate(rows) if fields_of([row]) is None), 0)
                message = (
                    f"an object has a key twice, letter case aside, or there are over {MAX_COLUMNS:,} keys"
                )
                raise Unreadable(message, block.line_of(index))
            return given
        given = {}
        for name, texts in zip(rows.column_names, rows.columns, strict=True):
            if name.startswith(UNNAMED):
                if texts.null_count == len(rows):
                    continue
                self.notes[f"a column has no name in the header, so it is loaded as {name[1:]!r}"] = 1
            given[name.removeprefix(UNNAMED)] = texts.combine_chunks()
        return given

    def _with_folders(self, given: dict[str, Any], folders: Mapping[str, str], size: int) -> dict[str, Any]:
        for key, value in folders.items():
            if size and folded(key) not in map(folded, given):
                is_number = not self.is_csv and re.fullmatch(r"0|[1-9]\d*", value)
                given[key] = [value.encode() if is_number else value] * size
        return given

    def _table(self, typist: Typist, block: Block, given: Mapping[str, Any]) -> pa.Table:
        size, mode = len(block.rows), mode_of(self.options)
        arrays, unfit = typist.fields(given, size, self.root)
        if len(arrays) > MAX_COLUMNS:
            raise Unreadable(f"it has more than the limit of {MAX_COLUMNS:,} columns")
        if unfit and mode == "FAILFAST":
            index, name = min(unfit.items())
            value = given[name][index]
            found = (
                f"{as_written(value.as_py() if isinstance(value, pa.Scalar) else value)[:60]!r} in {name!r}"
            )
            remedy = (
                "Mend it, change its type in `columns`, or set `options: {dateFormat: …}` or `{nullValue: …}`"
            )
            raise Unreadable(
                f"{found} is no {self.root.parts[folded(name)].given}. {remedy}", block.line_of(index)
            )
        table = pa.table(
            [*arrays.values(), pa.nulls(size, pa.string())], [f"c{n}" for n in range(len(arrays) + 1)]
        )
        if unfit:
            self.notes[f"{{}} malformed row(s) {'given NULLs' if mode == 'PERMISSIVE' else 'dropped'}"] += (
                len(unfit)
            )
        return (
            table.filter([n not in unfit for n in range(size)])
            if unfit and mode == "DROPMALFORMED"
            else table
        )


def walk(column: Column, path: Path = ()) -> Iterator[tuple[Path, Column]]:
    """Parents first. The caller may take a column's parts away before they are reached."""
    for key, part in list(column.parts.items()):
        yield (*path, key), part
        if part.kinds[0] in ("struct", "array", "map"):
            yield from walk(part, (*path, key))


def _data(column: Column) -> dict[str, Any]:
    """`asdict` finds no fields in a class that pyspark 3.5 has sent to a worker."""
    return vars(column) | {"parts": {key: _data(part) for key, part in column.parts.items()}}


def _column(data: Mapping[str, Any]) -> Column:
    return Column(**{**data, "parts": {key: _column(part) for key, part in data["parts"].items()}})


def _merge(column: Column, other: Column) -> None:
    column.kinds = [kind for kind in column.kinds if kind in other.kinds]
    column.has_values |= other.has_values
    column.examples = other.examples | column.examples
    for key, part in other.parts.items():
        if key in column.parts and (column.parts[key].is_present or not part.is_present):
            _merge(column.parts[key], part)
        else:
            column.parts.pop(key, None)
            column.parts[key] = part
