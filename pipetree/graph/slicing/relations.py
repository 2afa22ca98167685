"""A query, reduced to where its columns come from and which rows can meet."""

from dataclasses import dataclass, field
from typing import NamedTuple

from sqlglot import exp


class Equality(NamedTuple):
    left: exp.Expr
    right: exp.Expr
    operator: str = "="


class Unnarrowed(Exception):
    """It cannot be told which slices a change touches."""


class Mixes(Unnarrowed):
    """The clause that the message names computes one slice from the rows of others."""


@dataclass(eq=False)
class Field:
    """A column. In an expression it stands as a `Var` with its `ref`."""

    ref: str
    name: str | None
    owner: "Relation"
    values: list[exp.Expr] = field(default_factory=list)
    """In the fields below: one for a SELECT, and one for each side of a UNION."""
    obstacle: str | None = None
    """The clause by which it depends on more than one row."""

    @property
    def node(self) -> exp.Expr:
        return exp.Var(this=self.ref)


@dataclass(eq=False, kw_only=True)
class Relation:
    tables: set[str] = field(default_factory=set)
    """All that are read at or below it."""
    fields: list[Field] = field(default_factory=list)
    is_open: bool = False
    """It may have further columns."""


@dataclass(eq=False)
class Scan(Relation):
    table: str


@dataclass(eq=False)
class OneRow(Relation):
    """What a SELECT without FROM reads."""


@dataclass(eq=False)
class Sealed(Relation):
    """Any of its rows may depend on any that it reads."""

    clause: str


@dataclass(eq=False)
class Select(Relation):
    source: Relation
    starred: list[Relation] = field(default_factory=list)
    """Open relations that a `*` takes further columns from."""
    windows: list[tuple[str, list[exp.Expr]]] = field(default_factory=list)
    """The clause of each, and what it is partitioned by."""
    subqueries: dict[str, str] = field(default_factory=dict)
    """For each table that an expression reads, the clause."""


@dataclass(eq=False)
class SetOperation(Relation):
    sides: list[Relation]


@dataclass(eq=False)
class Join(Relation):
    members: list[Relation]
    equalities: list[Equality]
    preserved: list[Relation] = field(default_factory=list)
    """Of an outer join, which has two members, those whose rows stay without a match."""
    is_inner: bool = True

    def member_with(self, column: Field) -> Relation | None:
        return next((each for each in self.members if _offers(each, column)), None)


def _offers(relation: Relation, column: Field) -> bool:
    return (
        relation.member_with(column) is not None if isinstance(relation, Join) else column.owner is relation
    )


class Fields:
    """All fields of one query."""

    def __init__(self) -> None:
        self._by_ref: dict[str, Field] = {}

    def __len__(self) -> int:
        return len(self._by_ref)

    def add(
        self, owner: Relation, name: str | None, values: list[exp.Expr], obstacle: str | None = None
    ) -> Field:
        below = (each.obstacle for value in values for each in self.within(value))
        new = Field(f"f_{len(self)}", name, owner, values, obstacle or next(filter(None, below), None))
        self._by_ref[new.ref] = new
        owner.fields.append(new)
        return new

    def of(self, node: exp.Expr) -> Field | None:
        return self._by_ref.get(node.name) if isinstance(node, exp.Var) else None

    def within(self, value: exp.Expr) -> list[Field]:
        return list(dict.fromkeys(filter(None, map(self.of, value.walk()))))
