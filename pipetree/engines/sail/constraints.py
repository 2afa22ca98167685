"""What Delta's protocol asks of a writer, and how much of that Sail can be trusted with."""

import re
from collections.abc import Iterator, Mapping, Sequence

from pyspark.sql.types import StructField, StructType

from pipetree.engines.sql import fields_in

_LENGTH = "__CHAR_VARCHAR_TYPE_STRING"
_KNOWN_FEATURES = {
    # Sail keeps their rules.
    "columnMapping",
    "deletionVectors",
    "inCommitTimestamp",
    "timestampNtz",
    "typeWidening",
    "v2Checkpoint",
    "vacuumProtocolCheck",
    "variantType",
    # Every write names every column, so no default is called for.
    "allowColumnDefaults",
    # They may be listed and unused, so the properties and the columns decide.
    "appendOnly",
    "changeDataFeed",
    "checkConstraints",
    "generatedColumns",
    "identityColumns",
    "invariants",
}
_PROPERTIES = {"delta.enableChangeDataFeed": "a change data feed", "delta.appendOnly": "delta.appendOnly"}


def beyond_sail(features: Sequence[str], properties: Mapping[str, str], schema: StructType) -> Iterator[str]:
    yield from (f"the feature {name}" for name in sorted(set(features) - _KNOWN_FEATURES))
    yield from (what for key, what in _PROPERTIES.items() if properties.get(key, "").lower() == "true")
    for path, field in fields_in(schema):
        if "delta.identity.start" in field.metadata:
            yield "an identity column"
        if "delta.invariants" in field.metadata:
            yield "a column invariant"
        if _LENGTH in field.metadata and not (path and _longest(field)):
            yield f"a column of the type {field.metadata[_LENGTH]}"


def conditions(properties: Mapping[str, str], schema: StructType) -> dict[str, str]:
    """Each must be true of every row that is written; NULL is not enough."""
    prefix = "delta.constraints."
    found = {key.removeprefix(prefix): value for key, value in properties.items() if key.startswith(prefix)}
    for path, field in [(path, field) for path, field in fields_in(schema) if path]:
        own = [] if field.nullable else [f"{path} IS NOT NULL"]
        if expression := field.metadata.get("delta.generationExpression"):
            own.append(f"{path} <=> ({expression})")
        if longest := _longest(field):
            own.append(f"{path} IS NULL OR length({path}) <= {longest}")
        if own:
            found[f"on {path}"] = f"({') AND ('.join(own)})" if own[1:] else own[0]
    return found


def _longest(field: StructField) -> str | None:
    size = re.fullmatch(r"varchar\((\d+)\)", field.metadata.get(_LENGTH, ""))
    return size[1] if size else None
