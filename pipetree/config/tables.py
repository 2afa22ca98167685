"""A table, as the pipeline file declares it."""

from collections.abc import Iterator
from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from pipetree.config.checks import Check
from pipetree.config.document import KeyPath
from pipetree.config.fields import Columns, FullName, Model, Name, Tags, Text, as_list
from pipetree.config.incremental import Incremental, Window
from pipetree.config.logic import names_sql

Strategy = Literal["replace", "append", "scd1", "scd2", "view"]
SchemaPolicy = Literal["evolve", "fail", "ignore"]
_OF_A_VIEW = {"source", "logic", "strategy", "depends_on", "tags", "table_schema", "description", "columns"}


class Source(Model):
    system: Text
    object: Text
    watermark: Text | None = None
    new_rows: bool = False


class Merge(Model):
    sequence_by: Columns = ()
    delete_when: Text | None = None
    delete_mode: Literal["soft", "hard", "ignore"] = "soft"
    ignore_columns: Columns = ()
    any_order: bool = False
    snapshot: bool = False
    snapshot_allow_empty: bool = False
    snapshot_max_missing_ratio: float = Field(default=0.5, ge=0, le=1)


class ColumnKeys(Model):
    description: str | None = None
    renamed_from: Text | None = None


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
    schema_policy: SchemaPolicy = "evolve"
    unknown_member: bool = False
    surrogate_key: Name | None = None
    partition_by: Columns = ()
    description: str | None = None
    allow_init: bool = True
    timeout: float | None = Field(default=None, gt=0, le=1e6)
    checks: tuple[Check, ...] = ()
    skip_unchanged: bool | None = None
    deterministic: bool = False
    incremental: Incremental | None = None
    window: Window | None = None
    renamed_from: FullName | None = None
    columns: dict[Text, ColumnKeys] = Field(default_factory=dict)

    @property
    def renamed_columns(self) -> dict[str, str]:
        """From each old name to the new."""
        return {each.renamed_from: name for name, each in self.columns.items() if each.renamed_from}

    @property
    def sliced_by(self) -> tuple[str, ...]:
        return self.incremental.by if self.incremental else ()

    @property
    def new_rows_of(self) -> str | None:
        return self.incremental.new_rows_of if self.incremental else None

    @property
    def is_view(self) -> bool:
        return self.strategy == "view"

    @property
    def is_scd(self) -> bool:
        return self.strategy in ("scd1", "scd2")


class Table(TableKeys):
    """What an adapter is handed: the keys of the pipeline file, and where they stood."""

    fqn: str
    name: str
    layer: str
    is_quarantine: bool = False

    @property
    def quarantine(self) -> "Table | None":
        if not any(check.on_fail == "quarantine" for check in self.checks):
            return None
        return Table(
            fqn=quarantine_of(self.fqn),
            name=quarantine_of(self.name),
            layer=self.layer,
            source=self.source,
            strategy="append",
            columns={new: ColumnKeys(renamed_from=old) for old, new in self.renamed_columns.items()},
            is_quarantine=True,
        )

    @property
    def keys(self) -> KeyPath:
        return (self.layer, "tables", self.name)


def quarantine_of(name: str) -> str:
    return f"{name}_quarantine"


def conflicts(table: TableKeys) -> Iterator[tuple[KeyPath, str]]:
    """Keys that are valid alone, but not together."""
    if (table.source is None) == (table.logic is None):
        yield (), "a table needs exactly one of `source` and `logic`"
    if table.is_view:
        if table.source or not names_sql(table.logic or ".sql"):
            yield ("strategy",), "a view needs SQL logic"
        for key in table.model_dump(exclude_defaults=True, exclude=_OF_A_VIEW):
            yield (key,), f"a view is never stored, so it has no `{key}`"
        if isinstance(table.depends_on, tuple) or table.renamed_columns:
            yield ("strategy",), "a view has only its SQL, so it lists no parents and renames no column"
        return
    if table.is_scd and not table.business_key:
        yield ("strategy",), f"{table.strategy} needs a `business_key`"
    if table.unknown_member and not table.business_key:
        yield ("unknown_member",), "`unknown_member` needs a `business_key`"
    if table.surrogate_key:
        if not table.is_scd:
            yield ("surrogate_key",), "`surrogate_key` needs the strategy scd1 or scd2"
        if table.surrogate_key.lower() in map(str.lower, (*table.business_key, *table.merge.sequence_by)):
            yield (
                ("surrogate_key",),
                "the surrogate key is generated, so it cannot be a key or sequence column",
            )
    if table.strategy == "scd2" and table.merge.delete_mode == "hard":
        yield ("merge", "delete_mode"), "scd2 keeps history, so it has no hard deletes; use soft"
    if table.is_scd and table.merge.any_order:
        unmet = {
            "needs `sequence_by`": not table.merge.sequence_by,
            "needs `delete_mode: soft`": table.merge.delete_mode != "soft",
            "excludes `snapshot`": table.merge.snapshot,
        }
        yield from (
            (("merge", "any_order"), f"`any_order` {rule}") for rule, broken in unmet.items() if broken
        )
    if table.sliced_by:
        if table.strategy != "replace" or not names_sql(table.logic or ""):
            yield ("incremental", "by"), "`by` needs the strategy replace, and SQL logic"
        if table.window:
            yield ("window",), "`window` and `incremental` exclude one another"
    if table.new_rows_of and table.source:
        yield ("incremental",), "`new_rows_of` needs `logic`; a source of `type: delta` has `new_rows: true`"
    if table.window and table.strategy != "replace":
        yield ("window",), "`window` needs the strategy replace"
    renamed = {name: each.renamed_from.lower() for name, each in table.columns.items() if each.renamed_from}
    names, old_names = set(map(str.lower, renamed)), list(renamed.values())
    for name, old in renamed.items():
        if old in names or old_names.count(old) > 1:
            yield (
                ("columns", name, "renamed_from"),
                f"{old!r} is part of another rename, or is this very column",
            )


def doubts(table: TableKeys) -> Iterator[tuple[KeyPath, str]]:
    """Keys that load, but probably don't do what was meant."""
    merge = table.merge
    if not table.is_scd:
        if merge.model_fields_set:
            yield ("merge",), f"`merge` has no effect on {table.strategy}"
        return
    if merge.delete_mode == "hard" and merge.sequence_by:
        yield (
            ("merge", "delete_mode"),
            "a hard delete forgets its sequence, so a late row brings the key back",
        )
    for key in ("snapshot_allow_empty", "snapshot_max_missing_ratio"):
        if key in merge.model_fields_set and not merge.snapshot:
            yield ("merge", key), f"`{key}` has no effect without `snapshot: true`"
