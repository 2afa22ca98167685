"""All that is known while one table's batch is read."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from datetime import tzinfo
from typing import IO

from pyspark.sql import SparkSession
from pyspark.sql.types import StructField, StructType

from pipetree.config.pipeline import Pipeline
from pipetree.config.tables import Table
from pipetree.delta.names import folded
from pipetree.engines.base import Engine
from pipetree.errors import Code, PipetreeError
from pipetree.load.positions import Position
from pipetree.load.windows import Span
from pipetree.merge import audit
from pipetree.platforms import Platform
from pipetree.sources.places import Places
from pipetree.storage.files import Files


@dataclass(frozen=True)
class Reading(Places):
    engine: Engine
    spark: SparkSession
    """What logic is given."""
    pipeline: Pipeline
    platform: Platform
    table: Table
    init: bool
    stored: StructType | None
    """The columns that the batch will join; None where it becomes the table."""
    resources: ExitStack
    """Closed once the batch is written."""
    notes: dict[str, None] = field(default_factory=dict)
    """For the table's result, in order and each once."""
    redirected: set[str] = field(default_factory=set)
    """The environment's tables that its logic was given in place of production's."""
    handed_over: list[str] = field(default_factory=list)
    """Local files that the engine reads by itself."""
    source_zone: tzinfo | None = None
    """That of a text file's times without an offset, if it is not the session's."""
    taken_up_to: Position | None = None
    """A source may leave out the rows that lie before it."""
    span: Span = field(default_factory=Span)
    """Of a table with a `window`. A source may leave out the rows outside it."""

    def files(self, path: str) -> Files:
        return self.engine.files(path)

    @property
    def stored_fields(self) -> list[StructField]:
        """Without those that pipetree adds."""
        fields = self.stored or ()
        return [
            each for each in fields if not audit.is_ours(each.name) and each.name != self.table.surrogate_key
        ]

    def temporary_folder(self) -> str:
        return self.resources.enter_context(tempfile.TemporaryDirectory(prefix="pipetree"))

    @contextmanager
    def opened(self, path: str) -> Iterator[IO[bytes]]:
        """A file that was listed."""
        try:
            file = self.engine.open(path)
        except FileNotFoundError:
            raise vanished(path) from None
        with file:
            yield file

    def check_files(self) -> None:
        """Once the batch is computed. An engine may pass over a file that has vanished since it was listed."""
        while self.handed_over:
            if not os.path.exists(path := self.handed_over.pop()):
                raise vanished(path)


def vanished(path: str) -> PipetreeError:
    return PipetreeError(Code.SOURCE_UNREADABLE, "the file vanished during the run", path)


def merge_key(table: Table) -> set[str]:
    """The folded names of the columns by which its rows are merged, if they are."""
    return set(map(folded, table.business_key if table.is_scd else ()))
