"""The settings that give a table's rows their meaning, kept with the table so that a change is noticed.

They live in the metadata of `_execution_id`, since a schema changes in the same commit as the rows. A
table that another tool wrote is examined once, and then gets them as a property.
"""

import json
from typing import Any

from pyspark.sql.types import StructType

from pipetree.config.tables import Table
from pipetree.delta.names import folded
from pipetree.delta.target import Target
from pipetree.engines.sql import quote
from pipetree.errors import Code, PipetreeError
from pipetree.merge import audit
from pipetree.merge.strategies import strategy_of

KEY = "pipetree.layout"
FORMAT = 1
_REBUILD = "Change it back, or rebuild the table with --init"


def settings_of(table: Table) -> str:
    strategy = strategy_of(table)
    settings = {
        "format": FORMAT,
        "strategy": table.strategy,
        "business_key": sorted(map(folded, table.business_key)) if table.is_scd else [],
        "any_order": table.merge.any_order,
        "sequence_by": list(map(folded, strategy.dated_by(table))),
        "surrogate_key": table.surrogate_key and folded(table.surrogate_key),
        "partition_by": [] if strategy.starts_afresh else list(map(folded, table.partition_by)),
    }
    return json.dumps(settings)


def are_in(stored: StructType, table: Table) -> bool:
    return bool(json.loads(_recorded_in(stored) or "{}") == json.loads(settings_of(table)))


def _recorded_in(stored: StructType | None) -> str | None:
    """Sail stores a column's metadata one level down, and rewrites a text that is JSON as an object."""
    metadata = stored["_execution_id"].metadata if stored and "_execution_id" in stored.names else {}
    nested = metadata.get("SPARK::metadata::json") or {}
    found = metadata.get(KEY) or (json.loads(nested) if isinstance(nested, str) else nested).get(KEY)
    return json.dumps(found) if isinstance(found, dict) else found


def check_settings(target: Target, stored: StructType) -> bool:
    """Refuses a table that was written under other settings. False if it has yet to record its own."""
    wanted = json.loads(settings_of(target.table))
    recorded = _recorded_in(stored) or _recorded_in(target.detail.schema) or target.detail.properties.get(KEY)
    found = json.loads(recorded) if recorded else _examine(target, stored)
    if found.get("format", FORMAT) != FORMAT:
        raise PipetreeError(Code.LAYOUT_CHANGED, "a newer pipetree wrote this table; upgrade this one")
    for key in [key for key in found if found[key] != wanted[key]][:1]:
        was, now = (json.dumps(each[key], ensure_ascii=False) for each in (found, wanted))
        message = f"the table was written with `{key}: {was}`, but the pipeline file now has {now}"
        raise PipetreeError(Code.LAYOUT_CHANGED, f"{message}. {_REBUILD}")
    return bool(recorded)


def _examine(target: Target, stored: StructType) -> dict[str, Any]:
    """The settings that the table's columns betray."""
    table, names = target.table, {name.lower() for name in stored.names}
    strategy = strategy_of(table)
    if "_is_current" in names and "_execution_id" in names and not strategy.keeps_versions:
        return {"strategy": "scd2"}
    if strategy.starts_afresh:
        return {}
    needed = [*audit.COMMON, *(audit.HISTORY if strategy.keeps_versions else ())]
    needed += filter(None, [table.surrogate_key, *(table.business_key if table.is_scd else ())])
    for name in needed:
        if folded(name) not in names:
            message = (
                f"the stored table has no column {name!r}, so it was not written with this strategy and key"
            )
            raise PipetreeError(Code.LAYOUT_CHANGED, f"{message}. {_REBUILD}")
    if table.is_scd:
        key = ", ".join(quote(folded(name)) for name in table.business_key)
        rows = target.relation + (" WHERE _is_current" if strategy.keeps_versions else "")
        if target.query(f"SELECT 1 FROM {rows} GROUP BY {key} HAVING count(*) > 1 LIMIT 1"):
            message = f"the stored table holds several rows for one value of `business_key` ({key})"
            raise PipetreeError(Code.LAYOUT_CHANGED, f"{message}. {_REBUILD}")
    return {"any_order": False, "partition_by": list(map(folded, target.detail.partition_by))}
