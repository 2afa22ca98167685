"""Some slices, by their values, and the conditions that pick their rows."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from datetime import date
from itertools import groupby, product

from pyspark.sql.types import DataType, DecimalType, StructField

from pipetree.delta.names import folded
from pipetree.engines.sail.statistics import EXACT_DIGITS
from pipetree.engines.sql import any_of, bigint, ddl, literal, quote
from pipetree.load.refresh import MustRebuild
from pipetree.sources.changes.days import KINDS, within

MAX_SLICES = 2000
_NAMEABLE = ("string", "boolean", "tinyint", "smallint", "int", "bigint", *KINDS)
_SURE_DAYS = ("1980", "2037")
"""Outside these years, Python and an engine may not agree on a zone's rules."""

Values = tuple[str | None, ...]


def is_nameable(kind: DataType) -> bool:
    """Whether each of its values has one text, and each text one value. Sail may skip a long decimal's file."""
    return ddl(kind) in _NAMEABLE or (isinstance(kind, DecimalType) and kind.precision <= EXACT_DIGITS)


def as_text(value: str, kind: DataType) -> str:
    typed = f"CAST({value} AS {ddl(kind)})"
    return f"CAST({f'unix_micros({typed})' if ddl(kind) == 'timestamp' else typed} AS string)"


@dataclass(frozen=True)
class SliceValues:
    kinds: Sequence[str]
    values: Collection[Values]

    def __len__(self) -> int:
        return len(self.values)

    @staticmethod
    def of(
        found: Sequence[Values], columns: Sequence[StructField], partition_by: Iterable[str]
    ) -> "SliceValues":
        if len(found) > MAX_SLICES:
            raise MustRebuild(f"more than {MAX_SLICES:,} of its slices changed")
        if any("\ufffd" in (text or "") for row in found for text in row):
            raise MustRebuild("a slice's text may not be valid UTF-8")
        partitions, kinds = set(map(folded, partition_by)), [ddl(each.dataType) for each in columns]

        def stored_alike(text: str | None, column: StructField) -> Values:
            """Delta reads an empty partition value back as NULL."""
            is_text_partition = folded(column.name) in partitions and ddl(column.dataType) == "string"
            return ("", None) if is_text_partition and not text else (text,)

        return SliceValues(
            kinds, {each for row in found for each in product(*map(stored_alike, row, columns))}
        )

    def condition(self, names: Sequence[str]) -> str:
        """It is never NULL."""
        lasts = defaultdict(set)
        for *firsts, last in self.values:
            lasts[tuple(firsts)].add(last)
        return any_of(
            " AND ".join(map(_one_of, names, self.kinds, [*([each] for each in firsts), lasts[firsts]]))
            for firsts in sorted(lasts, key=repr)
        )

    def of_carrier(self, column: StructField, index: int, is_its_day: bool, zone: str) -> str | None:
        """For a parent's rows, from the column that becomes this one of the slice."""
        name, kind, texts = quote(column.name), ddl(column.dataType), {row[index] for row in self.values}
        if kind == self.kinds[index] and (kind == "date" or not is_its_day):
            return _one_of(name, kind, texts)
        days = sorted(filter(None, texts))
        is_sure = all(_SURE_DAYS[0] <= day <= _SURE_DAYS[1] and len(day) == 10 for day in days)
        if not (is_its_day and self.kinds[index] == "date" and kind in KINDS and is_sure):
            return None
        dates = enumerate(map(date.fromisoformat, days))
        runs = (
            [day for _, day in run] for _, run in groupby(dates, lambda each: each[1].toordinal() - each[0])
        )
        ranges = [within(name, kind, run[0], run[-1], zone) for run in runs]
        return any_of(ranges + ([f"{name} IS NULL"] if None in texts else []))


def _one_of(name: str, kind: str, texts: Collection[str | None]) -> str:
    def value(text: str) -> str:
        if kind == "timestamp":
            return f"timestamp_micros({bigint(int(text))})"
        return literal(text) if kind == "string" else f"CAST({literal(text)} AS {kind})"

    listed = ", ".join(value(text) for text in sorted(each for each in texts if each is not None))
    choices = [f"{name} IS NOT NULL AND {name} IN ({listed})"] if listed else []
    return any_of(choices + ([f"{name} IS NULL"] if None in texts else []))
