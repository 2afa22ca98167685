"""Lineage across a project's tables and views."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from pipetree.config.tables import Table
from pipetree.delta.names import folded
from pipetree.graph.project import Project
from pipetree.lineage.query import relation_of
from pipetree.lineage.relation import UNKNOWN, Relation

_AUDIT = ("_inserted_at", "_updated_at", "_is_deleted", "_execution_id", "_source_system")
_HISTORY = ("_valid_from", "_valid_to", "_is_current")


class Reach(NamedTuple):
    columns: list[str]
    """The nearest first."""
    unknown: list[str]
    """The tables at which it may go on, in a way that cannot be read."""


class Lineage:
    """Names are in lower case. `stored` has the columns of those tables that are known to be stored."""

    def __init__(self, project: Project, stored: Mapping[str, Sequence[str]]) -> None:
        self._project, self._stored = project.as_written, stored
        self._declared = {fqn.lower(): fqn for fqn in self._project.tree.order}
        self.relations: dict[str, Relation] = {}
        self._readers: dict[str, list[str]] = {}
        for name, fqn in self._declared.items():
            self.relations[name] = self._of_table(self._project.pipeline.tables[fqn])
            for parent in self._project.tree.parents[fqn]:
                self._readers.setdefault(parent.lower(), []).append(name)

    def origins(self, column: str) -> list[str]:
        """The nearest. Where there may be others, its table comes as `TABLE.?`."""
        table, _, name = column.rpartition(".")
        found = self.relations[table].get(name) if table in self.relations else None
        # A source's column is its own origin.
        return [
            f"{table}.{UNKNOWN}" if each == UNKNOWN else each
            for each in sorted(found or ())
            if each != column
        ]

    def uses(self, column: str) -> Iterator[str]:
        """A table where it may be used in a way that cannot be read comes as `TABLE.?`."""
        table, _, name = column.rpartition(".")
        for reader in self._readers.get(table, ()):
            relation = self.relations[reader]
            yield from (f"{reader}.{own}" for own, origins in relation.columns if column in origins)
            if relation.listed(name) is None and column in (relation.get(name) or ()):
                yield f"{reader}.{name}"
            is_unclear = UNKNOWN in relation.unlisted or (
                table in relation.unlisted and relation.unlisted[1:]
            )
            if is_unclear or any(UNKNOWN in origins for _, origins in relation.columns):
                yield f"{reader}.{UNKNOWN}"

    def upstream(self, column: str) -> Reach:
        return _reach(column, self.origins)

    def downstream(self, column: str) -> Reach:
        return _reach(column, self.uses)

    def _of_table(self, table: Table) -> Relation:
        name, logic = table.fqn.lower(), self._project.pipeline.logic.get(table.fqn)
        if logic and logic.is_sql:
            found = relation_of(logic.text, self._as_read)
        else:
            found = Relation([], [UNKNOWN if logic else name])
        if table.is_view:
            return found
        generated = [*_AUDIT, *(_HISTORY if table.strategy == "scd2" else ())]
        new_names = {
            folded(old): folded(new)
            for old, new in table.renamed_columns.items()
            if found.listed(folded(new)) is None
        }
        columns = [(new_names.get(folded(own), folded(own)), origins) for own, origins in found.columns]
        key = [(table.surrogate_key.lower(), frozenset[str]())] if table.surrogate_key else []
        if found.unlisted and name in self._stored:
            listed = dict(columns)
            columns = [
                (own, listed.get(own, found.get(own) or frozenset()))
                for own in map(str.lower, self._stored[name])
            ]
            found = Relation()
        own = [
            each
            for each in columns
            if each[0] not in (*_AUDIT, *_HISTORY, *dict(key)) and not each[0].startswith("_pipetree_")
        ]
        return Relation(
            [*key, *own, *((each, frozenset[str]()) for each in generated)], found.unlisted, found.left_out
        )

    def _as_read(self, name: str) -> Relation:
        """Each of its columns has itself as its origin."""
        if (known := self.relations.get(name)) is None:
            stored = self._stored.get(name)
            known = Relation([(each.lower(), frozenset()) for each in stored or ()], [] if stored else [name])
        columns = [(own, frozenset([f"{name}.{own}"])) for own, _ in known.columns]
        return Relation(columns, [name] if known.unlisted else [], known.left_out)


def is_generated(column: str) -> bool:
    return column in (*_AUDIT, *_HISTORY)


def _reach(column: str, step: Callable[[str], Iterable[str]]) -> Reach:
    found = [column]
    seen = {column}
    for each in found:
        for other in () if each.endswith(UNKNOWN) else step(each):
            if other not in seen:
                seen.add(other)
                found.append(other)
    unknown = [each.removesuffix(f".{UNKNOWN}") for each in found if each.endswith(UNKNOWN)]
    return Reach([each for each in found[1:] if not each.endswith(UNKNOWN)], unknown)
