"""Holds a batch in a table of its own, where `localCheckpoint` will not do."""

import re
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.types import DataType, NullType, StructType

from pipetree.engines.sql import ddl, quote, rebuilt, table_name, without_void

_PREFIX = "_pipetree_batch_"
_ABANDONED_SECONDS = 7 * 86_400
# Sail would take values from them.
_NO_STATISTICS = {"delta.dataSkippingNumIndexedCols": "0"}


@contextmanager
def parked_in_a_table(frame: DataFrame, schema: str) -> Iterator[DataFrame]:
    """The table is a managed one, since only then can every session delete its files."""
    spark, name = frame.sparkSession, table_name(f"{schema}.{_PREFIX}{int(time.time())}_{uuid.uuid4().hex}")
    _drop_abandoned(spark, schema)
    try:
        _as_stored(frame).write.format("delta").saveAsTable(name)
        yield _as_it_was(spark.table(name), frame.schema)
    finally:
        # If the engine is gone, the error that says so must not be replaced by this one.
        with suppress(Exception):
            spark.sql(f"DROP TABLE IF EXISTS {name}").collect()


def parked_in_a_folder(frame: DataFrame, folder: str) -> DataFrame:
    _as_stored(frame).write.format("delta").options(**_NO_STATISTICS).save(f"{folder}/batch")
    return _as_it_was(frame.sparkSession.read.format("delta").load(f"{folder}/batch"), frame.schema)


def _drop_abandoned(spark: SparkSession, schema: str) -> None:
    """Those of runs that were killed."""
    for row in spark.sql(f"SHOW TABLES IN {quote(schema)} LIKE '{_PREFIX}*'").collect():
        made = re.fullmatch(rf"{_PREFIX}(\d+)_[0-9a-f]{{32}}", row.tableName)
        if made and int(made[1]) < time.time() - _ABANDONED_SECONDS:
            # It may be another user's.
            with suppress(Exception):
                spark.sql(f"DROP TABLE IF EXISTS {table_name(f'{schema}.{row.tableName}')}").collect()


def _as_stored(frame: DataFrame) -> DataFrame:
    """Files refuse some names, and the type of a bare NULL. A cast goes by position."""
    kinds = (
        rebuilt(without_void(each.dataType), name=lambda name: f"f{name.encode().hex()}")
        for each in frame.schema
    )
    refs = [f"p{index}" for index in range(len(frame.schema))]
    return frame.toDF(*refs).selectExpr(
        *(f"CAST({ref} AS {ddl(kind)}) AS {ref}" for ref, kind in zip(refs, kinds, strict=True))
    )


def _as_it_was(rows: DataFrame, schema: StructType) -> DataFrame:
    def value(index: int, kind: DataType) -> str:
        return "NULL" if isinstance(kind, NullType) else f"CAST(p{index} AS {ddl(without_void(kind))})"

    return rows.selectExpr(
        *(f"{value(at, each.dataType)} AS {quote(each.name)}" for at, each in enumerate(schema))
    )
