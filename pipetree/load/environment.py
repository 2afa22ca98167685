"""An environment: the tables that it has taken from production, and how it takes one.

A copy is recorded as begun, so that it can be cleared away, and as done once its table, its quarantine and its records
are whole. Until then the environment does not have that table.
"""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from pipetree.config.environments import name_in
from pipetree.config.pipeline import RUN_LOG
from pipetree.config.tables import Table, quarantine_of
from pipetree.errors import Code, PipetreeError
from pipetree.graph.dependencies import reads_of
from pipetree.graph.project import Project
from pipetree.load.catalog import Catalog
from pipetree.load.continued import Clone
from pipetree.load.journal import Journal
from pipetree.load.log import Version, has_same_rows
from pipetree.load.renaming import unfinished_renames
from pipetree.load.shelf import Shelf
from pipetree.storage.records import Store
from pipetree.storage.undos import Undos

_FOLDER = "copies"
_ALL_RECORDS = ("tables", "sources", "runs", "results", "before", "undos", _FOLDER)


class Copy(NamedTuple):
    of: str
    """Production's table, which has another name if a rename has yet to run there."""
    version: Version | None
    at: float
    clones: Mapping[str, Clone]
    """The table and its quarantine, where their logs did not come along."""

    @staticmethod
    def from_data(data: Mapping[str, Any]) -> "Copy":
        clones = {name: Clone(of, Version(*base), own) for name, (of, base, own) in data["clones"].items()}
        return Copy(data["of"], data["version"] and Version(*data["version"]), data["at"], clones)


@dataclass(frozen=True)
class Environment:
    name: str
    store: Store
    production: Store
    shelf: Shelf
    """It knows each table by the name that it is stored under."""
    clock: Callable[[], float]

    @property
    def exists(self) -> bool:
        return bool(self.store.names(_FOLDER) or self.store.names("runs"))

    def copies(self) -> dict[str, Copy]:
        return {fqn: Copy.from_data(self.store.read(_FOLDER, f"{fqn}-done")) for fqn in self._at("done")}

    def claimed(self) -> set[str]:
        """Its tables, whole or not."""
        return set(self._at("begun"))

    def show_in(self, catalog: Catalog, tables: Collection[Table], written: Collection[str]) -> None:
        """From now on that catalog finds the environment's tables. Those in `written` need not be stored yet."""
        catalog.environment, catalog.moved, catalog.clones = self.name, {}, {}
        for table in tables:
            if (old := self.source_of(table)) != table.fqn.lower():
                catalog.moved |= {
                    table.fqn.lower(): old,
                    quarantine_of(table.fqn.lower()): quarantine_of(old),
                }
        for fqn, copy in self.copies().items():
            if fqn in written or self.shelf.is_stored(name_in(self.name, fqn)):
                catalog.moved |= {name: name_in(self.name, name) for name in (fqn, quarantine_of(fqn))}
                catalog.clones |= copy.clones

    def source_of(self, table: Table) -> str:
        old, fqn = table.renamed_from, table.fqn.lower()
        return old if old and not self.shelf.is_stored(fqn) and self.shelf.is_stored(old) else fqn

    def has_fallen_behind(self, fqn: str, copy: Copy) -> bool:
        """Whether production's rows have changed since they were copied."""
        log = self.shelf.log(copy.of if self.shelf.is_stored(copy.of) else fqn)
        return not has_same_rows(log, copy.version, log.head())

    def take(self, project: Project, selected: Collection[str]) -> None:
        """Children come first, so that none has read further in a parent than that parent's copy goes."""
        copies, tables = self.copies(), project.pipeline.tables
        due = [
            tables[fqn]
            for fqn in reversed(project.tree.order)
            if fqn in selected and fqn.lower() not in copies
        ]
        if not due:
            return
        names = [name for table in due for name in (table.fqn.lower(), table.renamed_from) if name]
        Undos(self.production).check_clear(names)
        for new, old in unfinished_renames(self.production).items():
            if new in names or old in names:
                message = f"production's rename of {old} to {new} has not finished; its next run finishes it"
                raise PipetreeError(Code.ENVIRONMENT_UNUSABLE, message)
        begun = self.claimed()
        for table in due:
            self._check_parent(table, copies)
            self._copy(table, _has_history(project, table), table.fqn.lower() in begun)

    def clear(self) -> None:
        """A table stops being the environment's before any of it goes."""
        for fqn in self._at("done"):
            self.store.remove(_FOLDER, f"{fqn}-done")
        for fqn in (tables := sorted(self.claimed())):
            self._discard(fqn)
        self.shelf.drop(name_in(self.name, RUN_LOG))
        for schema in sorted({name_in(self.name, fqn).partition(".")[0] for fqn in [*tables, RUN_LOG]}):
            self.shelf.drop_schema(schema)
        for folder in _ALL_RECORDS:
            self.store.remove(folder)

    def _copy(self, table: Table, has_history: bool, was_begun: bool) -> None:
        shelf, fqn, source = self.shelf, table.fqn.lower(), self.source_of(table)
        pairs = ((source, fqn), (quarantine_of(source), quarantine_of(fqn)))[: 1 + bool(table.quarantine)]
        if was_begun:
            self._discard(fqn)
        else:
            for name in (name_in(self.name, each) for each in (fqn, quarantine_of(fqn))):
                if shelf.is_stored(name):
                    message = f"{name} is stored, but this environment did not make it. Choose another name"
                    raise PipetreeError(Code.ENVIRONMENT_UNUSABLE, message)
            self.store.write(_FOLDER, f"{fqn}-begun", None)
        version, clones = shelf.log(source).head(), {}
        if has_history or (version and shelf.copies_no_data(source)):
            for of, name in filter(lambda pair: shelf.is_stored(pair[0]), pairs):
                base = shelf.copy(of, to := name_in(self.name, name))
                version = base if name == fqn else version
                if (own := shelf.log(to).head()) and own.table_id != base.table_id:
                    clones[name] = Clone(of, base, own.table_id)
            # After the table, since records that are ahead of it can be taken back, and those behind it cannot.
            Journal(self.production, source, self.clock).read(version, forgive_damage=True).copy_to(
                self.store, fqn
            )
        self.store.write(_FOLDER, f"{fqn}-done", Copy(source, version, self.clock(), clones)._asdict())

    def _check_parent(self, table: Table, copies: Mapping[str, Copy]) -> None:
        parent = (table.new_rows_of or (table.source.object if table.source else "")).lower()
        if parent in copies and (copied := copies[parent].version):
            journal = Journal(self.production, self.source_of(table), self.clock).read(
                None, forgive_damage=True
            )
            ends = [journal.taken["position"], *([journal.pending.end] if journal.pending else [])]
            read = [Version(*end["version"]) for end in ends if "version" in end]
            if any(each.table_id != copied.table_id or each.number > copied.number for each in read):
                message = f"production's {table.fqn} has read rows of {parent} that came after this environment's copy"
                raise PipetreeError(
                    Code.ENVIRONMENT_UNUSABLE, f"{message}. Start from a new one with --fresh"
                )

    def _discard(self, fqn: str) -> None:
        for name in (fqn, quarantine_of(fqn)):
            self.shelf.drop(name_in(self.name, name))
        Journal(self.store, fqn, self.clock).remove()

    def _at(self, stage: str) -> list[str]:
        return [name.partition("-")[0] for name in self.store.names(_FOLDER) if name.endswith(f"-{stage}")]


def _has_history(project: Project, table: Table) -> bool:
    """Whether what a load leaves can depend on what is stored."""
    logic = project.pipeline.logic.get(table.fqn)
    if table.strategy != "replace" or table.window or table.sliced_by or table.quarantine:
        return True
    return bool(logic and (not logic.is_sql or table.fqn.lower() in reads_of(project.pipeline, table).names))
