"""Writes a batch by its table's strategy: every check first, then commits that change no value, then the rows."""

from contextlib import ExitStack
from functools import cached_property

from pyspark.sql import DataFrame
from pyspark.sql.types import LongType, StructField, StructType

from pipetree.delta.commits import NEXT_KEY
from pipetree.delta.target import Target
from pipetree.engines.sql import ddl, rebuilt
from pipetree.engines.views import temporary_view
from pipetree.errors import Code, PipetreeError
from pipetree.load.ports import Report
from pipetree.merge import surrogate
from pipetree.merge.audit import Stamp
from pipetree.merge.checks.conditions import doubts_of_conditions
from pipetree.merge.clauses import merge_clauses
from pipetree.merge.outline import outline_write
from pipetree.merge.prepare import prepare
from pipetree.merge.replacing import Delivery, Replacement
from pipetree.merge.schema import settings
from pipetree.merge.schema.comments import descriptions, notes_of_missing, update_comments
from pipetree.merge.schema.evolve import enable_types, evolve
from pipetree.merge.schema.keeping import finish_overwrite, overwrite, with_settings
from pipetree.merge.schema.renames import with_new_names
from pipetree.merge.schema.shape import refs
from pipetree.merge.staging import DELETE, Staging
from pipetree.merge.strategies import strategy_of


class Staged:
    """A batch that is computed, has passed its checks, and can be set against the table until `resources` closes."""

    def __init__(
        self, target: Target, delivery: Delivery, stamp: Stamp, init: bool, resources: ExitStack
    ) -> None:
        self.strategy, part = strategy_of(target.table), delivery.replaces
        self.outline = outline = outline_write(
            target, delivery.rows, init=init, read=delivery.read, in_part=bool(part)
        )
        others = target.stored().where(f"NOT {part}") if part and target.table.checks else None
        self.batch = prepare(target.engine, outline.rows, outline.shape, resources, others)
        view, shape = (
            resources.enter_context(temporary_view(target.engine.spark, self.batch.rows)),
            outline.shape,
        )
        self.staging = Staging(
            shape, stamp, view, None if outline.afresh else target.relation, self.strategy.locator(shape)
        )


class BatchWrite:
    """The steps that `load/steps.py` takes. Making one changes nothing."""

    def __init__(
        self, target: Target, delivery: Delivery, stamp: Stamp, init: bool, resources: ExitStack
    ) -> None:
        self._target, self._stamp, self._init, self._resources = target, stamp, init, resources
        self._delivery = delivery
        staged = Staged(target, delivery, stamp, init, resources)
        self._strategy, self._outline, self._batch = staged.strategy, staged.outline, staged.batch
        self._staging, self._shape = staged.staging, staged.outline.shape
        partitions = refs("", self._shape.named(target.table.partition_by))
        self._unenforced = target.engine.check_write(
            target.table.fqn, self._batch.rows.select(*partitions) if partitions else None
        )
        self._notes = [
            *self._batch.notes,
            *self._shape.notes,
            *doubts_of_conditions(target, with_new_names(target.table, delivery.rows)),
        ]
        self._notes += notes_of_missing(target.table, self._columns)
        if init and (head := target.log.head()):
            self._notes.append(f"previous version: {head.number}")
        self._changes = self._strategy.changes(target, self._staging, self._batch)
        self._key_count = 0

    def quarantine(self, label: str) -> None:
        """Like any append, it replaces what an earlier attempt of this run stored."""
        if table := self._target.table.quarantine:
            quarantine = Target(self._target.engine, table, self._target.before_commit)
            if self._batch.quarantined:
                rejected = self._batch.rows.where("quarantined IS NOT NULL").select("quarantined.*")
                write = BatchWrite(quarantine, Delivery(rejected), self._stamp, False, self._resources)
                write.make_ready()
                write.store(label, 0)
            else:
                quarantine.delete_runs([self._stamp.execution_id])

    def make_ready(self) -> None:
        target, table, outline = self._target, self._target.table, self._outline
        if outline.stored is None:
            if table.surrogate_key or table.description or descriptions(table):
                self._overwrite(f"SELECT *, -1L AS surrogate FROM ({self._changes.sql}) c WHERE false", None)
        else:
            finish_overwrite(target, outline.stored)
            enable_types(target, self._shape, outline.stored)
            if outline.keeps_schema:
                evolve(target, self._shape, outline.stored)
                if not outline.settings_are_recorded:
                    target.set_property(settings.KEY, "" if outline.afresh else settings.settings_of(table))
        if table.description and table.description != target.detail.description:
            target.set_description(table.description)
        update_comments(target)

    def keys_needed(self) -> int:
        if self._gives_keys:
            ((last,),) = self._target.query(f"SELECT max(nth) FROM ({self._numbered()}) c")
            self._key_count = 0 if last is None else last + 1
        return self._key_count

    def next_key(self) -> int:
        return surrogate.next_key(self._target)

    def set_next_key(self, key: int) -> None:
        self._target.set_property(NEXT_KEY, str(key))

    def store(self, label: str | None, first_key: int) -> Report:
        target, outline, strategy = self._target, self._outline, self._strategy
        sql, count = self._changes.sql, self._changes.inserts
        if self._gives_keys:
            sql = surrogate.with_keys(self._numbered(), first_key, self._key_count)
        if self._unenforced:
            self._check_constraints(sql)
        if strategy.merges and outline.keeps_schema:
            with target.engine.merge_source(target.table.fqn, sql, len(self._shape.business)) as source:
                merged = target.merge(merge_clauses(outline, self._staging, source, label))
            count = count if outline.afresh else merged
        elif strategy.starts_afresh:
            if not self._replacement(sql).store(
                self._delivery, outline.stored, count > self._batch.kept, label
            ):
                return Report(
                    0,
                    [*self._notes, "its rows came out the same, so nothing is committed"],
                    self._batch.figures,
                )
        elif strategy.merges or (self._init and outline.stored is not None):
            self._overwrite(sql, label)
        else:
            target.replace_run(
                self._rows(sql), with_settings(target, self._columns), self._stamp.execution_id, label
            )
        return Report(count, self._notes + self._changes.notes, self._batch.figures | self._changes.figures)

    def differences(self) -> str | None:
        """Of a `replace`: how the stored table differs from the one that this would store."""
        stored = self._target.stored().schema
        if ddl(stored) != ddl(self._columns):
            return "a rebuild has other columns or types"
        found = self._replacement(self._changes.sql).differences(None)
        ((missing, extra),) = self._target.engine.collect(
            found.selectExpr("sum(greatest(net, 0))", "sum(greatest(-net, 0))")
        )
        return (
            f"it lacks {missing:,} row(s) of a rebuild, and has {extra:,} other(s)"
            if missing or extra
            else None
        )

    def _replacement(self, changes: str) -> Replacement:
        slices = self._batch.figures.get("slices", 0)
        return Replacement(
            self._target, self._shape, self._rows(changes), self._columns, self._changes.inserts, slices
        )

    @property
    def _gives_keys(self) -> bool:
        return bool(self._target.table.surrogate_key) and not self._outline.identity

    def _numbered(self) -> str:
        return surrogate.numbered(self._shape, self._changes.sql, self._batch.kept)

    @cached_property
    def _columns(self) -> StructType:
        key = self._target.table.surrogate_key
        fields = [StructField(column.name, rebuilt(column.kind)) for column in self._shape.columns]
        return StructType([*([StructField(key, LongType())] if key else []), *fields])

    def _rows(self, changes: str) -> DataFrame:
        """In the order of `_columns`."""
        key = ["surrogate"] if self._target.table.surrogate_key else []
        return self._target.engine.spark.sql(changes).select(*key, *refs("", self._shape.columns))

    def _overwrite(self, changes: str, label: str | None) -> None:
        overwrite(self._target, self._rows(changes), self._columns, self._target.table.partition_by, label)

    def _check_constraints(self, changes: str) -> None:
        rows = self._rows(f"SELECT * FROM ({changes}) c WHERE op <> {DELETE}").toDF(*self._columns.names)
        conditions = list(self._unenforced.items())
        first = " ".join(
            f"WHEN NOT (({sql}) <=> true) THEN {index}" for index, (_, sql) in enumerate(conditions)
        )
        ((broken,),) = self._target.engine.collect(rows.selectExpr(f"min(CASE {first} END)"))
        if broken is not None:
            name, sql = conditions[broken]
            raise PipetreeError(Code.CONSTRAINT_BROKEN, f"a row breaks the table's constraint {name}: {sql}")
