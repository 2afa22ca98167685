"""Writes the query that finds the slices which changed rows can touch.

Each step gives SQL with one column, `k0`, `k1`, …, for each expression that is wanted of a relation. Its rows include
the values of all rows that differ, before and after the change; or, for the other side of a join, of all rows.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from sqlglot import exp

from pipetree.graph.slicing.expressions import bare, follows_from, replaced, written
from pipetree.graph.slicing.relations import (
    Equality,
    Field,
    Fields,
    Join,
    Mixes,
    OneRow,
    Relation,
    Scan,
    Sealed,
    Select,
    SetOperation,
    Unnarrowed,
)

MAX_LENGTH = 200_000

Link = tuple[Relation, Relation, Equality]
"""With the members that its left and its right side are of."""


@dataclass
class Tracer:
    fields: Fields
    changes: Mapping[str, str]
    """For each table that changed, a view of the old and the new images of its changed rows."""
    views: Mapping[str, str]
    """Of each table as it is now."""
    have_one_type: Callable[[str, str], bool]
    """Of two queries with one column."""
    is_proof: bool = False
    reached: list[tuple[Scan, Sequence[exp.Expr]]] = field(default_factory=list)
    """What was wanted of changed rows."""
    is_direct: bool = True
    """Whether that was passed on as it was."""

    def rows(self, relation: Relation, wanted: Sequence[exp.Expr], changed: bool) -> str:
        for each in self._fields_in(wanted):
            if each.obstacle:
                raise Mixes(each.obstacle)
        if isinstance(relation, Sealed):
            raise Mixes(relation.clause)
        if isinstance(relation, Select):
            sql = self._select(relation, wanted, changed)
        elif isinstance(relation, Scan):
            sql = self._scan(relation, wanted, changed)
        elif isinstance(relation, SetOperation):
            sql = self._set_operation(relation, wanted, changed)
        elif isinstance(relation, Join):
            sql = self._join(relation, wanted, changed)
        else:
            assert isinstance(relation, OneRow)
            sql = _selected(wanted, "SELECT 1")
        if len(sql) > MAX_LENGTH:
            raise Unnarrowed("its joins, which are too many to follow")
        return sql

    def _is_changed(self, relation: Relation) -> bool:
        return not relation.tables.isdisjoint(self.changes)

    def _fields_in(self, values: Iterable[exp.Expr]) -> list[Field]:
        return list(dict.fromkeys(each for value in values for each in self.fields.within(value)))

    def _scan(self, scan: Scan, wanted: Sequence[exp.Expr], changed: bool) -> str:
        named = [(exp.to_identifier(each.name, quoted=True), each.ref) for each in self._fields_in(wanted)]
        columns = ", ".join(f"{written(name)} AS {ref}" for name, ref in named if name) or "1"
        views = [self.changes[scan.table]] if scan.table in self.changes else []
        if changed:
            self.reached.append((scan, wanted))
        else:
            views.append(self.views.get(scan.table, scan.table))
        return _selected(wanted, _all(f"SELECT {columns} FROM {view}" for view in views), changed)

    def _select(self, select: Select, wanted: Sequence[exp.Expr], changed: bool) -> str:
        below = [
            replaced(each, lambda node: own.values[0] if (own := self.fields.of(node)) else None)
            for each in wanted
        ]
        if changed:
            for table in select.subqueries.keys() & self.changes:
                raise Mixes(f"{select.subqueries[table]}, which reads {table}")
            for clause, keys in select.windows:
                if not all(follows_from(bare(each), list(map(bare, keys)), self.fields.of) for each in below):
                    raise Mixes(f"the window {clause}, whose PARTITION BY lacks the slice")
        return self.rows(select.source, below, changed)

    def _set_operation(self, both: SetOperation, wanted: Sequence[exp.Expr], changed: bool) -> str:
        columns, sides = self._fields_in(wanted), []
        self.is_direct &= all(map(self.fields.of, wanted))
        for index, side in enumerate(both.sides):
            is_idle = changed and not self._is_changed(side)
            rows = self.rows(side, [each.values[index] for each in columns], changed and not is_idle)
            named = ", ".join(f"k{at} AS {each.ref}" for at, each in enumerate(columns)) or "1"
            # A side without changes still has its say in the columns' types.
            sides.append(f"SELECT {named} FROM ({rows}) t" + (" WHERE false" if is_idle else ""))
        return _selected(wanted, _all(sides))

    def _join(self, join: Join, wanted: Sequence[exp.Expr], changed: bool) -> str:
        pieces: dict[exp.Expr, Relation] = {}
        for value in wanted:
            owners = self._owners(join, value)
            # A function of a column that is padded with NULL has to be applied after the padding.
            is_whole = len(owners) == 1 and all(each is owners[0] for each in join.preserved)
            for piece in [value] if is_whole else [each.node for each in self.fields.within(value)]:
                (pieces[piece],) = self._owners(join, piece)
        names = {piece: f"p{index}" for index, piece in enumerate(pieces)}
        starts = (
            filter(self._is_changed, join.members)
            if changed
            else [next(iter(pieces.values()), join.members[0])]
        )
        parts = []
        for start in starts:
            parts.append(matched := self._matched(join, start, pieces, changed))
            for kept in join.preserved:
                own = {piece: member for piece, member in pieces.items() if member is kept}
                if len(own) < len(pieces) or not pieces:
                    parts.append(self._padded(kept, start, matched, pieces, changed))
        self.is_direct &= all(value in pieces for value in wanted)
        on_top = [
            replaced(each, lambda node: exp.var(names[node]) if node in names else None) for each in wanted
        ]
        return _selected(on_top, _all(parts), changed)

    def _padded(
        self,
        kept: Relation,
        start: Relation,
        matched: str,
        pieces: Mapping[exp.Expr, Relation],
        changed: bool,
    ) -> str:
        """The rows of `kept` that may be without a match."""
        self.is_direct &= not changed
        own = [piece for piece, member in pieces.items() if member is kept]
        if changed and kept is not start:
            values, rows = [f"p{at}" if piece in own else "NULL" for at, piece in enumerate(pieces)], matched
        else:
            values = [f"k{own.index(piece)}" if piece in own else "NULL" for piece in pieces]
            rows = self.rows(kept, own, changed) if own or changed else "SELECT 1"
        return f"SELECT {_listed(values, 'p')} FROM ({rows}) t"

    def _matched(
        self, join: Join, start: Relation, pieces: Mapping[exp.Expr, Relation], changed: bool
    ) -> str:
        """The rows of `start`, joined with as few other members as are needed for the pieces."""
        links = list(self._links(join))
        found = [
            self._from_start(join, start, piece, links) or (piece, member) for piece, member in pieces.items()
        ]
        needed = [member for _, member in found if member is not start]
        if self.is_proof and changed and any(map(self._is_changed, needed)):
            raise Mixes(f"the JOIN of {min(self.changes)} with itself, which is not on the slice")
        members = _connected(start, needed, links)
        self.is_direct &= not (changed and needed)
        asked: dict[Relation, list[exp.Expr]] = {member: [] for member in members}

        def column(value: exp.Expr, member: Relation) -> str:
            asked[member] += [] if value in asked[member] else [value]
            return f"t{members.index(member)}.k{asked[member].index(value)}"

        selected = _listed([column(*each) for each in found], "p")
        conditions = [
            " AND ".join(
                f"{column(equality.left, one)} {equality.operator} {column(equality.right, other)}"
                for one, other, equality in links
                if one is member and other in members[:at]
            )
            for at, member in enumerate(members)
        ]
        sources = (
            f"({self.rows(member, asked[member], changed and member is start)}) t{at}"
            + (f" ON {conditions[at]}" if at else "")
            for at, member in enumerate(members)
        )
        return f"SELECT {selected} FROM {' JOIN '.join(sources)}"

    def _owners(self, join: Join, value: exp.Expr) -> list[Relation]:
        """Empty unless all of its fields are the join's, and plain."""
        columns = self.fields.within(value)
        owners = [None if each.obstacle else join.member_with(each) for each in columns]
        return [] if None in owners else list(dict.fromkeys(filter(None, owners)))

    def _links(self, join: Join) -> Iterator[Link]:
        for each in join.equalities:
            left, right = self._owners(join, each.left), self._owners(join, each.right)
            if len(left) == len(right) == 1 and left != right:
                yield left[0], right[0], each
                yield right[0], left[0], Equality(each.right, each.left, each.operator)

    def _from_start(
        self, join: Join, start: Relation, piece: exp.Expr, links: list[Link]
    ) -> tuple[exp.Expr, Relation] | None:
        """The piece in columns of `start` that equal its own, which saves reading its member."""
        twins: dict[str, exp.Expr] = {}
        for column in self.fields.within(piece):
            pending, seen = [column.node], {column.node}
            while pending and self._owners(join, pending[-1]) != [start]:
                known = pending.pop()
                for one, other, (left, right, _) in links:
                    is_twin = left == known and right not in seen and self.fields.of(right)
                    if is_twin and self.have_one_type(self._plain(one, left), self._plain(other, right)):
                        pending.append(right)
                        seen.add(right)
                        if other is start:
                            break
            if not pending:
                return None
            twins[column.ref] = pending[-1]
        return replaced(piece, lambda node: twins[node.name] if self.fields.of(node) else None), start

    def _plain(self, relation: Relation, value: exp.Expr) -> str:
        return Tracer(self.fields, {}, self.views, self.have_one_type).rows(relation, [value], False)


def _connected(start: Relation, needed: list[Relation], links: list[Link]) -> list[Relation]:
    """Those on the shortest ways from `start` to each that is needed, each after one that it is joined to."""
    ways = {start: [start]}
    for member in (queue := [start]):
        for one, other, _ in links:
            if one is member and other not in ways:
                ways[other] = [*ways[member], other]
                queue.append(other)
    if not ways.keys() >= set(needed):
        raise Unnarrowed("a JOIN without an equality")
    return list(dict.fromkeys([start, *(each for member in needed for each in ways[member])]))


def _listed(values: Sequence[str], prefix: str) -> str:
    return ", ".join(f"{value} AS {prefix}{index}" for index, value in enumerate(values)) or "1 AS one"


def _selected(values: Sequence[exp.Expr], rows: str, distinct: bool = False) -> str:
    return (
        f"SELECT {'DISTINCT ' if distinct else ''}{_listed(list(map(written, values)), 'k')} FROM ({rows}) t"
    )


def _all(queries: Iterable[str]) -> str:
    return " UNION ALL ".join(queries)
