"""The kinds of system that a table can be loaded from."""

from typing import Literal

from pipetree.config.fields import Model, Text


class FileSystem(Model):
    type: Literal["csv", "json", "parquet"]
    path: Text


System = FileSystem

SYSTEM_TYPES: dict[str, type[System]] = {"csv": FileSystem, "json": FileSystem, "parquet": FileSystem}
