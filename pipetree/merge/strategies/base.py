"""All that a write asks of a strategy."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

from pyspark.sql.types import DataType

from pipetree.config.tables import Table
from pipetree.delta.target import Target
from pipetree.merge import audit
from pipetree.merge.prepare import Batch
from pipetree.merge.schema.shape import Column, Shape
from pipetree.merge.staging import Staging


@dataclass
class Changes:
    queries: list[str]
    """Each in the form of `staging.py`."""
    inserts: int
    """The rows that they store, if the batch starts the table."""
    notes: list[str] = field(default_factory=list)
    figures: dict[str, int] = field(default_factory=dict)

    @property
    def sql(self) -> str:
        if len(self.queries) == 1:
            return self.queries[0]
        return " UNION ALL ".join(f"SELECT * FROM ({query}) c" for query in self.queries)


class Strategy(ABC):
    name: str
    starts_afresh = False
    """Each batch becomes the table."""
    merges = False
    """Its changes meet the stored rows by key, in a MERGE."""
    keeps_versions = False

    def serves(self, table: Table) -> bool:
        return table.strategy == self.name

    def own_columns(self, shape: Shape, stored: Collection[str]) -> dict[str, DataType]:
        """Those that it keeps after the table's own. `stored` names the columns that the table has."""
        return audit.COMMON

    def locator(self, shape: Shape) -> list[Column]:
        """Columns that tell a key's stored rows apart."""
        return []

    def dated_by(self, table: Table) -> Sequence[str]:
        """Columns that date the stored rows, so that others cannot take their place without a rebuild."""
        return ()

    def could_undo(self, target: Target, staging: Staging) -> bool:
        """Whether rows of the batch that are stored already could be doubled, or take the place of newer ones."""
        return True

    @abstractmethod
    def changes(self, target: Target, staging: Staging, batch: Batch) -> Changes:
        """May read the table and refuse the batch, and writes nothing."""
