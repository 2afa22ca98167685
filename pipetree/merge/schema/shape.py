"""A table's columns as they will be once a batch is written."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

from pyspark.sql.types import DataType, StringType

from pipetree.config.tables import Table
from pipetree.delta.names import folded
from pipetree.engines.sql import above, canonical, comparable, ddl, same


@dataclass(frozen=True, eq=False)
class Column:
    name: str
    ref: str
    """What our statements call it. Users' columns go by position, so that none can clash with one of ours."""
    kind: DataType
    given: DataType | None
    """Its type in the batch, if the batch has it."""
    stored: DataType | None

    @property
    def widens(self) -> bool:
        return self.stored is not None and ddl(self.stored) != ddl(self.kind)


@dataclass(frozen=True)
class Shape:
    table: Table
    business: Sequence[Column]
    ours: Sequence[Column]
    """Audit and reserved columns."""
    notes: Sequence[str]

    @property
    def columns(self) -> list[Column]:
        return [*self.business, *self.ours]

    @cached_property
    def given(self) -> list[Column]:
        return [column for column in self.business if column.given is not None]

    @cached_property
    def key(self) -> list[Column]:
        return self.named(self.table.business_key)

    @cached_property
    def sequence(self) -> list[Column]:
        return self.named(self.table.merge.sequence_by)

    @cached_property
    def ignored(self) -> list[Column]:
        return self.named(self.table.merge.ignore_columns)

    def named(self, names: Iterable[str]) -> list[Column]:
        by_name = {column.name.lower(): column for column in self.columns}
        return [by_name[name] for name in map(folded, names) if name in by_name]

    def as_stored(self, value: str, column: Column) -> str:
        """Delta reads an empty partition value back as NULL."""
        value = self.as_compared(value, column)
        is_partition = self.table.partition_by and column in self.named(self.table.partition_by)
        return f"nullif({value}, '')" if is_partition and isinstance(column.kind, StringType) else value

    def as_compared(self, value: str, column: Column) -> str:
        """Keys and sequences have one form for each value, so that plain joins and sorts will do."""
        is_compared = self.table.is_scd and (column in self.key or column in self.sequence)
        return canonical(value, column.kind) if is_compared else value

    def same_key(self, left: str, right: str) -> str:
        return same(refs(left, self.key), refs(right, self.key))

    def meets(self, kept: str, other: str) -> str:
        """A kept row's sole key is never NULL, and `=` leaves the join's rows grouped by it, which saves a shuffle."""
        return (
            self.same_key(kept, other)
            if self.key[1:]
            else f"{listed(kept, self.key)} = {listed(other, self.key)}"
        )

    def later(self, left: str, right: str) -> str:
        return above(refs(left, self.sequence), refs(right, self.sequence))


def refs(side: str, columns: Iterable[Column]) -> list[str]:
    """`side` is an alias, or a prefix if it ends with `_`."""
    prefix = side if side[-1:] in ("", "_") else f"{side}."
    return [prefix + column.ref for column in columns]


def listed(side: str, columns: Iterable[Column]) -> str:
    return ", ".join(refs(side, columns))


def values(side: str, columns: Sequence[Column]) -> list[str]:
    return [comparable(ref, column.kind) for ref, column in zip(refs(side, columns), columns, strict=True)]


def agree(left: str, right: str, columns: Sequence[Column]) -> str:
    return same(values(left, columns), values(right, columns))


def by_name(columns: Iterable[Column]) -> list[Column]:
    """The order in which values settle a tie, whatever the order of a file's columns."""
    return sorted(columns, key=lambda column: column.name.lower())
