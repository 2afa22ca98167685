"""Pieces of Spark SQL. Names and text from users enter a statement only through here."""

from collections.abc import Iterable, Sequence

from pyspark.sql.types import ArrayType, DataType, MapType, StructType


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


def comparable(value: str, kind: DataType, depth: int = 0) -> str:
    """`value` in a form that Spark can compare and sort: it can do neither with maps or variants."""
    if not any(word in kind.simpleString() for word in ("map<", "variant")):
        return value
    item = f"item{depth}"
    if isinstance(kind, MapType):
        key = comparable(f"{item}.key", kind.keyType, depth + 1)
        entry = (
            f"named_struct('key', {key}, 'value', {comparable(f'{item}.value', kind.valueType, depth + 1)})"
        )
        return f"array_sort(transform(map_entries({value}), {item} -> {entry}))"
    if isinstance(kind, ArrayType):
        return f"transform({value}, {item} -> {comparable(item, kind.elementType, depth + 1)})"
    if isinstance(kind, StructType):
        fields = (
            f"'f{index}', {comparable(f'{value}.{quote(field.name)}', field.dataType, depth + 1)}"
            for index, field in enumerate(kind)
        )
        return f"CASE WHEN {value} IS NOT NULL THEN named_struct({', '.join(fields)}) END"
    return f"to_json({value})"


def all_of(conditions: Iterable[str]) -> str:
    return f"({' AND '.join(conditions) or 'true'})"


def any_of(conditions: Iterable[str]) -> str:
    return f"({' OR '.join(conditions) or 'false'})"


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


def null(kind: DataType) -> str:
    return f"CAST(NULL AS {ddl(kind)})"


def labelled(label: str | None) -> str:
    """A condition that always holds. A MERGE takes no metadata, but its commit repeats its conditions."""
    return f"{literal(label)} IS NOT NULL" if label else "true"
