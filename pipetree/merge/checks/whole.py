"""`unique` and `row_count` for a batch that is only a part of its table."""

from pyspark.sql import DataFrame, functions

from pipetree.config.checks import Check
from pipetree.delta.names import folded
from pipetree.engines.base import Engine
from pipetree.engines.sql import any_of, null, quote, same
from pipetree.merge.checks.findings import Finding, findings_in
from pipetree.merge.member import is_stored_member
from pipetree.merge.schema.shape import Shape
from pipetree.merge.schema.types import convert


def with_whole_table(
    engine: Engine, shape: Shape, found: list[Finding], batch: DataFrame, others: DataFrame
) -> list[Finding]:
    """`found` is of the prepared `batch` alone. `others` are the stored rows that stay."""
    table = shape.table
    apart = set(map(folded, [table.window.column] if table.window else table.sliced_by))

    def needs_others(check: Check) -> bool:
        return bool(check.row_count or (check.unique and not apart <= set(map(folded, check.unique))))

    if not (checks := tuple(filter(needs_others, table.checks))):
        return found
    new = batch.where("checked").selectExpr(*(f"{each.ref} AS {quote(each.name)}" for each in shape.given))
    if table.unknown_member:
        others = others.where(f"NOT {is_stored_member(shape)}")
    old = others.selectExpr(
        *(
            convert(quote(each.name), each.stored, each.kind) if each.stored else null(each.kind)
            for each in shape.given
        )
    )
    if table.window and table.business_key:
        # A key that the batch has leaves its old place.
        keys, old = [quote(each.name) for each in shape.key], old.toDF(*new.columns)
        moved = same([f"o.{key}" for key in keys], [f"n.{key}" for key in keys])
        has_key = any_of(f"{key} IS NOT NULL" for key in keys)
        old = old.alias("o").join(new.where(has_key).alias("n"), functions.expr(moved), "left_anti")
    whole = iter(
        findings_in(engine, table.model_copy(update={"checks": checks}), new.union(old), lambda fqn: None)
    )
    return [next(whole) if needs_others(each.check) else each for each in found]
