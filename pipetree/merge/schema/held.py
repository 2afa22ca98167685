"""Changes of type that are safe only because of what a table holds."""

from collections.abc import Sequence
from dataclasses import dataclass

from pyspark.sql.types import (
    ArrayType,
    DataType,
    DoubleType,
    FloatType,
    IntegerType,
    LongType,
    MapType,
    StringType,
    StructType,
)

from pipetree.delta.names import folded
from pipetree.delta.target import Target
from pipetree.engines.sql import quote, without_void

_WHOLE, _FRACTIONS = (IntegerType(), LongType()), (FloatType(), DoubleType())


@dataclass(frozen=True)
class Held:
    """A path is a column's folded name, and then a field's, or `item`, `key` or `value`."""

    target: Target
    schema: StructType

    def nothing_at(self, path: Sequence[str], is_object: bool) -> bool:
        """Of text. An object without keys has no type of its own, so it was stored as that."""
        return not self._has(path, "v <> '{}'" if is_object else "v IS NOT NULL")

    def common_type(self, path: Sequence[str], stored: DataType, given: DataType) -> DataType | None:
        """For two types of which neither holds every value of the other. The batch's values are checked later."""
        if isinstance(stored, StringType):
            return (
                without_void(given)
                if self.nothing_at(path, isinstance(given, StructType | MapType))
                else None
            )
        if stored in _FRACTIONS and given in _WHOLE:
            return DoubleType()
        if stored in _WHOLE and given in _FRACTIONS:
            is_lost = self._has(path, f"v NOT BETWEEN {-(2**53)}L AND {2**53}L")
            return None if is_lost else DoubleType()
        return None

    def _has(self, path: Sequence[str], condition: str) -> bool:
        """It explodes arrays, since Sail cannot filter by a function of an array's items."""
        rows = self.target.stored()
        inner: DataType = self.schema
        for depth, step in enumerate(path):
            if isinstance(inner, StructType):
                field = next(each for each in inner if folded(each.name) == step)
                value, inner = f"{'v.' if depth else ''}{quote(field.name)}", field.dataType
            elif isinstance(inner, MapType):
                value, inner = f"explode(map_{step}s(v))", inner.keyType if step == "key" else inner.valueType
            else:
                assert isinstance(inner, ArrayType)
                value, inner = "explode(v)", inner.elementType
            rows = rows.selectExpr(f"{value} AS v")
        return bool(self.target.engine.collect(rows.where(condition).selectExpr("1").limit(1)))
