"""One run of a peer or of the floor, in its own virtualenv: `others.py floor|meta|dbt shipped|tuned`."""

import json
import os
import re
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from delta import configure_spark_with_delta_pip
from pyspark.sql import SparkSession

TABLES = json.loads(Path("tables.json").read_text())
SETTINGS = {
    "spark.sql.extensions": "io.delta.sql.DeltaSparkSessionExtension",
    "spark.sql.catalog.spark_catalog": "org.apache.spark.sql.delta.catalog.DeltaCatalog",
    "spark.ui.enabled": "false",
    "spark.driver.host": "127.0.0.1",
}
TUNED = {
    "spark.sql.shuffle.partitions": os.cpu_count(),
    "spark.databricks.delta.snapshotPartitions": 1,
    "spark.driver.memory": "4g",
}


def session(is_tuned):
    builder = SparkSession.builder.config(map=SETTINGS | (TUNED if is_tuned else {}))
    spark = configure_spark_with_delta_pip(builder).getOrCreate()
    # The session's catalog is in memory, and neither peer finds its tables again by itself.
    for table in TABLES:
        spark.sql(f"CREATE DATABASE IF NOT EXISTS {table['fqn'].partition('.')[0]}")
        if folder_of(table).exists():
            spark.sql(f"CREATE TABLE {table['fqn']} USING delta LOCATION '{folder_of(table)}'")
    return spark


def folder_of(table):
    return Path("spark-warehouse", table["fqn"].replace(".", ".db/")).absolute()


def read(spark, table):
    return spark.read.load(table["file"], table["file"].rpartition(".")[2], header=True, inferSchema=True)


def meta(spark):
    from pipetree import run_pipeline

    assert run_pipeline("pipeline.yaml").succeeded


def dbt(spark):
    from dbt.cli.main import dbtRunner

    for table in TABLES:
        if table["file"]:
            # Not a temporary view, which a snapshot may not read.
            name, path = table["fqn"].partition(".")[2], Path(table["file"]).absolute()
            options = f"path '{path}', header true, inferSchema true"
            spark.sql(f"CREATE TABLE input_{name} USING {path.suffix[1:]} OPTIONS ({options})")
    assert dbtRunner().invoke(["build"]).success


def floor(spark):
    """One statement for each table, with no audit column, check or record."""

    def build(table, parents):
        for parent in parents:
            parent.result()
        fqn, strategy, (key, *others) = table["fqn"], table["strategy"], table["columns"].split()
        rows = read(spark, table) if table["file"] else spark.sql(table["sql"])
        if strategy == "scd2":
            rows = rows.selectExpr("*", "true AS _is_current")
        if "scd" not in strategy or not folder_of(table).exists():
            return (
                rows.write.format("delta")
                .mode("append" if strategy == "append" else "overwrite")
                .saveAsTable(fqn)
            )
        rows.createTempView(view := fqn.replace(".", "_"))
        changed = " OR ".join(f"NOT t.{name} <=> s.{name}" for name in others)
        if strategy == "scd1":
            source, matched = f"{view} s ON t.{key} = s.{key}", "*"
        else:
            versions = (
                f"SELECT NULL, s.* FROM {view} s JOIN {fqn} t ON t.{key} "
                f"= s.{key} AND t._is_current WHERE {changed}"
            )
            source = f"(SELECT {key} AS k, * FROM {view} UNION ALL {versions}) s ON t.{key} = s.k AND t._is_current"
            matched = "_is_current = false"
        spark.sql(
            f"MERGE INTO {fqn} t USING {source} WHEN MATCHED AND ({changed}) "
            f"THEN UPDATE SET {matched} WHEN NOT MATCHED THEN INSERT *"
        )

    started = {}
    with ThreadPoolExecutor(4) as pool:
        for table in TABLES:
            parents = [started[fqn] for fqn in re.findall(r"\w+\.\w+", table["sql"])]
            started[table["fqn"]] = pool.submit(build, table, parents)
    for each in started.values():
        each.result()


{"floor": floor, "meta": meta, "dbt": dbt}[sys.argv[1]](session(sys.argv[2] == "tuned"))
