"""The few things that differ between the ways of reaching Spark.

Every action and every commit goes through an `Engine`, so that tests can fail each in turn.
"""

from collections.abc import Mapping
from contextlib import AbstractContextManager
from typing import Protocol

from pyspark.sql import DataFrame, Row, SparkSession


class Engine(Protocol):
    @property
    def spark(self) -> SparkSession: ...

    def exists(self, fqn: str) -> bool:
        """Whether the table is stored. If so, the session can now read it by name."""

    def register_for(self, sql: str | None) -> None:
        """Makes readable every stored table that `sql` could name; all of them if there is no SQL to go by."""

    def pin(self, frame: DataFrame) -> DataFrame:
        """A frame whose rows are computed once, however often it is read."""

    def collect(self, frame: DataFrame) -> list[Row]:
        """For figures and samples only; never for a batch."""

    def save(self, frame: DataFrame, fqn: str, mode: str, options: Mapping[str, str]) -> None:
        """One Delta commit by `DataFrameWriter`, which creates the table if need be."""

    def merge(self, fqn: str, statement: str) -> int:
        """Runs a MERGE, and gives the rows inserted, updated or deleted."""

    def working_on(self, fqn: str) -> AbstractContextManager[None]:
        """Surrounds all that one worker thread does for a table."""

    def stop(self) -> None: ...
