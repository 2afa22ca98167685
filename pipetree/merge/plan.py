"""All that can be settled about a write from schemas alone. A refusal here has written nothing."""

from dataclasses import dataclass

from pyspark.sql import DataFrame
from pyspark.sql.types import StructType

from pipetree.errors import Code, PipetreeError
from pipetree.merge import surrogate
from pipetree.merge.checks import Reader
from pipetree.merge.drift import shape_of
from pipetree.merge.layout import check_layout
from pipetree.merge.member import member_key
from pipetree.merge.prepare import marked
from pipetree.merge.shape import Shape
from pipetree.merge.target import Target


@dataclass(frozen=True)
class Plan:
    shape: Shape
    rows: DataFrame
    stored: StructType | None
    afresh: bool
    """The batch becomes the table."""
    identity: bool
    layout_is_recorded: bool

    @property
    def keeps_schema(self) -> bool:
        """Replacing the schema would strip an identity column, so even --init only adds to it."""
        return self.identity or not self.afresh


def plan_write(target: Target, batch: DataFrame, *, init: bool, read: Reader | None = None) -> Plan:
    table, stored = target.table, target.schema()
    recorded = stored is None or init or check_layout(target, stored)
    afresh = stored is None or init or table.strategy == "replace"
    identity = bool(table.surrogate_key) and surrogate.is_identity(target)
    if stored is not None and identity and ("_is_current" in stored.names) != (table.strategy == "scd2"):
        message = "a table with an identity column cannot change its strategy; load it under a new name"
        raise PipetreeError(Code.LAYOUT_CHANGED, message)
    if afresh:
        table = table.model_copy(update={"schema_policy": "evolve"})
    shape = shape_of(table, batch.schema, stored if identity or not afresh else None)
    if identity:
        surrogate.check_identity(shape)
    if table.unknown_member:
        member_key(shape)
    return Plan(
        shape,
        marked(batch, shape, read or target.other),
        stored,
        afresh,
        identity,
        recorded and not (init and identity),
    )
