"""All that is known while one table's batch is read."""

from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import dataclass

from pyspark.sql import SparkSession
from pyspark.sql.types import StructType

from pipetree.config.pipeline import Pipeline
from pipetree.config.secrets import Secret, reveal
from pipetree.config.tables import Source, Table
from pipetree.engines.base import Engine
from pipetree.masking import hide
from pipetree.platforms import Platform


@dataclass(frozen=True)
class Reading:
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

    @property
    def source(self) -> Source:
        assert self.table.source
        return self.table.source

    def text(self, value: str | Secret) -> str:
        text = reveal(value, self.platform).replace("{object}", self.source.object)
        return hide(text) if isinstance(value, Secret) else text

    def locate(self, path: str | Secret, text: str | None = None) -> str:
        """Where the path, or the part of its text that is given, leads. What comes of a secret stays one."""
        text = self.text(path) if text is None else text
        located = self.pipeline.locate(text).rstrip("/") or "/"
        return hide(located) if isinstance(path, Secret) and text.strip("./") else located

    def options(self, values: Mapping[str, str | Secret | None]) -> dict[str, str]:
        return {key: self.text(value) for key, value in values.items() if value is not None}
