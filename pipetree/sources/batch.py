"""A table's batch, from its logic or its source."""

from pyspark.sql import DataFrame

from pipetree.adapters.engine import Engine
from pipetree.config.pipeline import Pipeline
from pipetree.config.tables import Table
from pipetree.sources.files import read_files
from pipetree.sources.logic import run_logic


def read_batch(engine: Engine, pipeline: Pipeline, table: Table) -> DataFrame:
    if table.source is None:
        return run_logic(engine, pipeline.logic[table.fqn])
    system = pipeline.systems[table.source.system]
    return read_files(engine.spark, system.type, pipeline.locate(system.path))
