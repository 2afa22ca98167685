"""From a batch as it was read to the rows that are written: computed once, counted in one aggregate."""

from dataclasses import dataclass

from pyspark.errors import AnalysisException
from pyspark.sql import DataFrame, functions
from pyspark.sql.types import BooleanType

from pipetree.adapters.engine import Engine
from pipetree.errors import Code, PipetreeError
from pipetree.executor.messages import error_message
from pipetree.merge.member import is_member
from pipetree.merge.shape import Column, Shape, by_name, folded, listed, refs, values
from pipetree.merge.sql import all_of, any_of, ddl, literal, quote
from pipetree.merge.types import convert, fits, storable_name, wider


@dataclass(frozen=True)
class Batch:
    rows: DataFrame
    """The given columns by their refs; `deleted`; and `fate`, which is 'kept' for the rows to write."""
    kept: int
    deletes: int
    notes: list[str]
    figures: dict[str, int]

    @property
    def is_empty(self) -> bool:
        return not self.kept


def marked(batch: DataFrame, shape: Shape) -> DataFrame:
    """The batch in the table's types, with what each row is. Resolved, but not yet computed."""
    if condition := shape.table.merge.delete_when:
        deleted = _evaluated(batch, condition)
    else:
        deleted = batch.withColumn("_pipetree_deleted", functions.lit(False))
    at = {folded(name): f"r{index}" for index, name in enumerate(batch.columns)}
    rows = deleted.toDF(*(f"r{index}" for index in range(len(batch.columns))), "deleted")
    flags = {folded(field.name) for field in batch.schema if isinstance(field.dataType, BooleanType)}
    inactive = any_of(
        f"{at[name]} <=> {value}"
        for name, value in (("_is_deleted", "true"), ("_is_current", "false"))
        if name in flags
    )
    selected, unfit = ["deleted", f"{inactive} AND NOT deleted AS inactive"], []
    for column in shape.given:
        assert column.given is not None
        # The first cast only gives nested fields their storable names.
        value = f"CAST({at[column.name.lower()]} AS {ddl(column.given)})"
        selected.append(f"{convert(value, column.given, column.kind)} AS {column.ref}")
        if column.stored is not None and ddl(wider(column.kind, column.given) or column.given) != ddl(
            column.kind
        ):
            condition = _checked(rows, column, fits(value, column.given, column.kind))
            unfit.append(f"IF({condition}, NULL, {literal(column.name)})")
    return rows.selectExpr(*selected, f"coalesce({', '.join([*unfit, literal(None)])}) AS unfit")


def prepare(engine: Engine, rows: DataFrame, shape: Shape) -> Batch:
    table = shape.table
    rows = engine.pin(_deduplicated(rows.alias("b").selectExpr("*", f"{_fate(shape)} AS fate"), shape))
    unordered = any_of(f"{ref} IS NULL" for ref in refs("", shape.sequence if table.merge.any_order else ()))
    aggregates = {
        "kept": "count_if(fate = 'kept')",
        "deletes": "count_if(fate = 'kept' AND deleted)",
        "keyless": "count_if(fate = 'keyless')",
        "duplicates": "count_if(fate = 'duplicate')",
        "inactive": "count_if(inactive AND fate IN ('kept', 'duplicate'))",
        "unordered": f"count_if({unordered} AND fate IN ('kept', 'duplicate'))",
        "unfit": "min(IF(fate = 'ignored', NULL, unfit))",
    }
    (found,) = engine.collect(rows.selectExpr(*(f"{sql} AS {name}" for name, sql in aggregates.items())))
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
    figures = {"null_keys_dropped": found.keyless, "duplicates_dropped": found.duplicates}
    return Batch(rows, found.kept, found.deletes, notes, figures)


def _evaluated(batch: DataFrame, condition: str) -> DataFrame:
    """The condition may name a column as the batch has it, or as it is stored."""
    aliases = {storable_name(name): quote(name) for name in batch.columns if storable_name(name) != name}
    try:
        rows = (
            batch.withColumns({alias: functions.expr(name) for alias, name in aliases.items()})
            if aliases
            else batch
        )
        deleted = functions.expr(condition)
        if not isinstance(rows.select(deleted).schema[0].dataType, BooleanType):
            raise PipetreeError(
                Code.UNUSABLE_COLUMN, f"`delete_when` must be true or false, and {condition!r} is not"
            )
        return rows.withColumn("_pipetree_deleted", deleted.eqNullSafe(True)).drop(*aliases)
    except AnalysisException as error:
        raise PipetreeError(Code.UNUSABLE_COLUMN, f"`delete_when`: {error_message(error)}") from error


def _checked(rows: DataFrame, column: Column, condition: str) -> str:
    try:
        rows.selectExpr(condition).schema  # noqa: B018 (Spark Connect resolves nothing until it is asked)
    except AnalysisException as error:
        raise _unfit(column) from error
    return condition


def _unfit(column: Column) -> PipetreeError:
    message = f"a value of {column.name!r} does not fit the table's {column.kind.simpleString()}"
    return PipetreeError(
        Code.SCHEMA_DRIFT, f"{message}. Mend it, use `schema_policy: evolve`, or rebuild with --init"
    )


def _fate(shape: Shape) -> str:
    table, nulls = shape.table, [f"{ref} IS NULL" for ref in refs("b", shape.key)]
    if table.unknown_member:
        keyless = any_of([*nulls, is_member(shape, "b")])
    else:
        keyless = all_of(nulls) if table.is_scd else "false"
    ignored = "deleted" if table.merge.delete_mode == "ignore" else "false"
    return f"CASE WHEN {keyless} THEN 'keyless' WHEN {ignored} THEN 'ignored' ELSE 'kept' END"


def _deduplicated(rows: DataFrame, shape: Shape) -> DataFrame:
    if not shape.table.is_scd:
        return rows
    group = shape.key + (shape.sequence if shape.table.merge.any_order else [])
    others = by_name(column for column in shape.given if column not in shape.key + shape.sequence)
    order = ["fate = 'kept'", *refs("", shape.sequence), "deleted", *values("", others)]
    rank = f"row_number() OVER (PARTITION BY {listed('', group)} ORDER BY {descending(order)})"
    return rows.withColumn("fate", functions.expr(f"IF(fate = 'kept' AND {rank} > 1, 'duplicate', fate)"))


def descending(order: list[str]) -> str:
    return ", ".join(f"{each} DESC NULLS LAST" for each in order)
