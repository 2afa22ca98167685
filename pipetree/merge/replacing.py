"""The one commit of a `replace`: of all rows or a part, laid out by slice, and left out if it changes nothing."""

from dataclasses import dataclass
from typing import NamedTuple

from pyspark.sql import DataFrame, functions
from pyspark.sql.types import StructType

from pipetree.delta.differences import differing
from pipetree.delta.names import folded
from pipetree.delta.target import Target
from pipetree.engines.sql import any_of, ddl, labelled, quote, same
from pipetree.engines.views import temporary_view
from pipetree.merge import audit
from pipetree.merge.checks.marks import Reader
from pipetree.merge.member import is_stored_member
from pipetree.merge.schema import settings
from pipetree.merge.schema.keeping import overwrite, with_settings
from pipetree.merge.schema.shape import Shape, refs

_FEWEST_ROWS = 25_000
"""In a file. A night rewrites whole files, but each file also costs every reader something."""
_MOST_ROWS = 5_000_000


class Delivery(NamedTuple):
    """A batch, and for a `replace` how it takes the place of stored rows."""

    rows: DataFrame
    replaces: str | None = None
    """A condition that is never NULL, and that all of `rows` meet. None is the whole table."""
    unless_same: bool = False
    stored_count: int | None = None
    """Of the rows that it replaces, if that is known already."""
    read: Reader | None = None
    """For the tables that its checks refer to."""


@dataclass(frozen=True)
class Replacement:
    target: Target
    shape: Shape
    rows: DataFrame
    """By their refs, in the order of `columns`."""
    columns: StructType
    count: int
    slices: int

    def store(
        self, delivery: Delivery, stored: StructType | None, has_member: bool, label: str | None
    ) -> bool:
        """False if it commits nothing."""
        target, table, part = self.target, self.target.table, delivery.replaces
        if part and table.unknown_member:
            part = f"({part} {'OR' if has_member else 'AND NOT'} {is_stored_member(self.shape)})"
        if part and table.window and table.business_key and self._has_moved_keys(part):
            self._merge(part, label)
        elif delivery.unless_same and stored and self._is_stored_already(stored, part, delivery.stored_count):
            return False
        elif part:
            target.replace_where(self._laid_out(), with_settings(target, self.columns), part, label)
        else:
            overwrite(target, self._laid_out(), self.columns, table.partition_by, label)
        return True

    def differences(self, part: str | None) -> DataFrame:
        """From the stored rows, which have the same columns. Stamps do not count."""
        compared = [each for each in self.shape.columns if each.name not in audit.STAMPS]
        old = (
            self.target.stored()
            .where(part or "true")
            .selectExpr(*(f"{quote(each.name)} AS {each.ref}" for each in compared), "-1 AS sign")
        )
        new = self.rows.selectExpr(
            *(f"CAST({each.ref} AS {ddl(each.kind)}) AS {each.ref}" for each in compared), "1 AS sign"
        )
        return differing(new.union(old), {each.ref: each.kind for each in compared})

    def _is_stored_already(self, stored: StructType, part: str | None, count: int | None) -> bool:
        target, table = self.target, self.target.table
        if ddl(stored) != ddl(self.columns) or not settings.are_in(stored, table):
            return False
        if count is None or table.unknown_member:
            ((count,),) = target.query(
                f"SELECT count(*) FROM {target.relation}" + (f" WHERE {part}" if part else "")
            )
        if count != self.count:
            return False
        if not part and list(map(folded, target.detail.partition_by)) != list(
            map(folded, table.partition_by)
        ):
            return False
        return not (count and target.engine.collect(self.differences(part).selectExpr("1").limit(1)))

    def _laid_out(self) -> DataFrame:
        columns = refs("", self.shape.named(self.target.table.sliced_by))
        files = max(1, min(self.slices, self.count // _FEWEST_ROWS))
        # Slices so large fill files of their own in any order, and one task for each would be too few.
        if not columns or self.count > files * _MOST_ROWS:
            return self.rows
        return self.target.engine.laid_out(self.rows, columns, files)

    @property
    def _keys(self) -> DataFrame:
        keys = refs("", self.shape.key)
        return self.rows.select(*keys).where(any_of(f"{key} IS NOT NULL" for key in keys)).distinct()

    def _has_moved_keys(self, part: str) -> bool:
        key = self.shape.key
        others = (
            self.target.stored()
            .where(f"NOT {part}")
            .selectExpr(*(f"{quote(each.name)} AS was_{each.ref}" for each in key))
        )
        moved = others.join(self._keys, functions.expr(same(refs("was_", key), refs("", key))), "left_semi")
        return bool(self.target.engine.collect(moved.selectExpr("1").limit(1)))

    def _merge(self, part: str, label: str | None) -> None:
        """Each key is there twice: once to delete its stored rows, and once with a row that matches none."""
        shape, engine = self.shape, self.target.engine
        own = [f"_pipetree_{each.ref}" for each in shape.columns]
        deletes = self._keys.selectExpr(
            *(each.ref if each in shape.key else f"CAST(NULL AS {ddl(each.kind)})" for each in shape.columns),
            "true",
        )
        inserts = self.rows.selectExpr(
            *(f"CAST({each.ref} AS {ddl(each.kind)})" for each in shape.columns), "false"
        )
        with temporary_view(engine.spark, inserts.union(deletes).toDF(*own, "_pipetree_deletes")) as source:
            matches = same([f"t.{quote(each.name)}" for each in shape.key], refs("s._pipetree_", shape.key))
            names, values = (
                ", ".join(quote(each.name) for each in shape.columns),
                ", ".join(f"s.{ref}" for ref in own),
            )
            self.target.merge(f"""
                USING {source} s ON s._pipetree_deletes AND {matches}
                WHEN MATCHED THEN DELETE
                WHEN NOT MATCHED AND NOT s._pipetree_deletes
                    AND {labelled(label, "CAST(s._pipetree_deletes AS string)")}
                    THEN INSERT ({names}) VALUES ({values})
                WHEN NOT MATCHED BY SOURCE AND {part} THEN DELETE
            """)
