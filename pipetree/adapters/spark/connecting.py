"""Chooses the session, and where its tables live."""

from pyspark.sql import SparkSession

from pipetree.adapters.engine import Engine
from pipetree.adapters.spark.classic import ClassicEngine
from pipetree.adapters.spark.launch import launch
from pipetree.config.pipeline import Pipeline, without_file_scheme
from pipetree.platforms import Platform


def connect(pipeline: Pipeline, given: SparkSession | None, platform: Platform) -> Engine:
    session = given or SparkSession.getActiveSession()
    if session is None:
        session, stop = launch(pipeline, platform)
        return ClassicEngine(session, pipeline.warehouse, stop)
    return ClassicEngine(session, _warehouse_of(session, pipeline))


def _warehouse_of(session: SparkSession, pipeline: Pipeline) -> str | None:
    """None where the session has a catalog that remembers tables by itself."""
    in_memory = session.conf.get("spark.sql.catalogImplementation", None) in (None, "in-memory")
    if not in_memory or session.catalog.currentCatalog() != "spark_catalog":
        return None
    return pipeline.warehouse if pipeline.engine.warehouse else _own_warehouse(session)


def state_folder(pipeline: Pipeline, engine: Engine) -> str:
    if pipeline.engine.state:
        return pipeline.locate(pipeline.engine.state)
    return f"{engine.warehouse or _own_warehouse(engine.spark)}/_pipetree"


def _own_warehouse(session: SparkSession) -> str:
    return without_file_scheme(session.conf.get("spark.sql.warehouse.dir", None) or "spark-warehouse").rstrip(
        "/"
    )
