"""Whole tables in memory. As on an object store, a copy or a drop can be killed when it is half done."""

from collections.abc import Collection
from dataclasses import dataclass

from pipetree.load.catalog import Catalog
from pipetree.load.log import Version
from pipetree_fakes.engine import FakeEngine
from pipetree_fakes.session import FakeSession
from pipetree_fakes.table import FakeTable


@dataclass(frozen=True)
class FakeShelf:
    engine: FakeEngine
    session: FakeSession
    catalog: Catalog

    def is_stored(self, name: str) -> bool:
        return bool(self.log(name).states)

    def log(self, name: str) -> FakeTable:
        return self.session.at(str(self.catalog.folder_for(name)))

    def copies_no_data(self, name: str) -> bool:
        return False

    def copy(self, name: str, to: str) -> Version:
        table, other = self.log(name), self.log(to)
        assert not other.states, f"{to} is in the way"
        for versions in (len(table.states) // 2, len(table.states)):
            self._step()
            other.become_copy_of(table, versions)
        version = other.head()
        assert version
        return version

    def move(self, name: str, to: str) -> None:
        self.copy(name, to)

    def drop(self, name: str) -> None:
        self.catalog.check_writable(name)
        if (table := self.log(name)).states:
            self._step()
            table.become_copy_of(table, len(table.states) // 2)
            self._step()
        table.drop()
        self.catalog.forget(name)

    def drop_schema(self, schema: str) -> None:
        self._step()

    def why_not_restorable(self, name: str, version: Version) -> str | None:
        return "its files have been vacuumed" if version.number < self.log(name).first_restorable else None

    def restore(self, name: str, version: Version) -> None:
        self.catalog.check_writable(name)
        self._step()
        assert version.number >= self.log(name).first_restorable, "its files are gone"
        self.log(name).restore(version.number, self.engine.runtime.now())

    def changes_only(self, name: str, number: int, runs: Collection[int]) -> bool:
        states = self.log(name).states
        changed = set(states[number].rows) ^ set(states[number - 1].rows if number else ())
        return all(row.execution_id in runs for row in changed)

    def next_key(self, name: str) -> int:
        return self.log(name).state.next_key or 0

    def set_next_key(self, name: str, key: int) -> None:
        self._step()
        self.log(name).commit(self.log(name).state._replace(next_key=key), self.engine.runtime.now())

    def _step(self) -> None:
        self.engine.runtime.sleep(0.01)
