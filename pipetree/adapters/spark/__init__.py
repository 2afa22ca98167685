"""The adapter for Spark with Delta Lake."""

from pipetree.adapters.spark.adapter import SparkAdapter

__all__ = ["SparkAdapter"]
