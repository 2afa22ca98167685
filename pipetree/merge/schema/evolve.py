"""Brings a stored table to its new shape, in commits that change no stored value."""

from pyspark.sql.types import StructField, StructType

from pipetree.delta.target import Target
from pipetree.engines.base import NewColumn
from pipetree.engines.sql import ddl, quote, rebuilt
from pipetree.load.log import WIDENED
from pipetree.merge.schema.keeping import overwrite
from pipetree.merge.schema.shape import Shape
from pipetree.merge.schema.types import convert

# Delta turns these on by itself only for a new table.
_FEATURES = {"timestamp_ntz": "delta.feature.timestampNtz", "variant": "delta.feature.variantType"}


def enable_types(target: Target, shape: Shape, stored: StructType) -> None:
    before = ddl(stored)
    for word, feature in _FEATURES.items():
        marks = [f" {word}", f"<{word}"]
        wanted = any(mark in f" {ddl(column.kind)}" for column in shape.columns for mark in marks)
        if wanted and not any(mark in before for mark in marks):
            target.set_property(feature, "supported")


def evolve(target: Target, shape: Shape, stored: StructType) -> None:
    if widened := {column.name: column.kind for column in shape.columns if column.widens}:
        # Delta's own type widening needs no rewrite, but would lock older readers out.
        columns = StructType(
            [StructField(each.name, widened.get(each.name, rebuilt(each.dataType))) for each in stored]
        )
        rows = target.stored().selectExpr(
            *(
                f"{convert(quote(old.name), old.dataType, new.dataType)} AS c{index}"
                for index, (old, new) in enumerate(zip(stored, columns, strict=True))
            )
        )
        overwrite(target, rows, columns, target.detail.partition_by, WIDENED)
    added = [
        NewColumn(column.name, column.kind, before.name)
        for before, column in zip(shape.columns, shape.columns[1:], strict=False)
        if column.stored is None
    ]
    if added:
        target.add_columns(added)
