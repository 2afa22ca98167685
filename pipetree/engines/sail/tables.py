"""How Sail finds and reads stored tables."""

import os
import re
from functools import cache, cached_property
from typing import TYPE_CHECKING, Self

from pyspark.sql import DataFrame, DataFrameReader
from pyspark.sql.types import StructType

from pipetree.config.pipeline import is_url
from pipetree.engines.base import Detail
from pipetree.engines.names import SailNames
from pipetree.engines.sail.delta_rs import detail_of
from pipetree.engines.sail.reading import SailReader
from pipetree.engines.sail.statistics import (
    READ_EXACTLY,
    could_mislead,
    misleads,
    unfiltered,
    unfiltered_in_sql,
)
from pipetree.load.catalog import Catalog

if TYPE_CHECKING:
    from functools import _lru_cache_wrapper

    from deltalake import DeltaTable


class SailTables(SailReader):
    _names: SailNames

    def columns(self, fqn: str) -> StructType:
        """Sail reads the log for each answer, and a load asks often."""
        folder = self.catalog.find(fqn).folder
        if not folder or (version := self._version(fqn)) is None:
            return super().columns(fqn)
        if self._columns.get(folder, (None,))[0] != version:
            self._columns[folder] = version, super().columns(fqn)
        return self._columns[folder][1]

    def warm(self, fqn: str) -> None:
        """It keeps nothing of a table's log from one query to the next."""
        if self.catalog.find(fqn).is_stored:
            self.columns(fqn)

    def seeing(self, catalog: Catalog) -> Self:
        other = super().seeing(catalog)
        other._columns, other._misleads = self._columns, self._misleads
        return other

    def forget(self, fqn: str) -> None:
        """Another table in that folder would count its versions from 0 again."""
        super().forget(fqn)
        self._columns.clear()
        self._misleads.cache_clear()

    def name_of(self, fqn: str) -> str:
        """A table whose statistics would mislead Sail gets a second name, under which they are not used."""
        if not (self.catalog.find(fqn).is_stored and could_mislead(self.columns(fqn))):
            return self.sql_name(fqn)
        version = self._version(fqn)
        if version is None or not self._misleads(path := self._path(fqn), version):
            return self.sql_name(fqn)
        return self._names.second_name(self.catalog.stored_name(fqn), path, READ_EXACTLY)

    def relation(self, fqn: str) -> str:
        return name if (name := self.name_of(fqn)) == self.sql_name(fqn) else unfiltered_in_sql(name)

    def deletion(self, fqn: str, condition: str) -> str:
        """A DELETE copies a file's other rows by its statistics, under either name."""
        if (name := self.name_of(fqn)) == self.sql_name(fqn):
            return super().deletion(fqn, condition)
        source = "(SELECT 1 AS _pipetree) s ON false"
        return f"MERGE INTO {name} t USING {source} WHEN NOT MATCHED BY SOURCE AND {condition} THEN DELETE"

    def table(self, fqn: str, reader: DataFrameReader | None = None) -> DataFrame:
        rows = (reader or self.spark).table(name := self.name_of(fqn))
        return rows if name == self.sql_name(fqn) else unfiltered(rows)

    def register_for(self, text: str, *, any_table: bool = False) -> None:
        """Sail's names are case-sensitive, so a table is registered in each spelling that the logic has."""
        stored = {place.fqn: place.folder for place in self.catalog.find_named_in(text, any_table=any_table)}
        for schema, name in set(re.findall(r"(?=\b(\w+)`?\.`?(\w+))", text, re.ASCII)):
            if not (fqn := f"{schema}.{name}").islower() and (folder := stored.get(fqn.lower())):
                self._names.register(fqn, folder)

    def folder(self, fqn: str) -> str:
        """Sail has no DESCRIBE HISTORY, so the files of a table that the session's user registered are read too."""
        if folder := super().folder(fqn):
            return folder
        registration = self._names.registration(self.catalog.stored_name(fqn))
        assert registration
        return registration.folder

    def detail(self, fqn: str) -> Detail:
        return detail_of(self._delta(fqn))

    @cached_property
    def _columns(self) -> dict[str, tuple[int, StructType]]:
        return {}

    @cached_property
    def _misleads(self) -> "_lru_cache_wrapper[bool]":
        return cache(misleads)

    def _version(self, fqn: str) -> int | None:
        """None for a table of the session's that is no Delta table."""
        if not (path := self._path(fqn)):
            return None
        names = self.files(path).children(f"{path}/_delta_log")
        return max((int(name[:20]) for name in names if re.fullmatch(r"\d{20}\.json", name)), default=None)

    def _delta(self, fqn: str) -> "DeltaTable":
        from deltalake import DeltaTable

        return DeltaTable(self._path(fqn))

    def _session_names(self) -> SailNames:
        return SailNames(self.spark, self.files, self._plain)

    def _path(self, fqn: str) -> str:
        return self._plain(self.folder(fqn))

    def _plain(self, folder: str) -> str:
        below = folder.removeprefix(f"{self.catalog.warehouse}/")
        return folder if below == folder else f"{self._plain_warehouse}/{below}"

    @cached_property
    def _plain_warehouse(self) -> str:
        warehouse = self.catalog.warehouse
        assert warehouse
        if not is_url(warehouse):
            os.makedirs(warehouse, exist_ok=True)
        return self.readable(warehouse)
