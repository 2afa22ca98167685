"""Chooses the session, and where its tables live."""

import logging

from pyspark.sql import SparkSession

from pipetree.config.pipeline import RUN_LOG, Pipeline, without_file_scheme
from pipetree.config.secrets import reveal, reveal_all
from pipetree.engines.base import Engine
from pipetree.engines.classic import ClassicEngine
from pipetree.engines.connect import ConnectEngine, open_session
from pipetree.engines.jvm.launch import launch
from pipetree.engines.sail import SailEngine
from pipetree.engines.sail_launch import launch_sail
from pipetree.platforms import Platform, on_platform

log = logging.getLogger(__name__)


def connect(pipeline: Pipeline, given: SparkSession | None, platform: Platform) -> Engine:
    declared = [*pipeline.tables, *pipeline.quarantines(), RUN_LOG]
    session = given or SparkSession.getActiveSession()
    if is_managed := on_platform():
        session = session or SparkSession.builder.getOrCreate()
    if session is not None:
        if _is_sail(session):
            return SailEngine(session, pipeline.warehouse, declared)
        engine = ConnectEngine if hasattr(type(session), "_active_session") else ClassicEngine
        return engine(session, None if is_managed else _warehouse_of(session, pipeline), declared)
    if pipeline.engine.type == "sail":
        session, stop = launch_sail(reveal_all(pipeline.engine.conf, platform), pipeline.import_folders)
        return SailEngine(session, pipeline.warehouse, declared, stop)
    if pipeline.engine.remote:
        url = reveal(pipeline.engine.remote, platform)
        session, stop = open_session(url, reveal_all(pipeline.engine.conf, platform))
        return ConnectEngine(session, _warehouse_of(session, pipeline), declared, stop)
    session, stop = launch(pipeline, platform)
    started = ClassicEngine(session, pipeline.warehouse if _forgets_tables(session) else None, declared, stop)
    started.is_cold = True
    return started


def _is_sail(session: SparkSession) -> bool:
    """Spark follows its version with a revision, and Sail does not."""
    return (
        hasattr(type(session), "_active_session")
        and session.sql("SELECT version()").collect()[0][0].count(" ") == 0
    )


def _warehouse_of(session: SparkSession, pipeline: Pipeline) -> str | None:
    if not _forgets_tables(session):
        if pipeline.engine.warehouse:
            log.warning("this session has a catalog of its own, so the warehouse is not used")
        return None
    return pipeline.warehouse if pipeline.engine.warehouse else own_warehouse(session)


def _forgets_tables(session: SparkSession) -> bool:
    in_memory = session.conf.get("spark.sql.catalogImplementation", None) in (None, "in-memory")
    return in_memory and session.catalog.currentCatalog() == "spark_catalog"


def own_warehouse(session: SparkSession) -> str:
    return without_file_scheme(session.conf.get("spark.sql.warehouse.dir", None) or "spark-warehouse").rstrip(
        "/"
    )
