"""The names that a session knows. Like a session that was handed in, it outlives a run."""

from collections.abc import Iterable

from pipetree.load.catalog import Catalog, Registration
from pipetree_fakes.table import FakeTable


class FakeSession:
    def __init__(self) -> None:
        self._folders: dict[str, FakeTable] = {}
        self._names: dict[str, str] = {}

    def at(self, folder: str) -> FakeTable:
        if folder not in self._folders:
            self._folders[folder] = FakeTable(folder)
        return self._folders[folder]

    def find(self, catalog: Catalog, fqn: str) -> FakeTable:
        """As on Spark, a stored table is reached by its name."""
        place = catalog.find(fqn)
        return self.at(self._names[place.fqn] if place.is_stored else str(place.folder))

    def has_table(self, fqn: str) -> bool:
        return fqn in self._names

    def tables(self) -> Iterable[str]:
        return self._names

    def registration(self, fqn: str) -> Registration | None:
        return Registration(self._names[fqn], True, True) if fqn in self._names else None

    def register(self, fqn: str, folder: str) -> None:
        self._names[fqn] = folder

    def unregister(self, fqn: str) -> None:
        del self._names[fqn]

    def children(self, folder: str) -> list[str]:
        return ["0.json"] if self.at(folder.removesuffix("/_delta_log")).states else []

    def is_same_folder(self, registered: str, folder: str) -> bool:
        return registered == folder
