"""The rows in which two sets differ. They come as one frame, in which a column `sign` tells them apart."""

from collections.abc import Mapping

from pyspark.sql import DataFrame, functions
from pyspark.sql.types import DataType

from pipetree.engines.sql import distinguished


def differing(signed: DataFrame, kinds: Mapping[str, DataType]) -> DataFrame:
    """Each row whose signs do not cancel, once. `kinds` has the columns that are compared and kept."""
    keys = {ref: distinguished(ref, kind) for ref, kind in kinds.items()}
    grouped = signed.groupBy(*(functions.expr(key).alias(f"key_{ref}") for ref, key in keys.items()))
    others = (functions.first(ref).alias(ref) for ref, key in keys.items() if key != ref)
    rows = grouped.agg(functions.sum("sign").alias("net"), *others).where("net <> 0")
    return rows.selectExpr(
        *(f"key_{ref} AS {ref}" if key == ref else ref for ref, key in keys.items()), "net"
    )
