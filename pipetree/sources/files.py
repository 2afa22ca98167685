"""CSV, JSON and Parquet files."""

from pyspark.sql import DataFrame, SparkSession

_OPTIONS = {
    "csv": {"header": "true", "inferSchema": "true", "multiLine": "true", "escape": '"', "mode": "FAILFAST"},
    "json": {"mode": "FAILFAST"},
    "parquet": {"mergeSchema": "true"},
}


def read_files(spark: SparkSession, file_format: str, path: str) -> DataFrame:
    return spark.read.format(file_format).options(**_OPTIONS[file_format]).load(path)
