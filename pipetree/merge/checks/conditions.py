"""Users' SQL conditions over a batch: `delete_when` and `expect`."""

from pyspark.errors import PySparkException
from pyspark.sql import DataFrame, functions
from pyspark.sql.types import BooleanType

from pipetree.adapters.messages import error_message
from pipetree.delta.names import storable_name
from pipetree.delta.target import Target
from pipetree.engines.sql import null, quote
from pipetree.errors import Code, PipetreeError


def with_condition(batch: DataFrame, name: str, condition: str, key: str) -> DataFrame:
    """Adds the column `name`. The condition may name a column as the batch has it, or as it is stored."""
    aliases = {storable_name(each): quote(each) for each in batch.columns if storable_name(each) != each}
    try:
        rows = batch.selectExpr("*", *(f"{given} AS {quote(alias)}" for alias, given in aliases.items()))
        rows = rows.select("*", functions.expr(condition).alias(name))
        if not isinstance(rows.schema[name].dataType, BooleanType):
            raise PipetreeError(
                Code.UNUSABLE_COLUMN, f"`{key}` must be true or false, and {condition!r} is not"
            )
        return rows.drop(*aliases) if aliases else rows
    except PySparkException as error:
        raise PipetreeError(Code.UNUSABLE_COLUMN, f"`{key}`: {error_message(error)}") from error


def doubts_of_conditions(target: Target, batch: DataFrame) -> list[str]:
    """On a frame of the batch's types alone, so that none is raised about how the batch was made."""
    table = target.table
    conditions = list(filter(None, [table.merge.delete_when, *(check.expect for check in table.checks)]))
    if not (conditions and target.engine.has_doubts):
        return []
    rows = target.engine.spark.range(1).selectExpr(
        *(f"{null(each.dataType)} AS {quote(each.name)}" for each in batch.schema)
    )
    for index, condition in enumerate(conditions):
        rows = with_condition(rows, f"_pipetree_{index}", condition, "expect")
    return target.engine.doubts(rows)
