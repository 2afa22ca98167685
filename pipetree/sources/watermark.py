"""Positions in a source that has a rising column.

More rows may come at the last value, and a NULL is never passed. So a position counts the rows taken at
both, by hash: `edge` for its `value`, and `nulls`.
"""

from collections import Counter
from collections.abc import Mapping

from pyspark.sql import DataFrame, functions
from pyspark.sql.types import (
    DataType,
    DateType,
    DoubleType,
    FloatType,
    NumericType,
    StringType,
    StructField,
    TimestampNTZType,
    TimestampType,
)

from pipetree.engines.base import Engine
from pipetree.engines.sql import comparable, ddl, literal, quote
from pipetree.errors import Code, PipetreeError, did_you_mean
from pipetree.load.ports import Unaccounted
from pipetree.load.positions import Position
from pipetree.merge import audit

MAX_EDGE_ROWS = 1_000_000
# Zones lie up to 26 hours apart, and an hour comes twice when the clocks go back.
_MARGIN_MICROS = 27 * 3600 * 1_000_000


def since(rows: DataFrame, column: str, start: Position) -> DataFrame:
    """A filter that a database can take over. It may let too much through."""
    field = _field(rows, column)
    if not start or start["value"] is None:
        return rows
    if _family(field.dataType) != start["family"]:
        message = f"the watermark {field.name!r} is now a {field.dataType.simpleString()}, and was a {start['type']}"
        raise Unaccounted(message)
    if start["type"] == "string":
        # A database may sort text in another order than Spark does.
        return rows
    # Spark sends a time as the JVM's clock shows it, and the database reads it in a zone of its own.
    bound = start.copy()
    if start["type"] == "timestamp":
        bound["value"] = str(int(start["value"]) - _MARGIN_MICROS)
    return rows.where(f"{quote(field.name)} >= {_value(bound)} OR {quote(field.name)} IS NULL")


def position_after(engine: Engine, rows: DataFrame, column: str, start: Position) -> Position:
    field = _field(rows, column)
    name, kind = quote(field.name), ddl(field.dataType)
    highest = (
        f"greatest(max({name}), {_value(start)})" if start and start["value"] is not None else f"max({name})"
    )
    as_text = f"try_cast({f'unix_micros({highest})' if kind == 'timestamp' else highest} AS string)"
    unmoved = f"{highest} <=> {_value(start)}" if start else "false"
    ((value, is_unmoved),) = engine.collect(rows.selectExpr(as_text, unmoved))
    hashed = {
        each.name.lower(): _family(each.dataType) for each in rows.schema if not audit.is_ours(each.name)
    }
    end: Position = {
        "watermark": column,
        "type": kind,
        "family": _family(field.dataType),
        "value": value,
        "hashed": hashed,
    }
    if is_unmoved:
        end |= {"type": start["type"], "family": start["family"], "value": start["value"]}
    at_edge = rows.where(f"{name} IS NULL OR {name} = {_value(end)}")
    counted = (
        at_edge.selectExpr(f"{name} IS NULL AS is_null", f"{_hash(rows, hashed)} AS hash")
        .groupBy("is_null", "hash")
        .count()
    )
    found = engine.collect(counted.limit(MAX_EDGE_ROWS + 1))
    if len(found) > MAX_EDGE_ROWS:
        message = f"over {MAX_EDGE_ROWS:,} rows have the last value of the watermark {field.name!r}, or NULL"
        raise PipetreeError(Code.OVER_LIMIT, f"{message}; choose a finer column")

    def counts(is_null: bool, earlier: Mapping[str, int]) -> dict[str, int]:
        now = Counter({row.hash: row["count"] for row in found if row.is_null == is_null})
        # Rows that the source has dropped since were still taken.
        return dict(now | Counter(earlier) if start.get("hashed") == hashed else now)

    end["edge"] = counts(False, start["edge"] if is_unmoved else {})
    end["nulls"] = counts(True, start.get("nulls", {}))
    return end


def changed_column(rows: DataFrame, position: Position) -> str | None:
    """One that is gone or retyped, so that the position's hashes no longer find their rows."""
    families = {field.name.lower(): _family(field.dataType) for field in rows.schema}
    # A column that held only NULLs had no type, and may have any since.
    changed = (
        name
        for name, family in position["hashed"].items()
        if name not in families or family not in (families[name], "void")
    )
    return next(changed, None)


def has_edge_row(engine: Engine, rows: DataFrame, position: Position) -> bool:
    """Whether one of the rows that the position counts is there, with the very values that it had."""
    if changed_column(rows, position):
        return False
    name = quote(_field(rows, position["watermark"]).name)
    edge = _counted(rows.where(f"{name} <=> {_value(position)}"), name, position)
    return bool(engine.collect(edge.where("_pipetree_limit > 0").selectExpr("1").limit(1)))


def up_to(rows: DataFrame, end: Position) -> DataFrame:
    name = quote(_field(rows, end["watermark"]).name)
    return rows.where(f"{name} IS NULL OR {name} <= {_value(end)}")


def between(rows: DataFrame, start: Position, end: Position) -> DataFrame:
    name, columns = quote(_field(rows, end["watermark"]).name), list(map(quote, rows.columns))
    rows = up_to(rows, end)
    if start and start["value"] is not None:
        rows = rows.where(f"{name} IS NULL OR {name} >= {_value(start)}")
    is_edge = " OR ".join(
        [f"{name} IS NULL", *(f"{name} <=> {_value(each)}" for each in (start, end) if each)]
    )
    edge = rows.where(is_edge)
    # A retry may find more rows at the end than the batch had.
    edge = (
        _counted(edge, name, end)
        .where("_pipetree_limit IS NULL OR _pipetree_nth <= _pipetree_limit")
        .selectExpr(*columns)
    )
    if start:
        edge = (
            _counted(edge, name, start)
            .where("_pipetree_limit IS NULL OR _pipetree_nth > _pipetree_limit")
            .selectExpr(*columns)
        )
    return rows.where(f"NOT ({is_edge})").union(edge)


def _counted(rows: DataFrame, name: str, position: Position) -> DataFrame:
    """Numbers equal rows, beside how many of them `position` has; that is NULL for rows that aren't at its edge."""
    counts = position["edge"] | position["nulls"]
    digest = _hash(rows, position["hashed"])
    hashed = rows.selectExpr("*", f"{digest} AS _pipetree_hash")
    # In pieces, since one literal would be parsed by one task.
    pairs = [f"{key}:{count}" for key, count in counts.items()] or ["none:0"]
    pieces = functions.array(
        *(functions.lit(",".join(pairs[at : at + 20_000])) for at in range(0, len(pairs), 20_000))
    )
    known = (
        rows.sparkSession.range(1)
        .select(functions.explode(pieces).alias("piece"))
        .selectExpr("explode(split(piece, ',')) AS pair")
        .selectExpr(
            "split_part(pair, ':', 1) AS _pipetree_hash",
            "CAST(split_part(pair, ':', 2) AS bigint) AS _pipetree_count",
        )
    )
    return hashed.join(known, "_pipetree_hash", "left").selectExpr(
        "*",
        "row_number() OVER (PARTITION BY _pipetree_hash ORDER BY _pipetree_hash) AS _pipetree_nth",
        f"IF({name} IS NULL OR {name} <=> {_value(position)}, coalesce(_pipetree_count, 0), NULL) AS _pipetree_limit",
    )


def _hash(rows: DataFrame, hashed: Mapping[str, str]) -> str:
    """The same on every engine and in every time zone, and when an int column becomes a bigint."""
    fields, parts = {field.name.lower(): field for field in rows.schema}, []
    for name in sorted(hashed):
        text = _as_text(quote(fields[name].name), fields[name].dataType)
        parts.append(f"coalesce(md5(CAST({text} AS string)), '-')")
    return f"left(md5(concat({', '.join(parts)})), 20)"


def _as_text(value: str, kind: DataType) -> str:
    if isinstance(kind, TimestampType):
        return f"unix_micros({value})"
    if isinstance(kind, NumericType):
        # Engines print floats differently, but decimals alike.
        is_float = isinstance(kind, DoubleType | FloatType)
        # Without ANSI mode, CAST writes a small decimal with an exponent.
        exact = f"try_cast({f'try_cast({value} AS decimal(38, 10))' if is_float else value} AS string)"
        trimmed = (
            f"IF(contains({exact}, '.'), trim(TRAILING '.' FROM trim(TRAILING '0' FROM {exact})), {exact})"
        )
        return f"IF({value} IS NULL, NULL, coalesce({trimmed}, CAST(xxhash64({value}) AS string)))"
    return (
        f"IF({value} IS NULL, NULL, xxhash64({comparable(value, kind)}))"
        if _family(kind) == "other"
        else value
    )


def _family(kind: DataType) -> str:
    if isinstance(kind, NumericType):
        return "number"
    return (
        kind.simpleString()
        if kind.simpleString() in ("string", "boolean", "date", "timestamp", "timestamp_ntz", "void")
        else "other"
    )


def _field(rows: DataFrame, column: str) -> StructField:
    for field in rows.schema:
        if field.name.lower() == column:
            if not isinstance(
                field.dataType, NumericType | StringType | DateType | TimestampType | TimestampNTZType
            ):
                message = (
                    f"the watermark {field.name!r} is a {field.dataType.simpleString()}; "
                    f"it must be a number, time or text"
                )
                raise PipetreeError(Code.UNUSABLE_COLUMN, message)
            return field
    hint = did_you_mean(column, rows.columns, or_list=True)
    raise PipetreeError(
        Code.MISSING_COLUMN, f"the source has no column {column!r}, which `watermark` names.{hint}"
    )


def _value(position: Position) -> str:
    value, kind = position["value"], position["type"]
    if value is None:
        return "NULL"
    return f"timestamp_micros({int(value)}L)" if kind == "timestamp" else f"CAST({literal(value)} AS {kind})"
