"""Temporary views under names that nothing else has."""

import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from pyspark.sql import DataFrame, SparkSession


@contextmanager
def temporary_view(spark: SparkSession, frame: DataFrame) -> Iterator[str]:
    name = f"pipetree_{uuid.uuid4().hex}"
    frame.createOrReplaceTempView(name)
    try:
        yield name
    finally:
        drop_view(spark, name)


def drop_view(spark: SparkSession, name: str) -> None:
    # If the engine is gone, the error that says so must not be replaced by this one.
    with suppress(Exception):
        spark.catalog.dropTempView(name)
