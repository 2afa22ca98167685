"""Pieces of Spark SQL. Names and text from users enter a statement only through here."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence

from pyspark.sql.types import (
    ArrayType,
    DataType,
    DoubleType,
    FloatType,
    MapType,
    NullType,
    StringType,
    StructField,
    StructType,
)

UP_TO_THIS_ROW = "ROWS BETWEEN UNBOUNDED PRECEDING AND CURRENT ROW"


def quote(name: str) -> str:
    return "`" + name.replace("`", "``") + "`"


def table_name(fqn: str) -> str:
    return ".".join(map(quote, fqn.lower().split(".")))


def literal(text: str | None) -> str:
    if text is None:
        return "CAST(NULL AS string)"
    # Spark fills in ${…} before it parses, inside quotes too.
    return "'" + text.replace("\\", "\\\\").replace("'", "\\'").replace("${", "\\u0024{") + "'"


def bigint(number: int) -> str:
    # With an int literal Spark casts the column, and then reads files that statistics would skip.
    return f"{number:d}L"


def ddl(kind: DataType) -> str:
    """The type as SQL, nullable at every depth."""
    if isinstance(kind, StructType):
        return f"struct<{', '.join(f'{quote(field.name)}: {ddl(field.dataType)}' for field in kind)}>"
    if isinstance(kind, ArrayType):
        return f"array<{ddl(kind.elementType)}>"
    if isinstance(kind, MapType):
        return f"map<{ddl(kind.keyType)}, {ddl(kind.valueType)}>"
    return kind.simpleString()


def rebuilt(
    kind: DataType, name: Callable[[str], str] = str, leaf: Callable[[DataType], DataType] = lambda leaf: leaf
) -> DataType:
    """With each field's name and each plain type passed through these."""
    if isinstance(kind, StructType):
        return StructType([StructField(name(each.name), rebuilt(each.dataType, name, leaf)) for each in kind])
    if isinstance(kind, ArrayType):
        return ArrayType(rebuilt(kind.elementType, name, leaf))
    if isinstance(kind, MapType):
        return MapType(rebuilt(kind.keyType, name, leaf), rebuilt(kind.valueType, name, leaf))
    return leaf(kind)


def without_void(kind: DataType) -> DataType:
    """Delta cannot store the type of a bare NULL."""
    return rebuilt(kind, leaf=lambda leaf: StringType() if isinstance(leaf, NullType) else leaf)


def fields_in(kind: DataType, above: str | None = "") -> Iterator[tuple[str | None, StructField]]:
    """At every depth. One inside an array or a map has no path."""
    if isinstance(kind, StructType):
        for field in kind:
            path = None if above is None else above + quote(field.name)
            yield path, field
            yield from fields_in(field.dataType, path and f"{path}.")
    elif isinstance(kind, ArrayType):
        yield from fields_in(kind.elementType, None)
    elif isinstance(kind, MapType):
        yield from fields_in(kind.valueType, None)


def holds(kind: DataType, *names: str) -> bool:
    """Whether one of these types occurs in it, at any depth."""
    return re.search(rf'(?<!"name":)"({"|".join(names)})"', kind.json()) is not None


def has_instants(kind: DataType) -> bool:
    return holds(kind, "timestamp")


def has_order(kind: DataType) -> bool:
    return not holds(kind, "map", "variant")


def canonical(value: str, kind: DataType) -> str:
    """Of a type that has an order: one value for all that Spark takes to be equal."""
    return f"CAST({comparable(value, kind)} AS {ddl(kind)})" if holds(kind, "float", "double") else value


def comparable(value: str, kind: DataType) -> str:
    """`value` in a form that every engine can compare and sort, and does so alike."""

    def leaf(value: str, kind: DataType) -> str:
        if isinstance(kind, FloatType | DoubleType):
            # To Spark, -0.0 is 0.0 and all NaNs are one. Sail may go by their bits.
            return f"IF(isnan({value}), CAST('NaN' AS {ddl(kind)}), {value} + CAST(0 AS {ddl(kind)}))"
        return f"to_json({value})"

    return _by_leaves(value, kind, lambda each: holds(each, "map", "variant", "float", "double"), leaf, 0)


def distinguished(value: str, kind: DataType) -> str:
    """`value` in a form that is equal only for values which no query can tell apart, as it can 0.0 and -0.0."""

    def is_special(kind: DataType) -> bool:
        return holds(kind, "map", "variant", "float", "double") or " collate " in kind.simpleString()

    def leaf(value: str, kind: DataType) -> str:
        if isinstance(kind, FloatType | DoubleType):
            return f"CAST({value} AS string)"
        return f"CAST({value} AS binary)" if isinstance(kind, StringType) else f"to_json({value})"

    return _by_leaves(value, kind, is_special, leaf, 0)


def _by_leaves(
    value: str,
    kind: DataType,
    is_special: Callable[[DataType], bool],
    leaf: Callable[[str, DataType], str],
    depth: int,
) -> str:
    """With maps as sorted arrays, and `leaf` applied to each special value inside."""

    def inner(value: str, kind: DataType) -> str:
        return _by_leaves(value, kind, is_special, leaf, depth + 1)

    if not is_special(kind):
        return value
    item = f"item{depth}"
    if isinstance(kind, MapType):
        key, own = inner(f"{item}.key", kind.keyType), inner(f"{item}.value", kind.valueType)
        return f"array_sort(transform(map_entries({value}), {item} -> named_struct('key', {key}, 'value', {own})))"
    if isinstance(kind, ArrayType):
        return f"transform({value}, {item} -> {inner(item, kind.elementType)})"
    if isinstance(kind, StructType):
        fields = (
            f"'f{index}', {inner(f'{value}.{quote(field.name)}', field.dataType)}"
            for index, field in enumerate(kind)
        )
        return f"CASE WHEN {value} IS NOT NULL THEN named_struct({', '.join(fields)}) END"
    return leaf(value, kind)


def all_of(conditions: Iterable[str]) -> str:
    return _joined("AND", list(conditions) or ["true"])


def any_of(conditions: Iterable[str]) -> str:
    return _joined("OR", list(conditions) or ["false"])


def _joined(operator: str, conditions: Sequence[str]) -> str:
    """By halves. A chain is as deep as it is long, which overflows Spark's stack and takes Sail its square in time."""
    if (half := len(conditions) // 2) > 2:
        conditions = [_joined(operator, conditions[:half]), _joined(operator, conditions[half:])]
    return f"({f' {operator} '.join(conditions)})"


def same(left: Sequence[str], right: Sequence[str]) -> str:
    return all_of(f"({a} <=> {b})" for a, b in zip(left, right, strict=True))


def above(left: Sequence[str], right: Sequence[str]) -> str:
    """Whether the tuple `left` sorts after `right`, with NULL lowest. Never NULL itself."""
    steps = [
        f"WHEN NOT ({a} <=> {b}) THEN coalesce({a} > {b}, {b} IS NULL)"
        for a, b in zip(left, right, strict=True)
    ]
    return f"(CASE {' '.join(steps)} ELSE false END)" if steps else "false"


def descending(order: list[str]) -> str:
    return ", ".join(f"{each} DESC NULLS LAST" for each in order)


def packed(values: Iterable[str]) -> str:
    """As one value, which compares and sorts as they do in turn. Sail plans each key of a sort against all others."""
    fields = ", ".join(f"'f{index}', {value}" for index, value in enumerate(values))
    return f"named_struct({fields})" if fields else "0"


def rank(group: str, order: list[str]) -> str:
    """From 1, for the highest. Without a frame of rows, Sail cannot order by a nested value."""
    return f"row_number() OVER (PARTITION BY {group} ORDER BY {descending(order)} {UP_TO_THIS_ROW})"


def null(kind: DataType) -> str:
    return f"CAST(NULL AS {ddl(kind)})"


def labelled(label: str | None, text: str) -> str:
    """A condition that always holds. A MERGE takes no metadata, but its commit repeats its conditions.

    Spark would fold a constant one away, so the label is set against some other `text` of the row.
    """
    return f"NOT ({text} <=> {literal(label)})" if label else "true"
