"""A table, as the pipeline file declares it."""

from collections.abc import Iterator
from typing import Annotated, Literal

from pydantic import BeforeValidator

from pipetree.config.document import KeyPath
from pipetree.config.fields import Columns, Model, Name, Tags, Text, as_list

Strategy = Literal["replace", "append", "scd1", "scd2"]


class Source(Model):
    system: Text
    object: Text


class Merge(Model):
    sequence_by: Columns = ()


class TableKeys(Model):
    source: Source | None = None
    logic: Text | None = None
    strategy: Strategy
    business_key: Columns = ()
    merge: Merge = Merge()
    depends_on: Annotated[
        Literal["auto"] | tuple[Text, ...] | None,
        BeforeValidator(lambda value: "auto" if value == "auto" else as_list(value)),
    ] = None
    tags: Tags = ()
    table_schema: Name | None = None

    @property
    def is_scd(self) -> bool:
        return self.strategy in ("scd1", "scd2")


class Table(TableKeys):
    """What an adapter is handed: the keys of the pipeline file, and where they stood."""

    fqn: str
    name: str
    layer: str

    @property
    def keys(self) -> KeyPath:
        return (self.layer, "tables", self.name)


def conflicts(table: TableKeys) -> Iterator[tuple[KeyPath, str]]:
    """Keys that are valid alone, but not together."""
    if (table.source is None) == (table.logic is None):
        yield (), "a table needs exactly one of `source` and `logic`"
    if table.is_scd and not table.business_key:
        yield ("strategy",), f"{table.strategy} needs a `business_key`"


def doubts(table: TableKeys) -> Iterator[tuple[KeyPath, str]]:
    """Keys that load, but probably don't do what was meant."""
    if not table.is_scd and table.merge.model_fields_set:
        yield ("merge",), f"`merge` has no effect on {table.strategy}"
