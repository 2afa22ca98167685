"""A table's batch, from its logic or its source."""

from pyspark.sql import DataFrame, SparkSession

from pipetree.adapters.engine import Engine
from pipetree.config.pipeline import Pipeline
from pipetree.config.tables import Table
from pipetree.sources.files import read_files
from pipetree.sources.logic import run_logic


def read_batch(
    engine: Engine, pipeline: Pipeline, table: Table, spark: SparkSession | None = None
) -> DataFrame:
    """`spark` is what logic is given, if not the engine's session."""
    if table.source is None:
        return run_logic(engine, spark or engine.spark, pipeline.logic[table.fqn], pipeline.vars)
    system = pipeline.systems[table.source.system]
    return read_files(
        engine.spark, system.type, pipeline.locate(system.path.replace("{object}", table.source.object))
    )
