"""The form in which a strategy says what changes: a query with one row for each insert, update or delete.

The query reads the table, and is the source of the MERGE. So it sees the snapshot that the commit is
checked against, and unchanged rows never reach the MERGE, which would rewrite their files.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from pyspark.sql.types import BooleanType, DateType, NumericType, StringType

from pipetree.engines.sql import ddl, null, quote
from pipetree.merge import audit
from pipetree.merge.audit import Stamp
from pipetree.merge.member import is_member, member_key
from pipetree.merge.schema.shape import Column, Shape
from pipetree.merge.schema.types import convert

_PLAIN = (NumericType, StringType, BooleanType, DateType)


@dataclass(frozen=True)
class Staging:
    shape: Shape
    stamp: Stamp
    batch: str
    """A view of the prepared batch."""
    table: str | None
    """What reads the stored table, or None where the batch starts it afresh."""
    locator: Sequence[Column]
    """Columns that tell a key's stored rows apart."""

    @property
    def kept(self) -> str:
        return f"(SELECT * FROM {self.batch} WHERE fate = 'kept')"

    @property
    def stored(self) -> str:
        """The table in its new shape, whether or not it has that yet. `found` is NULL only in an outer join."""
        selected = ", ".join(f"{self._read(column)} AS {column.ref}" for column in self.shape.columns)
        return f"(SELECT true AS found, {selected} {f'FROM {self.table}' if self.table else 'WHERE false'})"

    def row(self, operation: str, values: Mapping[str, str], of: str | None = "s") -> str:
        """A select list. `values` go by ref; the others are those of the stored row `of`, or NULL."""
        selected = [f"{operation} AS op"]
        for column in self.shape.columns:
            value = values.get(column.ref) or (f"{of}.{column.ref}" if of else "NULL")
            # In a wide table each expression counts, and plain values of the user's have their types already.
            is_typed = value != "NULL" and isinstance(column.kind, _PLAIN) and not audit.is_ours(column.name)
            selected.append(
                f"{value if is_typed else f'CAST({value} AS {ddl(column.kind)})'} AS {column.ref}"
            )
        for each in self.locator:
            value = values.get(f"was_{each.ref}") or (f"{of}.{each.ref}" if of else null(each.kind))
            selected.append(f"{value} AS was_{each.ref}")
        return ", ".join(selected)

    def member(self) -> str:
        values = member_key(self.shape) | audit.fresh(self.shape.table, self.stamp)
        present = f"SELECT count(*) AS n FROM {self.stored} s WHERE {is_member(self.shape, 's')}"
        return f"SELECT {self.row(INSERT, values, of=None)} FROM ({present}) m WHERE n = 0"

    def _read(self, column: Column) -> str:
        if self.table is None or column.stored is None:
            return null(column.kind)
        return self.shape.as_compared(convert(quote(column.name), column.stored, column.kind), column)


INSERT, UPDATE, DELETE = "'insert'", "'update'", "'delete'"
SKIP = "'skip'"
"""A row that changes nothing, and is there to be counted."""
