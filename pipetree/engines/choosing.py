"""Chooses the session, and where its tables live."""

import logging
from collections.abc import Callable, Mapping
from contextlib import ExitStack

import pyspark
from pyspark.sql import SparkSession

from pipetree.config.pipeline import RUN_LOG, Pipeline, without_file_scheme
from pipetree.config.secrets import reveal, reveal_all
from pipetree.config.zones import is_same_zone, zone_from_environment
from pipetree.engines.base import Engine
from pipetree.engines.classic import ClassicEngine
from pipetree.engines.connect import ConnectEngine, open_session
from pipetree.engines.sail.engine import SailEngine
from pipetree.engines.sail.launch import launch_sail
from pipetree.engines.versions import check_session
from pipetree.engines.zones import zone_of, zone_setting
from pipetree.errors import Code, PipetreeError
from pipetree.platforms import Platform, on_platform

log = logging.getLogger(__name__)

Spared = Callable[[], Mapping[str, float]]
"""Asked only if a JVM is started, whose settings follow the size of the work."""


def connect(
    pipeline: Pipeline, given: SparkSession | None, platform: Platform, spared: Spared = dict
) -> Engine:
    declared = [*pipeline.tables, *pipeline.quarantines(), RUN_LOG]
    session = given or SparkSession.getActiveSession()
    if is_managed := on_platform():
        session = session or SparkSession.builder.getOrCreate()
    if session is not None:
        return _handed_in(session, pipeline, declared, is_managed)
    own = zone_setting(pipeline)
    if pipeline.engine.type == "sail":
        own = zone_from_environment() | own | reveal_all(pipeline.engine.conf, platform)
        session, stop = launch_sail(own, pipeline.import_folders)
        return SailEngine(session, pipeline.warehouse, declared, stop).just_started()
    if pipeline.engine.remote:
        url = reveal(pipeline.engine.remote, platform)
        session, stop = open_session(url, own | reveal_all(pipeline.engine.conf, platform))
        with ExitStack() as unless_it_serves:
            unless_it_serves.callback(stop)
            check_session(session.version)
            unless_it_serves.pop_all()
        return ConnectEngine(session, _warehouse_of(session, pipeline), declared, stop)
    return _started(pipeline, platform, declared, spared)


def _handed_in(session: SparkSession, pipeline: Pipeline, declared: list[str], is_managed: bool) -> Engine:
    if (wanted := pipeline.engine.timezone) and not is_same_zone(wanted, zone := zone_of(session)):
        log.warning(
            "this session keeps its time zone, %s, so `engine.timezone: %s` is not used", zone, wanted
        )
    if _is_sail(session):
        return SailEngine(session, pipeline.warehouse, declared)
    check_session(session.version)
    warehouse = None if is_managed else _warehouse_of(session, pipeline)
    if hasattr(type(session), "_active_session"):
        return ConnectEngine(session, warehouse, declared)
    return ClassicEngine(session, warehouse, declared)


def _started(pipeline: Pipeline, platform: Platform, declared: list[str], spared: Spared) -> Engine:
    if not hasattr(pyspark, "SparkContext"):
        remedy = "Set `engine.remote`, use --engine sail, or replace it: pip install 'pipetree[spark]'"
        raise PipetreeError(Code.ENGINE_NOT_INSTALLED, f"pyspark-client cannot start Spark. {remedy}")
    # Only now, since pyspark-client lacks what it imports.
    from pipetree.engines.jvm.launch import launch

    session, stop = launch(pipeline, platform, spared())
    warehouse = pipeline.warehouse if _forgets_tables(session) else None
    return ClassicEngine(session, warehouse, declared, stop).just_started()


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
