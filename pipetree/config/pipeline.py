"""A whole pipeline file, loaded."""

import re
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from pipetree.config.document import Document
from pipetree.config.fields import Model, Text
from pipetree.config.incremental import Flags
from pipetree.config.logic import Logic
from pipetree.config.secrets import Value
from pipetree.config.systems import DeltaSystem, StreamSystem, System
from pipetree.config.tables import SchemaPolicy, Strategy, Table
from pipetree.config.zones import ZONE, check_zone
from pipetree.platforms import DatabricksPlatform, FabricPlatform, Platform, detect

EngineType = Literal["spark", "sail"]
RUN_LOG = "_meta.pipeline_run_log"


class EngineKeys(Model):
    type: EngineType = "spark"
    warehouse: Text | None = None
    packages: tuple[Text, ...] = ()
    master: Text | None = None
    remote: Value | None = None
    tuning: Literal["auto", "small", "large", "none"] = "auto"
    secret_store: Text | None = None
    state: Text | None = None
    timezone: Annotated[str, AfterValidator(check_zone)] | None = None
    conf: dict[str, Value] = Field(default_factory=dict)

    @model_validator(mode="after")
    def _one_way_to_spark(self) -> Self:
        if self.master and self.remote:
            raise ValueError("`master` and `remote` exclude one another")
        if self.timezone and self.conf.get(ZONE, self.timezone) != self.timezone:
            raise ValueError(f"`timezone` and `conf` name different zones; remove {ZONE}")
        return self


class Retry(Model):
    max_attempts: int = Field(default=3, ge=1, le=1000)
    base_delay: float = Field(default=0.5, ge=0, le=86_400)
    max_delay: float = Field(default=30.0, ge=0, le=86_400)
    extended: bool = False


class Defaults(Model):
    strategy: Strategy | None = None
    schema_policy: SchemaPolicy = "evolve"
    allow_init: bool = True
    require_selection: bool = False
    skip_unchanged: bool = False
    retry: Retry = Field(default_factory=Retry)
    system_columns: Any = None


@dataclass(frozen=True)
class Pipeline:
    base_dir: Path
    """The file's folder, absolute. Relative paths in the file start here."""
    engine: EngineKeys
    defaults: Defaults
    systems: dict[str, System]
    tables: dict[str, Table]
    logic: dict[str, Logic]
    vars: dict[str, str] = field(default_factory=dict)
    given_vars: frozenset[str] = frozenset()
    """Those that the caller set, and not the file."""
    secret_vars: frozenset[str] = frozenset()
    views: dict[str, str] = field(default_factory=dict)
    """Each view's query, by its name in lower case. It reads only stored tables."""
    environment: str | None = None
    """None is production."""
    document: Document | None = None
    """Its `unit_tests` are read only when they are needed, so that a stale one never stops a run."""

    def locate(self, path: str) -> str:
        """A path from the file as the engine must be given it: an absolute path, or a URL as it is."""
        if isinstance(self._platform, DatabricksPlatform | FabricPlatform):
            return (
                re.sub(r"^file:/+", "file:/", path)
                if is_url(path)
                else self._platform.locate(path, self.base_dir)
            )
        path = without_file_scheme(path)
        return path if is_url(path) else str(self.base_dir / Path(path).expanduser())

    @cached_property
    def _platform(self) -> Platform:
        return detect()

    def is_stream(self, table: Table) -> bool:
        return table.source is not None and isinstance(self.systems.get(table.source.system), StreamSystem)

    def is_incremental(self, table: Table) -> bool:
        """Whether each batch holds only what is new."""
        has_watermark = bool(table.source and table.source.watermark)
        return self.is_stream(table) or has_watermark or self.takes_new_rows(table)

    def takes_new_rows(self, table: Table) -> bool:
        if table.source is None:
            return bool(table.new_rows_of)
        system = self.systems.get(table.source.system)
        return isinstance(system, DeltaSystem) and (system.new_rows or table.source.new_rows)

    def may_skip(self, table: Table, flags: Flags) -> bool:
        """Whether it is left alone when nothing that it is built from has changed."""
        if table.incremental or self.takes_new_rows(table):
            return True
        if table.skip_unchanged is not None:
            return table.skip_unchanged
        adds_rows_each_run = table.strategy == "append" and not self.is_incremental(table)
        return (self.defaults.skip_unchanged or flags.skip_unchanged) and not adds_rows_each_run

    def quarantines(self) -> dict[str, str]:
        """Each quarantine table's fqn, with that of the table that writes it."""
        return {table.quarantine.fqn: fqn for fqn, table in self.tables.items() if table.quarantine}

    @property
    def import_folders(self) -> list[str]:
        """Those of the pipeline file and of each Python logic file."""
        beside_logic = (logic.path.absolute().parent for logic in self.logic.values() if not logic.is_sql)
        return list(dict.fromkeys(map(str, [self.base_dir, *beside_logic])))

    @property
    def warehouse(self) -> str:
        return self.locate(self.engine.warehouse or "spark-warehouse")


def is_url(path: str) -> bool:
    return "://" in path or path.startswith(("dbfs:/", "file:/"))


def without_file_scheme(path: str) -> str:
    return re.sub(r"^file:/+", "/", path)


def folder_of(fqn: str) -> str:
    """Below a warehouse."""
    return fqn.lower().replace(".", ".db/")
