"""Parquet as pandas and Polars write it. Files that an engine would refuse are copied in types that it takes."""

import os
import shutil
from collections.abc import Mapping
from dataclasses import replace

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from pipetree.config.pipeline import is_url
from pipetree.delta.names import folded
from pipetree.errors import Code, PipetreeError
from pipetree.sources.listing import Listing
from pipetree.sources.reading import Reading, merge_key

_SIGNED = {
    pa.uint8(): pa.int16(),
    pa.uint16(): pa.int32(),
    pa.uint32(): pa.int64(),
    pa.uint64(): pa.decimal128(20),
}
_PLAIN = {pa.large_string(): pa.string(), pa.large_binary(): pa.binary()}


def engine_ready(reading: Reading, listing: Listing) -> Listing:
    """The same, or a tree of the same names with links to the files that need no change."""
    if is_url(listing.root):
        listing = _downloaded(reading, listing)
    schemas = {name: _schema(reading, listing.path(name)) for name in listing.names}
    common = _common_fields([each for each in schemas.values() if each is not None])
    wanted = {
        name: pa.schema([common[each.name.lower()] for each in schema])
        for name, schema in schemas.items()
        if schema is not None and any(_differs(each, common[each.name.lower()]) for each in schema)
    }
    if not wanted:
        return listing
    ready = _beside(reading, listing)
    for name in listing.names:
        if name in wanted:
            _rewrite(reading, listing.path(name), ready.path(name), wanted[name])
        else:
            os.symlink(listing.path(name), ready.path(name))
    return ready


def _beside(reading: Reading, listing: Listing) -> Listing:
    copy = replace(listing, root=f"{reading.temporary_folder()}/files.parquet")
    for path in copy.paths:
        os.makedirs(os.path.dirname(path), exist_ok=True)
    return copy


def _downloaded(reading: Reading, listing: Listing) -> Listing:
    local = _beside(reading, listing)
    for url, path in zip(listing.paths, local.paths, strict=True):
        with reading.opened(url) as file, open(path, "wb") as copy:
            shutil.copyfileobj(file, copy)
    return local


def _schema(reading: Reading, path: str) -> pa.Schema | None:
    """None for a file that is left to the engine: an empty one, or one with Spark's own INT96 times."""
    with reading.opened(path) as file:
        if not file.seek(0, os.SEEK_END):
            return None
        try:
            parquet = pq.ParquetFile(file)
        except (pa.ArrowInvalid, OSError) as error:
            message = f"it is cut short, or is no Parquet file: {error}"
            raise PipetreeError(Code.SOURCE_UNREADABLE, message, path) from None
        return None if any(each.physical_type == "INT96" for each in parquet.schema) else parquet.schema_arrow


def _common_fields(schemas: list[pa.Schema]) -> Mapping[str, pa.Field]:
    """By lower-case name. Each has its first spelling, and a type for the values of all files."""
    common: dict[str, pa.Field] = {}
    for schema in schemas:
        if len({name.lower() for name in schema.names}) < len(schema):
            raise PipetreeError(
                Code.UNUSABLE_COLUMN, "a Parquet file has two columns of one name, letter case aside"
            )
        for each in schema:
            known = common.setdefault(each.name.lower(), pa.field(each.name, _plain(each.type)))
            if known.type != (kind := _plain(each.type)):
                try:
                    both = [pa.schema([known]), pa.schema([known.with_type(kind)])]
                    common[each.name.lower()] = pa.unify_schemas(both, promote_options="permissive").field(0)
                except (pa.ArrowTypeError, pa.ArrowInvalid):
                    message = f"{each.name!r} is {known.type} in one Parquet file, and {kind} in another"
                    raise PipetreeError(Code.SOURCE_UNREADABLE, message) from None
    return common


def _plain(kind: pa.DataType, keeps_meaning: bool = False) -> pa.DataType:
    """With `keeps_meaning`, only what makes no difference to an engine is changed."""
    if pa.types.is_struct(kind):
        return pa.struct([(each.name, _plain(each.type, keeps_meaning)) for each in kind])
    if pa.types.is_map(kind):
        return pa.map_(_plain(kind.key_type, keeps_meaning), _plain(kind.item_type, keeps_meaning))
    if pa.types.is_list(kind) or pa.types.is_large_list(kind):
        return pa.list_(_plain(kind.value_type, keeps_meaning))
    if keeps_meaning:
        return _PLAIN.get(kind, kind)
    if pa.types.is_dictionary(kind):
        return _plain(kind.value_type)
    if pa.types.is_timestamp(kind) and kind.unit == "ns":
        return pa.timestamp("us", kind.tz)
    return pa.date32() if kind == pa.date64() else (_SIGNED | _PLAIN).get(kind, kind)


def _differs(own: pa.Field, common: pa.Field) -> bool:
    return bool(own.name != common.name or _plain(own.type, keeps_meaning=True) != common.type)


def _rewrite(reading: Reading, path: str, to: str, schema: pa.Schema) -> None:
    with reading.opened(path) as file, pq.ParquetWriter(to, schema) as writer:
        for batch in pq.ParquetFile(file).iter_batches():
            columns = [_cast(reading, *each, path) for each in zip(batch.columns, schema, strict=True)]
            writer.write_batch(pa.record_batch(columns, schema=schema))


def _cast(reading: Reading, values: pa.Array, field: pa.Field, path: str) -> pa.Array:
    try:
        return values.cast(field.type)
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError) as error:
        is_key = folded(field.name) in merge_key(reading.table)
        if is_key or "timestamp[ns" not in str(error):
            message = f"{field.name!r} cannot be read as {field.type}, which it must be: {error}"
            raise PipetreeError(Code.SOURCE_UNREADABLE, message, path) from None
    reading.notes[f"times in {field.name!r} are cut to a microsecond"] = None
    return pc.cast(values, options=pc.CastOptions(field.type, allow_time_truncate=True))
