"""Chooses the session, and where its tables live."""

from pyspark.sql import SparkSession

from pipetree.adapters.engine import Engine
from pipetree.adapters.spark.classic import ClassicEngine
from pipetree.adapters.spark.launch import launch
from pipetree.config.pipeline import Pipeline


def connect(pipeline: Pipeline, given: SparkSession | None) -> Engine:
    session = given or SparkSession.getActiveSession()
    if session is None:
        session, stop = launch(pipeline)
        return ClassicEngine(session, pipeline.warehouse, stop)
    return ClassicEngine(session, _warehouse_of(session, pipeline))


def _warehouse_of(session: SparkSession, pipeline: Pipeline) -> str | None:
    """None where the session has a catalog that remembers tables by itself."""
    in_memory = session.conf.get("spark.sql.catalogImplementation", None) in (None, "in-memory")
    if not in_memory or session.catalog.currentCatalog() != "spark_catalog":
        return None
    return pipeline.warehouse if pipeline.engine.warehouse else session.conf.get("spark.sql.warehouse.dir")
