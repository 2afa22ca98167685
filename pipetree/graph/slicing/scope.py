"""The columns that the names in one SELECT can mean."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

from sqlglot import exp

from pipetree.graph.slicing.relations import Field, Mixes, Relation


class Source(NamedTuple):
    qualifier: tuple[str, ...]
    relation: Relation


@dataclass
class Scope:
    further: Callable[[Relation, str], Field]
    """Gives an open relation a column of this name."""
    sources: list[Source] = field(default_factory=list)
    columns: list[tuple[str | None, exp.Expr]] = field(default_factory=list)
    """Those of a bare `*`, in order. A column of USING is there once."""
    aliases: dict[str, exp.Expr] = field(default_factory=dict)
    """Of earlier items in the select list."""

    def qualified(self, qualifier: list[str]) -> list[Relation]:
        wanted = tuple(qualifier)
        return [each.relation for each in self.sources if each.qualifier[-len(wanted) :] == wanted]

    def resolve(self, parts: list[str]) -> exp.Expr | None:
        """As Spark does it: by the longest qualifier first. What follows the column's name is a field of it."""
        for length in reversed(range(len(parts))):
            if (value := self._column(parts[:length], parts[length])) is not None:
                for name in parts[length + 1 :]:
                    value = exp.Dot(this=value.copy(), expression=exp.to_identifier(name, quoted=True))
                return value
        return None

    def _column(self, qualifier: list[str], name: str) -> exp.Expr | None:
        if qualifier:
            relations = self.qualified(qualifier)
            found = [each.node for relation in relations for each in relation.fields if each.name == name]
        else:
            relations = [each.relation for each in self.sources]
            found = [value for own, value in self.columns if own == name]
        if found[1:]:
            raise Mixes(f"the name {name}, which several columns have")
        if found:
            return found[0]
        for relation in relations:
            if relation.is_open:
                return self.further(relation, name).node
        return None if qualifier else self.aliases.get(name)
