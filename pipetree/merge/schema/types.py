"""Which type holds every value of another, and how a value gets from one to the other."""

from collections.abc import Callable

from pyspark.sql.types import (
    ArrayType,
    ByteType,
    DataType,
    DateType,
    DecimalType,
    DoubleType,
    FloatType,
    IntegerType,
    LongType,
    MapType,
    NullType,
    NumericType,
    ShortType,
    StringType,
    StructField,
    StructType,
)

from pipetree.delta.names import storable_name
from pipetree.engines.sql import comparable, ddl, literal, null, quote, rebuilt, without_void

_INTEGER_DIGITS: dict[DataType, int] = {ByteType(): 3, ShortType(): 5, IntegerType(): 10, LongType(): 19}
# Whole numbers of up to this many digits are exact.
_FLOAT_DIGITS: dict[DataType, int] = {FloatType(): 7, DoubleType(): 15}
_MAX_PRECISION = 38

Otherwise = Callable[[tuple[str, ...], DataType, DataType], DataType | None]


def with_storable_names(kind: DataType) -> DataType:
    return rebuilt(kind, name=storable_name)


def alike(stored: DataType, given: DataType) -> bool:
    """Nullability, letter case and the order of fields are no difference, and a bare NULL has any type."""
    if isinstance(stored, StructType) and isinstance(given, StructType):
        ours, theirs = _fields(stored), _fields(given)
        return ours.keys() == theirs.keys() and all(
            alike(field.dataType, theirs[name].dataType) for name, field in ours.items()
        )
    if isinstance(stored, ArrayType) and isinstance(given, ArrayType):
        return alike(stored.elementType, given.elementType)
    if isinstance(stored, MapType) and isinstance(given, MapType):
        return alike(stored.keyType, given.keyType) and alike(stored.valueType, given.valueType)
    return stored == given or isinstance(given, NullType)


def wider(
    stored: DataType, given: DataType, otherwise: Otherwise | None = None, path: tuple[str, ...] = ()
) -> DataType | None:
    """The type that holds every value of both, if there is one. `otherwise` is asked about a part that has none."""
    if isinstance(stored, StructType) and isinstance(given, StructType):
        fields = _fields(stored)
        for name, field in _fields(given).items():
            known = fields.get(name)
            kind = (
                wider(known.dataType, field.dataType, otherwise, (*path, name))
                if known
                else without_void(field.dataType)
            )
            if kind is None:
                return None
            fields[name] = StructField((known or field).name, kind)
        return StructType(list(fields.values()))
    if isinstance(stored, ArrayType) and isinstance(given, ArrayType):
        element = wider(stored.elementType, given.elementType, otherwise, (*path, "item"))
        return None if element is None else ArrayType(element)
    if isinstance(stored, MapType) and isinstance(given, MapType):
        key = wider(stored.keyType, given.keyType, otherwise, (*path, "key"))
        value = wider(stored.valueType, given.valueType, otherwise, (*path, "value"))
        return None if key is None or value is None else MapType(key, value)
    if alike(stored, given) or _holds(stored, given):
        return stored
    if _holds(given, stored):
        return given
    one, other = (
        DecimalType(_INTEGER_DIGITS[each], 0) if each in _INTEGER_DIGITS else each for each in (stored, given)
    )
    if isinstance(one, DecimalType) and isinstance(other, DecimalType):
        scale = max(one.scale, other.scale)
        precision = scale + max(one.precision - one.scale, other.precision - other.scale)
        return DecimalType(precision, scale) if precision <= _MAX_PRECISION else None
    return otherwise(path, stored, given) if otherwise else None


def _holds(wide: DataType, narrow: DataType) -> bool:
    if isinstance(narrow, DecimalType):
        return narrow.scale == 0 and narrow.precision < _INTEGER_DIGITS.get(wide, 0)
    if narrow not in _INTEGER_DIGITS:
        return (wide, narrow) == (DoubleType(), FloatType())
    room = wide.precision - wide.scale if isinstance(wide, DecimalType) else 0
    return _INTEGER_DIGITS[narrow] <= (_INTEGER_DIGITS | _FLOAT_DIGITS).get(wide, room)


def convert(value: str, source: DataType, target: DataType, depth: int = 0) -> str:
    """Fields go by name, where Spark's own cast goes by position. What cannot be cast becomes NULL."""
    if ddl(source) == ddl(target):
        return value
    item = f"item{depth}"
    if isinstance(source, StructType) and isinstance(target, StructType):
        given = _fields(source)
        fields = (
            f"{literal(field.name)}, "
            + (
                convert(f"{value}.{quote(field.name)}", given[name].dataType, field.dataType, depth + 1)
                if name in given
                else null(field.dataType)
            )
            for name, field in _fields(target).items()
        )
        return f"IF({value} IS NULL, NULL, named_struct({', '.join(fields)}))"
    if isinstance(source, ArrayType) and isinstance(target, ArrayType):
        return f"transform({value}, {item} -> {convert(item, source.elementType, target.elementType, depth + 1)})"
    if isinstance(source, MapType) and isinstance(target, MapType):
        keys = convert(f"map_keys({value})", ArrayType(source.keyType), ArrayType(target.keyType), depth)
        values = convert(
            f"map_values({value})", ArrayType(source.valueType), ArrayType(target.valueType), depth
        )
        return f"map_from_arrays({keys}, {values})"
    if isinstance(source, StringType) and isinstance(target, StructType | MapType):
        # Such text has held nothing but NULLs and objects without keys.
        return f"IF({value} IS NULL, {null(target)}, {_empty(target)})"
    if isinstance(source, StringType) and isinstance(target, ArrayType):
        return null(target)
    return f"try_cast({value} AS {ddl(target)})"


def _empty(kind: StructType | MapType) -> str:
    if isinstance(kind, MapType):
        return f"CAST(map() AS {ddl(kind)})"
    return f"named_struct({', '.join(f'{literal(each.name)}, {null(each.dataType)}' for each in kind)})"


def fits(value: str, source: DataType, target: DataType) -> str:
    """A condition: `value` means the same once it is converted."""
    stored = convert(value, source, target)
    unchanged = f"{comparable(convert(stored, target, source), source)} <=> {comparable(value, source)}"
    if not isinstance(source, StringType) or isinstance(target, StringType | StructType | MapType):
        return f"({unchanged})"
    if isinstance(target, NumericType):
        # 1.5 and 1.50 are one number, but 007 is not 7.
        exact = "decimal(38, 18)"
        same = f"try_cast({value} AS {exact}) = try_cast({stored} AS {exact}) AND {value} NOT RLIKE '^[-+]?0[0-9]'"
    elif isinstance(target, DateType):
        same = f"try_cast({value} AS timestamp_ntz) = CAST({stored} AS timestamp_ntz)"
    else:
        same = f"{stored} IS NOT NULL"
    return f"({unchanged} OR coalesce({same}, false))"


def _fields(kind: StructType) -> dict[str, StructField]:
    return {field.name.lower(): field for field in kind}
