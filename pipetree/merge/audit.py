"""The columns that pipetree keeps after a table's own."""

from dataclasses import dataclass

from pyspark.sql.types import BooleanType, DataType, LongType, StringType

from pipetree.config.tables import Table
from pipetree.engines.sql import bigint, literal

COMMON: dict[str, DataType] = {
    "_inserted_at": LongType(),
    "_updated_at": LongType(),
    "_is_deleted": BooleanType(),
    "_execution_id": LongType(),
    "_source_system": StringType(),
}
STAMPS = ("_inserted_at", "_updated_at", "_execution_id")
"""Those that say which run wrote a row, and nothing of the row."""
HISTORY: dict[str, DataType] = {
    "_valid_from": LongType(),
    "_valid_to": LongType(),
    "_is_current": BooleanType(),
}
DELETED_AT = "_pipetree_deleted_at"
"""On a deleted scd2 version, the sequence of its delete."""
EVENTS = "_pipetree_events"
"""On a version of an `any_order` scd2 table, the events that form it."""


@dataclass(frozen=True)
class Stamp:
    execution_id: int
    time: int


def is_ours(name: str) -> bool:
    return name.lower() in (*COMMON, *HISTORY, DELETED_AT, EVENTS)


def fresh(table: Table, stamp: Stamp, now: str | None = None) -> dict[str, str]:
    """The audit columns of a new row, as SQL. Those left out are NULL."""
    now = now or bigint(stamp.time)
    return {
        "_inserted_at": now,
        "_updated_at": now,
        "_is_deleted": "false",
        "_execution_id": bigint(stamp.execution_id),
        "_source_system": literal(table.source.system if table.source else None),
        "_is_current": "true",
        **({} if table.merge.any_order else {"_valid_from": now}),
    }


def restamped(table: Table, stamp: Stamp, condition: str, now: str | None = None) -> dict[str, str]:
    """The audit columns that change on the stored row `s`, where `condition` holds."""
    new = fresh(table, stamp, now)
    names = ("_updated_at", "_execution_id", "_source_system")
    return {name: f"IF({condition}, {new[name]}, s.{name})" for name in names}
