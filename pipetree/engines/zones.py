"""The time zone of a session."""

from pyspark.sql import SparkSession

from pipetree.config.pipeline import Pipeline
from pipetree.config.zones import ZONE


def zone_of(spark: SparkSession) -> str:
    return spark.conf.get(ZONE) or "UTC"


def zone_setting(pipeline: Pipeline) -> dict[str, str]:
    return {ZONE: pipeline.engine.timezone} if pipeline.engine.timezone else {}
