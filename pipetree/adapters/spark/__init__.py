"""The adapter for Spark with Delta Lake."""

from pipetree.engines.versions import check_pyspark

# First, since importing the rest from an old pyspark would end in a traceback.
check_pyspark()

from pipetree.adapters.spark.adapter import SparkAdapter  # noqa: E402

__all__ = ["SparkAdapter"]
