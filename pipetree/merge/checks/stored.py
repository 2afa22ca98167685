"""A table's checks, run on what it holds."""

from pipetree.config.tables import Merge
from pipetree.delta.target import Target
from pipetree.engines.sql import all_of
from pipetree.merge.checks.findings import Finding, findings_in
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
    return findings_in(target.engine, table, stored.where(all_of(live)), target.other)
