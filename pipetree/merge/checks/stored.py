"""A table's checks, run on what it holds."""

from pipetree.config.tables import Merge
from pipetree.delta.target import Target
from pipetree.engines.sql import all_of
from pipetree.merge.checks.findings import Finding, counters, findings
from pipetree.merge.checks.marks import positional, with_failures
from pipetree.merge.member import is_stored_member
from pipetree.merge.schema.drift import shape_of


def check_stored(target: Target) -> list[Finding]:
    """On the current, undeleted rows, without the unknown member."""
    table, stored = target.table.model_copy(update={"merge": Merge()}), target.stored()
    live = [
        sql
        for name, sql in (("_is_deleted", "NOT _is_deleted"), ("_is_current", "_is_current"))
        if name in stored.columns
    ]
    if table.unknown_member:
        shape = shape_of(table.model_copy(update={"surrogate_key": None}), stored.schema, None)
        live.append(f"NOT {is_stored_member(shape)}")
    rows = with_failures(
        positional(stored.where(all_of(live)), table), stored.schema, table, "true", target.other
    )
    (counts,) = target.engine.collect(
        rows.selectExpr(*(f"{sql} AS {name}" for name, sql in counters(table).items()))
    )
    return findings(target.engine, table, rows, counts.asDict())
