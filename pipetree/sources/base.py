"""What a `custom` system's class is handed."""

from dataclasses import dataclass
from pathlib import Path
from types import SimpleNamespace

from pyspark.sql import SparkSession

from pipetree.config.tables import Table
from pipetree.platforms import Platform

__all__ = ["SourceContext"]


@dataclass(frozen=True)
class SourceContext:
    spark: SparkSession
    table: Table
    system: SimpleNamespace
    """The system's keys as attributes, with secrets resolved."""
    platform: Platform
    base_dir: Path
    init: bool = False
