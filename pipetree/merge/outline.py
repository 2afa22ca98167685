"""All that can be settled about a write from schemas alone. A refusal here has written nothing."""

from dataclasses import dataclass

from pyspark.sql import DataFrame
from pyspark.sql.types import StructType

from pipetree.delta.target import Target
from pipetree.errors import Code, PipetreeError
from pipetree.merge import surrogate
from pipetree.merge.checks.marks import Reader
from pipetree.merge.member import member_key
from pipetree.merge.prepare import marked
from pipetree.merge.schema.drift import shape_of
from pipetree.merge.schema.held import Held
from pipetree.merge.schema.renames import with_new_names
from pipetree.merge.schema.settings import check_settings
from pipetree.merge.schema.shape import Shape
from pipetree.merge.strategies import strategy_of


@dataclass(frozen=True)
class Outline:
    shape: Shape
    rows: DataFrame
    stored: StructType | None
    afresh: bool
    """The batch becomes the table."""
    identity: bool
    settings_are_recorded: bool

    @property
    def keeps_schema(self) -> bool:
        """Replacing the schema would strip an identity column, so even --init only adds to it."""
        return self.identity or not self.afresh


def outline_write(
    target: Target, batch: DataFrame, *, init: bool, read: Reader | None = None, in_part: bool = False
) -> Outline:
    """With `in_part`, the batch of a `replace` takes the place of only some rows."""
    table, stored, strategy = target.table, target.schema(), strategy_of(target.table)
    batch = with_new_names(table, batch)
    recorded = stored is None or init or check_settings(target, stored)
    afresh = stored is None or init or (strategy.starts_afresh and not in_part)
    identity = bool(table.surrogate_key) and surrogate.is_identity(target)
    if stored is not None and identity and ("_is_current" in stored.names) != strategy.keeps_versions:
        message = "a table with an identity column cannot change its strategy; load it under a new name"
        raise PipetreeError(Code.LAYOUT_CHANGED, message)
    if afresh:
        table = table.model_copy(update={"schema_policy": "evolve"})
    otherwise = Held(target, stored).common_type if stored and not table.is_quarantine else None
    shape = shape_of(table, batch.schema, stored if identity or not afresh else None, otherwise)
    if identity:
        surrogate.check_identity(shape)
    if table.unknown_member:
        member_key(shape)
    return Outline(
        shape,
        marked(target.engine.in_session_zone(batch), shape, read or target.other),
        stored,
        afresh,
        identity,
        recorded and not (init and identity),
    )
