"""The few things that differ between the ways of reaching Spark.

Every action and every commit goes through an `Engine`, so that tests can fail each in turn.
"""

from collections.abc import Collection, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack
from dataclasses import dataclass
from typing import IO, NamedTuple, Protocol

from pyspark.sql import DataFrame, DataFrameReader, Row, SparkSession
from pyspark.sql.types import DataType, StructType

from pipetree.load.catalog import Catalog
from pipetree.storage.files import Files


@dataclass(frozen=True)
class Detail:
    """What a table's schema does not show."""

    properties: Mapping[str, str]
    partition_by: Sequence[str]
    description: str | None
    has_identity: bool
    table_id: str
    location: str
    cluster_by: Sequence[str] = ()
    schema: StructType | None = None
    """With its columns' metadata; only from an engine whose own schemas leave that out."""


class NewColumn(NamedTuple):
    name: str
    kind: DataType
    after: str


class Reader(Protocol):
    """Of sources."""

    def files(self, path: str) -> Files: ...

    def reads_from_here(self, path: str) -> bool:
        """Whether this process can read these files, and hand the engine a temporary one."""

    def open(self, path: str) -> IO[bytes]:
        """A file of which `reads_from_here` holds."""

    def readable(self, path: str) -> str:
        """What the engine's readers must be given for exactly this file."""

    def load(self, form: str, path: str | None, options: Mapping[str, str]) -> DataFrame: ...

    def read_files(
        self, form: str, paths: Sequence[str], options: Mapping[str, str], as_text: Collection[str]
    ) -> DataFrame:
        """Folders whose keys are in `as_text` give their values as they are written."""


class Tables(Protocol):
    """Delta tables, as the catalog finds them."""

    @property
    def catalog(self) -> Catalog: ...

    def register_for(self, text: str, *, any_table: bool = False) -> None:
        """Makes readable the stored tables that this logic could name."""

    def folder(self, fqn: str) -> str | None:
        """None unless its files may be read directly."""

    def sql_name(self, fqn: str) -> str:
        """That under which it is stored."""

    def columns(self, fqn: str) -> StructType:
        """Of a stored table."""

    def name_of(self, fqn: str) -> str:
        """What a MERGE is to call the table as it is now."""

    def relation(self, fqn: str) -> str:
        """What follows FROM in a query of its rows."""

    def deletion(self, fqn: str, condition: str) -> str:
        """The statement that deletes those rows."""

    def table(self, fqn: str, reader: DataFrameReader | None = None) -> DataFrame:
        """Its rows, for any query of the user's."""

    def detail(self, fqn: str) -> Detail: ...

    def check_write(self, fqn: str, partitions: DataFrame | None) -> Mapping[str, str]:
        """Refuses a table, or a batch with these partition columns, that the engine would damage.

        It gives the table's constraints that the engine would not enforce, as conditions by name.
        """

    def save(
        self, frame: DataFrame, fqn: str, options: Mapping[str, str], partition_by: Sequence[str]
    ) -> None:
        """One Delta commit by `DataFrameWriter`'s overwrite, which creates the table if need be."""

    def would_lose(self, columns: StructType) -> bool:
        """Whether `save` would drop some of their metadata."""

    def overwrite_exactly(
        self, frame: DataFrame, fqn: str, columns: StructType, partition_by: Sequence[str], label: str | None
    ) -> None:
        """The slow way, for such columns."""

    def execute(self, fqn: str, statement: str) -> None:
        """One Delta commit by a statement that returns nothing of use."""

    def merge_source(self, fqn: str, query: str, width: int) -> AbstractContextManager[str]:
        """The query, or its rows in a form that is quicker to plan, which `merge` refuses once they are stale."""

    def merge(self, fqn: str, statement: str) -> int:
        """Runs a MERGE, and gives the rows inserted, updated or deleted."""

    def add_columns(self, fqn: str, columns: Sequence[NewColumn]) -> None: ...

    def set_description(self, fqn: str, text: str) -> None: ...

    def comments(self, fqn: str) -> Mapping[str, str | None]:
        """Of each column of a stored table."""

    def set_comment(self, fqn: str, column: str, text: str) -> None: ...

    def restore(self, fqn: str, number: int) -> None: ...

    def create_schema_of(self, fqn: str) -> None: ...

    def forget(self, fqn: str) -> None:
        """Drops its name from the session, and with it a table that the session's own catalog keeps."""


class Engine(Reader, Tables, Protocol):
    @property
    def spark(self) -> SparkSession: ...

    @property
    def is_cold(self) -> bool:
        """Whether it has only just started, so that the first use of anything is slow."""

    def warm(self, fqn: str) -> None:
        """Does ahead of time what the first use of this table would."""

    def seeing(self, catalog: Catalog) -> "Engine":
        """The same engine, with names resolved by that catalog."""

    def truly_typed(self, frame: DataFrame) -> DataFrame:
        """With a schema that says what is computed."""

    def in_session_zone(self, frame: DataFrame) -> DataFrame:
        """An engine may take the times that it reads to be in another zone."""

    @property
    def has_doubts(self) -> bool:
        """Whether `doubts` can give any, and `table` or `in_session_zone` can have something to mend."""

    def doubts(self, frame: DataFrame) -> list[str]:
        """A note for each way in which its rows may differ from those that Spark would give."""

    def pin(self, frame: DataFrame, fqn: str, width: int, resources: ExitStack) -> DataFrame:
        """A batch of this table, computed once however often it is read until `resources` closes."""

    def laid_out(self, frame: DataFrame, columns: Sequence[str], files: int) -> DataFrame:
        """So that it is written as about this many files, each with a range of these columns' values."""

    def collect(self, frame: DataFrame) -> list[Row]:
        """For figures and samples only; never for a batch."""

    def working_on(self, fqn: str) -> AbstractContextManager[None]:
        """Surrounds all that one worker thread does for a table."""

    def cancel(self, fqn: str) -> None:
        """Ends the jobs of that work, from another thread."""

    def stop(self) -> None: ...
