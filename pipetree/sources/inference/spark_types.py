"""Between Spark's types and what a scan knows of a column."""

from collections.abc import Iterator, Mapping, Sequence

from pyspark.sql.types import ArrayType, DataType, MapType, StructField, StructType

from pipetree.config.tables import Table
from pipetree.delta.names import folded
from pipetree.engines.sql import quote
from pipetree.merge.schema.held import Held
from pipetree.sources.inference.columns import NESTED
from pipetree.sources.inference.scanner import Scanner, walk
from pipetree.sources.inference.values import HINTS, Column
from pipetree.sources.reading import merge_key

_REMEDIES = {
    "nullValue": "`options: {nullValue: …}`",
    "dateFormat": "`options: {dateFormat: …}` or `{timestampFormat: …}`",
    **dict.fromkeys(("decimal", "thousands"), "`options: {decimal: …, thousands: …}`"),
}


def order_columns(table: Table) -> list[str]:
    watermark = [table.source.watermark] if table.source and table.source.watermark else []
    return [*watermark, *(table.merge.sequence_by if table.is_scd else ())]


def prime(
    scanner: Scanner, table: Table, stored: Sequence[StructField], declared: Mapping[str, DataType]
) -> None:
    """Tells it what is known before any file is read."""
    ordering, parts = set(map(folded, order_columns(table))), scanner.root.parts
    keys = merge_key(table)
    given = {folded(each.name): (each.name, each.dataType, False) for each in stored}
    given |= {folded(name): (name, kind, True) for name, kind in declared.items()}
    for key in [*given, *sorted((ordering | keys) - given.keys())]:
        # As doubles, 1.1 and 1.10 would be one key.
        kinds = [
            each for each in scanner.kinds(orders_rows=key in ordering) if each != "double" or key not in keys
        ]
        parts[key] = _column(*given[key], kinds, scanner) if key in given else Column(key, kinds)
        parts[key].is_key = key in keys


def keep_stored_text(scanner: Scanner, held: Held | None) -> None:
    """A column that is stored as text stays so, unless it has held nothing so far."""
    for path, column in walk(scanner.root):
        if column.given == "string" and column.has_values and type_of(column) != "string":
            if held and held.nothing_at(path, column.kinds[0] == "struct"):
                column.given = None
            else:
                column.kinds, column.parts = [each for each in column.kinds if each in (*HINTS, "string")], {}


def type_of(column: Column, *, as_text: bool = False) -> str:
    kind, parts = column.kinds[0], {key: type_of(part, as_text=as_text) for key, part in column.parts.items()}
    if kind == "struct" and parts:
        return (
            f"struct<{', '.join(f'{quote(column.parts[key].name)}: {each}' for key, each in parts.items())}>"
        )
    if kind == "array":
        return f"array<{parts['item']}>"
    if kind == "map":
        return f"map<{parts['key']}, {parts['value']}>"
    is_known = column.has_values or kind == column.given
    return kind if is_known and not as_text and kind not in (*HINTS, *NESTED) else "string"


def notes_of(scanner: Scanner) -> Iterator[str]:
    for note, count in scanner.notes.items():
        yield f"{count:,}{note[2:]}" if note.startswith("{}") else note
    for _, column in walk(scanner.root):
        kind, examples = column.kinds[0], column.examples
        if kind in HINTS and kind in examples:
            yield f"{column.name!r} stays text for values such as {examples[kind][:40]!r}; see {_REMEDIES[kind]}"
        if "cut" in examples and kind.startswith("timestamp"):
            yield f"times in {column.name!r}, such as {examples['cut'][:40]!r}, are cut to a microsecond"


def _column(name: str, kind: DataType, is_declared: bool, others: list[str], scanner: Scanner) -> Column:
    parts: dict[str, DataType] = {}
    given = kind.simpleString().partition("<")[0]
    if isinstance(kind, StructType):
        parts = {each.name: each.dataType for each in kind}
    elif isinstance(kind, ArrayType):
        parts = {"item": kind.elementType}
    elif isinstance(kind, MapType):
        parts = {"key": kind.keyType, "value": kind.valueType}
    kinds = [given] if is_declared else others if given == "string" else list(dict.fromkeys([given, *others]))
    column = Column(name, kinds, given, is_declared)
    for part, inner in parts.items():
        column.parts[folded(part)] = _column(part, inner, is_declared, scanner.kinds(), scanner)
        column.parts[folded(part)].is_present = True
    return column
