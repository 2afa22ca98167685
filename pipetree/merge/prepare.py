"""From a batch as it was read to the rows that are written: computed once, counted in one aggregate."""

from contextlib import ExitStack
from dataclasses import dataclass

from pyspark.errors import PySparkException
from pyspark.sql import DataFrame, functions
from pyspark.sql.types import ArrayType, BooleanType, MapType, StructType

from pipetree.delta.names import folded
from pipetree.engines.base import Engine
from pipetree.engines.sql import all_of, any_of, ddl, literal, packed, quote, rank
from pipetree.errors import Code, PipetreeError
from pipetree.merge import audit
from pipetree.merge.checks.findings import counters, findings
from pipetree.merge.checks.marks import Reader, positional, with_failures
from pipetree.merge.checks.whole import with_whole_table
from pipetree.merge.member import is_member
from pipetree.merge.schema.shape import Column, Shape, by_name, listed, refs, values
from pipetree.merge.schema.types import convert, fits, wider

_NESTED = (ArrayType, MapType, StructType)
_OUTCOMES = {"warn": "", "drop": "; dropped", "quarantine": "; quarantined"}


@dataclass(frozen=True)
class Batch:
    rows: DataFrame
    """The given columns by their refs; `deleted`; and `fate`, which is 'kept' for the rows to write."""
    kept: int
    deletes: int
    is_empty: bool
    quarantined: int
    notes: list[str]
    figures: dict[str, int]


def marked(batch: DataFrame, shape: Shape, read: Reader) -> DataFrame:
    """The batch in the table's types, with what each row is. Resolved, but not yet computed."""
    table, schema = shape.table, batch.schema
    rows = positional(batch, table)
    at = {folded(name): f"r{index}" for index, name in enumerate(schema.names)}
    flags = {folded(field.name) for field in schema if isinstance(field.dataType, BooleanType)}
    inactive = any_of(
        f"{at[name]} <=> {value}"
        for name, value in (("_is_deleted", "true"), ("_is_current", "false"))
        if name in flags
    )
    selected, unfit = [f"{inactive} AND NOT deleted AS inactive"], []
    for column in shape.given:
        assert column.given is not None
        # The first cast only gives nested fields their storable names.
        value = f"CAST({at[column.name.lower()]} AS {ddl(column.given)})"
        selected.append(
            f"{shape.as_stored(convert(value, column.given, column.kind), column)} AS {column.ref}"
        )
        holds_all = (both := wider(column.kind, column.given)) is not None and ddl(both) == ddl(column.kind)
        if not (holds_all or table.is_quarantine):
            condition = _checked(rows, column, fits(value, column.given, column.kind))
            unfit.append(f"IF({condition}, NULL, {literal(column.name)})")
    rows = rows.selectExpr("*", *selected, f"coalesce({', '.join([*unfit, literal(None)])}) AS unfit")
    rows = rows.selectExpr("*", f"{_fate(shape)} AS fate")
    kept = ["deleted", "inactive", "unfit", "fate", *refs("", shape.given)]
    if not table.checks:
        return rows.select(*kept)
    rows = with_failures(rows, schema, table, "fate = 'kept' AND NOT deleted", read)
    left_out = any_of(
        f"failed_{n} IS NOT NULL" for n, check in enumerate(table.checks) if check.leaves_rows_out
    )
    rows = rows.withColumn("fate", functions.expr(f"IF({left_out}, 'rejected', fate)"))
    return rows.selectExpr(*kept, *counters(table), f"{_quarantined(shape, schema)} AS quarantined")


def prepare(
    engine: Engine, rows: DataFrame, shape: Shape, resources: ExitStack, others: DataFrame | None = None
) -> Batch:
    """`others` are the stored rows that stay, where the batch replaces a part of the table."""
    table = shape.table
    rows = engine.pin(_deduplicated(rows, shape), table.fqn, len(shape.given), resources)
    unordered = any_of(f"{ref} IS NULL" for ref in refs("", shape.sequence if table.merge.any_order else ()))
    aggregates = {
        "kept": "count_if(fate = 'kept')",
        "deletes": "count_if(fate = 'kept' AND deleted)",
        "keyless": "count_if(fate = 'keyless')",
        "duplicates": "count_if(fate = 'duplicate')",
        "rejected": "count_if(fate = 'rejected')",
        "quarantined": "count(quarantined)" if table.checks else "0",
        "inactive": "count_if(inactive AND fate IN ('kept', 'duplicate'))",
        "unordered": f"count_if({unordered} AND fate IN ('kept', 'duplicate'))",
        "unfit": "min(IF(fate IN ('ignored', 'rejected'), NULL, unfit))",
        "slices": _slices(shape),
        **counters(table),
    }
    (found,) = engine.collect(rows.selectExpr(*(f"{sql} AS {name}" for name, sql in aggregates.items())))
    results = findings(engine, table, rows, found.asDict())
    if others is not None:
        results = with_whole_table(engine, shape, results, rows, others)
    broken = [each for each in results if each.breach]
    if failed := [str(each) for each in broken if each.check.on_fail == "fail"]:
        raise PipetreeError(Code.CHECK_FAILED, "; ".join(failed))
    if found.unfit is not None:
        raise _unfit(shape.named([found.unfit])[0])
    if found.unordered:
        names = ", ".join(repr(column.name) for column in shape.sequence)
        message = f"{found.unordered} row(s) have a NULL in {names}, so `any_order` cannot place them"
        raise PipetreeError(Code.NULL_SEQUENCE, f"{message}. Filter them out, or give them a sequence")
    counts = {
        "NULL-key row(s) dropped": found.keyless,
        "duplicate row(s) dropped": found.duplicates,
        "deleted or historical input row(s) loaded as active": found.inactive,
    }
    notes = [f"{count} {what}" for what, count in counts.items() if count]
    notes += [f"{each}{_OUTCOMES[each.check.on_fail]}" for each in broken]
    figures = {"null_keys_dropped": found.keyless, "duplicates_dropped": found.duplicates}
    figures |= {"slices": found.slices} if table.sliced_by else {}
    return Batch(
        rows, found.kept, found.deletes, not found.kept + found.rejected, found.quarantined, notes, figures
    )


def _slices(shape: Shape) -> str:
    columns = refs("", shape.named(shape.table.sliced_by))
    if len(columns) != 1:
        return f"count(DISTINCT CASE WHEN fate = 'kept' THEN {packed(columns)} END)" if columns else "0"
    return f"count(DISTINCT CASE WHEN fate = 'kept' THEN {columns[0]} END) + least(count_if({columns[0]} IS NULL), 1)"


def _quarantined(shape: Shape, schema: StructType) -> str:
    """The row as it was read, with the names of the checks that it broke; NULL for most rows."""
    names = [
        f"IF(failed_{index} IS NULL, NULL, {literal(check.name)})"
        for index, check in enumerate(shape.table.checks)
        if check.on_fail == "quarantine"
    ]
    if not names:
        return literal(None)
    own = [
        f"r{index} AS {quote(name)}"
        for index, name in enumerate(schema.names)
        if not audit.is_ours(name) and name.lower() != "_check"
    ]
    broken = f"concat_ws('; ', {', '.join(names)})"
    return f"CASE WHEN {broken} <> '' THEN struct({', '.join(own)}, {broken} AS _check) END"


def _checked(rows: DataFrame, column: Column, condition: str) -> str:
    assert column.given is not None
    if isinstance(column.given, _NESTED) != isinstance(column.kind, _NESTED):
        raise _unfit(column)
    try:
        rows.selectExpr(condition).schema  # noqa: B018 (Spark Connect resolves nothing until it is asked)
    except PySparkException as error:
        raise _unfit(column) from error
    return condition


def _unfit(column: Column) -> PipetreeError:
    message = f"a value of {column.name!r} does not fit the table's {column.kind.simpleString()}"
    return PipetreeError(
        Code.SCHEMA_DRIFT,
        f"{message}. Mend it, use `schema_policy: evolve` if you do not, or rebuild with --init",
    )


def _fate(shape: Shape) -> str:
    table, nulls = shape.table, [f"{ref} IS NULL" for ref in refs("", shape.key)]
    if table.unknown_member:
        keyless = any_of([*nulls, is_member(shape, "")])
    else:
        keyless = all_of(nulls) if table.is_scd else "false"
    ignored = "deleted" if table.merge.delete_mode == "ignore" else "false"
    return f"CASE WHEN {keyless} THEN 'keyless' WHEN {ignored} THEN 'ignored' ELSE 'kept' END"


def _deduplicated(rows: DataFrame, shape: Shape) -> DataFrame:
    if not shape.table.is_scd:
        return rows
    group = shape.key + (shape.sequence if shape.table.merge.any_order else [])
    others = by_name(column for column in shape.given if column not in shape.key + shape.sequence)
    order = [
        "fate = 'kept'",
        *refs("", shape.sequence),
        "deleted",
        *([packed(values("", others))] if others else []),
    ]
    place = rank(listed("", group), order)
    return rows.withColumn("fate", functions.expr(f"IF(fate = 'kept' AND {place} > 1, 'duplicate', fate)"))
