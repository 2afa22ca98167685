"""The columns that pipetree keeps after a table's own."""

from dataclasses import dataclass

from pipetree.config.tables import Table
from pipetree.merge.sql import bigint, literal

COMMON = ("_inserted_at", "_updated_at", "_is_deleted", "_execution_id", "_source_system")
HISTORY = ("_valid_from", "_valid_to", "_is_current")


@dataclass(frozen=True)
class Stamp:
    execution_id: int
    time: int


def is_ours(name: str) -> bool:
    return name.lower() in COMMON + HISTORY


def fresh(table: Table, stamp: Stamp) -> dict[str, str]:
    """The audit columns of a new row, as SQL."""
    now = bigint(stamp.time)
    values = [
        now,
        now,
        "false",
        bigint(stamp.execution_id),
        literal(table.source.system if table.source else None),
    ]
    columns = dict(zip(COMMON, values, strict=True))
    if table.strategy == "scd2":
        columns |= dict(zip(HISTORY, [now, "CAST(NULL AS bigint)", "true"], strict=True))
    return columns
