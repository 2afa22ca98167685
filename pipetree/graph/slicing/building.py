"""From parsed SQL to relations. Whatever is not understood becomes `Sealed`."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from sqlglot import exp

from pipetree.graph.basis import without_default_catalog
from pipetree.graph.slicing.expressions import (
    aggregates,
    conjuncts,
    is_generator,
    obstacle_in,
    own_nodes,
    replaced,
    shown,
)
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
)
from pipetree.graph.slicing.scope import Scope, Source

MAX_RELATIONS = 2000
"""A CTE counts each time that it is read."""

_ORDERING = {"with_", "order", "sort", "cluster", "distribute"}
_UNDERSTOOD: dict[type, set[str]] = {
    exp.Select: _ORDERING
    | {
        "expressions",
        "from_",
        "joins",
        "laterals",
        "where",
        "group",
        "having",
        "qualify",
        "windows",
        "distinct",
        "hint",
    },
    exp.SetOperation: _ORDERING | {"this", "expression", "distinct"},
    exp.Subquery: _ORDERING | {"this", "alias"},
    exp.Table: {"this", "db", "catalog", "alias"},
    exp.Join: {"this", "on", "using", "side", "kind"},
    exp.Star: {"except_"},
}


class _Cte(NamedTuple):
    node: exp.CTE
    visible: "Ctes"


Ctes = Mapping[str, _Cte]


class TooLarge(Exception):
    pass


class Builder:
    """Without `schemas`, a name that several tables could have is taken to be the first one's."""

    def __init__(self, schemas: Mapping[str, Sequence[str]] | None) -> None:
        self.fields = Fields()
        self._schemas = schemas
        self._count = 0

    def relation(self, node: exp.Expr, ctes: Ctes) -> Relation:
        self._count += 1
        if self._count > MAX_RELATIONS:
            raise TooLarge
        outer, ctes = ctes, _with_own(node, ctes)
        try:
            _check(node)
            if isinstance(node, exp.Select):
                relation = self._select(node, ctes)
            elif isinstance(node, exp.SetOperation):
                relation = self._set_operation(
                    [self.relation(each, ctes) for each in (node.left, node.right)]
                )
            elif isinstance(node, exp.Subquery):
                relation = self.relation(node.this, ctes)
            elif isinstance(node, exp.Table) and isinstance(node.this, exp.Identifier):
                relation = self._table(node, ctes)
            else:
                raise Mixes(shown(node))
            return self._renamed(relation, node.alias_column_names)
        except Mixes as error:
            return Sealed(str(error), tables=_tables_in(node, outer), is_open=True)

    def column(self, relation: Relation, name: str) -> Field | None:
        found = [each for each in relation.fields if each.name == name]
        return found[0] if found else self._further(relation, name) if relation.is_open else None

    def _further(self, relation: Relation, name: str) -> Field:
        if known := [each for each in relation.fields if each.name == name]:
            return known[0]
        below = relation.starred[:1] if isinstance(relation, Select) else getattr(relation, "sides", [])
        values = [each.node for each in (self.column(side, name) for side in below) if each]
        return self.fields.add(relation, name, values, getattr(relation, "clause", None))

    def _table(self, node: exp.Table, ctes: Ctes) -> Relation:
        if not node.db and (cte := ctes.get(node.name.lower())):
            return self._renamed(self.relation(cte.node.this, cte.visible), cte.node.alias_column_names)
        name = _name_of(node)
        scan = Scan(name, tables={name}, is_open=self._schemas is None)
        for column in self._schemas[name] if self._schemas else ():
            self.fields.add(scan, column.lower(), [])
        return scan

    def _renamed(self, relation: Relation, names: Sequence[str]) -> Relation:
        if not names:
            return relation
        renamed = Select(relation, tables=relation.tables)
        for name, value in zip(names, self._by_position(relation, names), strict=True):
            self.fields.add(renamed, name.lower(), [value])
        return renamed

    def _by_position(self, relation: Relation, names: Sequence[str | None]) -> list[exp.Expr]:
        if isinstance(relation, Sealed) or (relation.is_open and self._schemas is None):
            return [self._further(relation, (name or "").lower()).node for name in names]
        if relation.is_open or len(relation.fields) != len(names):
            raise Mixes("columns that cannot be matched by position")
        return [each.node for each in relation.fields]

    def _set_operation(self, sides: list[Relation]) -> Relation:
        both = SetOperation(sides, tables=sides[0].tables | sides[1].tables)
        if sides[0].is_open and self._schemas is not None:
            raise Mixes(getattr(sides[0], "clause", "columns that cannot be matched by position"))
        both.is_open = all(each.is_open for each in sides)
        names = [each.name for each in sides[sides[0].is_open and not both.is_open].fields]
        for name, *values in zip(names, *(self._by_position(each, names) for each in sides), strict=True):
            self.fields.add(both, name, values)
        return both

    def _select(self, node: exp.Select, ctes: Ctes) -> Relation:
        _check_grouping(node)
        scope = Scope(self._further)
        source = self._from(node, scope, ctes)
        select = Select(source, tables=set(source.tables))
        for lateral in node.args.get("laterals") or ():
            made = Sealed(f"LATERAL VIEW {shown(lateral.this)}", is_open=not lateral.alias_column_names)
            for name in lateral.alias_column_names:
                self._further(made, name.lower())
            _enter(scope, (lateral.alias.lower(),), made)
        filtered = list(self._equalities(node.args.get("where"), scope))
        while isinstance(source, Join) and source.preserved in ([], source.members[:1]):
            # Only where a row that fails them cannot come back padded with NULLs.
            source.equalities += filtered if source.is_inner else []
            source = source.members[0]
        for item in node.expressions:
            self._item(item, scope, select)
        self._add_clauses(node, scope, select, ctes)
        return select

    def _item(self, item: exp.Expr, scope: Scope, select: Select) -> None:
        star = item.this if isinstance(item, exp.Column) else item
        if isinstance(star, exp.Star):
            return self._star(item, star, scope, select)
        value = item.this if isinstance(item, exp.Alias | exp.Aliases) else item
        if value is item and any(map(is_generator, own_nodes(value))):
            raise Mixes(f"{shown(item)} without a name")
        plain = value.unnest()
        own_name = plain.name if isinstance(plain, exp.Column) else None
        names = (
            [each.name for each in item.aliases]
            if isinstance(item, exp.Aliases)
            else [item.alias or own_name]
        )
        for name in names:
            resolved = self._resolved(value, scope)
            self.fields.add(select, name and name.lower(), [resolved])
            if name and value is not item:
                scope.aliases[name.lower()] = resolved

    def _star(self, item: exp.Expr, star: exp.Star, scope: Scope, select: Select) -> None:
        _check(star)
        if isinstance(item, exp.Column):
            relations = scope.qualified([part.name.lower() for part in item.parts[:-1]])
            columns = [(each.name, each.node) for relation in relations for each in relation.fields]
        else:
            relations, columns = [each.relation for each in scope.sources], scope.columns
        left_out = star.args.get("except_") or ()
        if not relations or any(each.table for each in left_out):
            raise Mixes(shown(item))
        for name, value in columns:
            if name not in [each.name.lower() for each in left_out]:
                self.fields.add(select, name, [value])
        select.starred += [each for each in relations if each.is_open]
        select.is_open = bool(select.starred)

    def _add_clauses(self, node: exp.Select, scope: Scope, select: Select, ctes: Ctes) -> None:
        named = {each.name.lower(): each for each in node.args.get("windows") or ()}
        for clause in node.iter_expressions():
            if clause.arg_key in (*_ORDERING, "from_", "windows", "hint"):
                continue
            place = {"expressions": "SELECT", "joins": "ON"}.get(clause.arg_key or "", clause.key.upper())
            inside = clause.args.get("on") if isinstance(clause, exp.Join) else clause
            for each in own_nodes(inside) if inside else ():
                if isinstance(each, exp.Query):
                    select.subqueries |= dict.fromkeys(_tables_in(each, ctes), f"the subquery in {place}")
                elif isinstance(each, exp.Window):
                    keys = named.get(each.alias.lower(), each).args.get("partition_by") or ()
                    select.windows.append((shown(each), [self._resolved(key, scope) for key in keys]))
        select.tables |= select.subqueries.keys()

    def _from(self, node: exp.Select, scope: Scope, ctes: Ctes) -> Relation:
        if not (first := node.args.get("from_")):
            return OneRow()
        left = self.relation(first.this, ctes)
        _enter(scope, _qualifier(first.this), left)
        has_comma = False
        for join in node.args.get("joins") or ():
            _check(join)
            # A comma binds more loosely than JOIN does, and the parser does not tell it from CROSS JOIN.
            if isinstance(join.this, exp.Lateral) or (has_comma and join.side in ("RIGHT", "FULL")):
                raise Mixes(shown(join))
            has_comma |= join.kind == "CROSS" or not (join.args.get("on") or join.args.get("using"))
            left = self._join(left, join, scope, ctes)
        return left

    def _join(self, left: Relation, node: exp.Join, scope: Scope, ctes: Ctes) -> Relation:
        right, before = self.relation(node.this, ctes), (list(scope.sources), list(scope.columns))
        shared: dict[str | None, Equality] = {}
        for name in (each.name.lower() for each in node.args.get("using") or ()):
            own, other = scope.resolve([name]), self.column(right, name)
            if own is None or other is None:
                raise Mixes(f"USING ({name})")
            shared[name] = Equality(own, other.node)
        _enter(scope, _qualifier(node.this), right)
        scope.columns = [
            *((name, _shared_value(node.side, pair.left, pair.right)) for name, pair in shared.items()),
            *(each for each in scope.columns if each[0] not in shared),
        ]
        equalities, tables = (
            [*shared.values(), *self._equalities(node.args.get("on"), scope)],
            left.tables | right.tables,
        )
        if node.kind in ("SEMI", "ANTI"):
            scope.sources, scope.columns = before[0], [each for each in scope.columns if each[0] in shared]
            scope.columns += [each for each in before[1] if each[0] not in shared]
            return Join([left, right], equalities, is_inner=False, tables=tables)
        if preserved := {"LEFT": [left], "RIGHT": [right], "FULL": [left, right]}.get(node.side):
            return Join([left, right], equalities, preserved, False, tables=tables)
        if isinstance(left, Join) and left.is_inner:
            return Join([*left.members, right], left.equalities + equalities, tables=tables)
        return Join([left, right], equalities, tables=tables)

    def _equalities(self, condition: exp.Expr | None, scope: Scope) -> Iterator[Equality]:
        for each in conjuncts(condition):
            sides = list(each.iter_expressions()) if isinstance(each, exp.EQ | exp.NullSafeEQ) else []
            # Spark and sqlglot bind a chain of comparisons differently.
            if sides and not any(isinstance(side, exp.Predicate | exp.Not) for side in sides):
                left, right = (self._resolved(side, scope) for side in sides)
                yield Equality(left, right, "=" if isinstance(each, exp.EQ) else "<=>")

    def _resolved(self, value: exp.Expr, scope: Scope) -> exp.Expr:
        def blocked(clause: str) -> exp.Expr:
            return self.fields.add(Sealed(clause), None, [], clause).node

        def column(node: exp.Expr) -> exp.Expr | None:
            if not isinstance(node, exp.Column):
                return None
            found = scope.resolve([part.name.lower() for part in node.parts])
            return blocked(f"the name {shown(node)}, which is no column") if found is None else found

        obstacle = obstacle_in(value)
        return blocked(obstacle) if obstacle else replaced(value, column)


def _check(node: exp.Expr) -> None:
    understood = next((keys for kind, keys in _UNDERSTOOD.items() if isinstance(node, kind)), None)
    for key, value in node.args.items() if understood else ():
        if value and understood and key not in understood:
            raise Mixes(
                {"pivots": "PIVOT", "method": "NATURAL JOIN", "joins": "a join in parentheses"}.get(
                    key, key.upper()
                )
            )
    if (with_ := node.args.get("with_")) and with_.args.get("recursive"):
        raise Mixes("WITH RECURSIVE")


def _check_grouping(node: exp.Select) -> None:
    group = node.args.get("group")
    if group and (sets := group.find(exp.Rollup, exp.Cube, exp.GroupingSets)):
        raise Mixes(f"GROUP BY with {type(sets).__name__.upper().replace('GROUPING', 'GROUPING ')}")
    keys = group.expressions if group else []
    if group and group.args.get("all"):
        keys = [each for each in node.expressions if not aggregates(each) and each.find(exp.Column, exp.Star)]
    if not keys and (group or node.args.get("having") or any(map(aggregates, node.expressions))):
        raise Mixes("an aggregate without GROUP BY")


def _with_own(node: exp.Expr, ctes: Ctes) -> Ctes:
    for cte in with_.expressions if (with_ := node.args.get("with_")) else ():
        ctes = {**ctes, cte.alias.lower(): _Cte(cte, ctes)}
    return ctes


def _tables_in(node: exp.Expr, ctes: Ctes) -> set[str]:
    """It may name too many."""
    tables, seen, pending = set[str](), set[int](), [(node, ctes)]
    while pending:
        node, ctes = pending.pop()
        for table in node.find_all(exp.Table):
            if table.db:
                tables.add(_name_of(table))
            elif (cte := ctes.get(table.name.lower())) and id(cte.node) not in seen:
                seen.add(id(cte.node))
                pending.append(cte)
    return tables


def _name_of(table: exp.Table) -> str:
    return without_default_catalog(".".join(part.name for part in table.parts))


def _qualifier(node: exp.Expr) -> tuple[str, ...]:
    names = (
        [part.name for part in node.parts] if isinstance(node, exp.Table) and not node.alias else [node.alias]
    )
    return tuple(name.lower() for name in names)


def _enter(scope: Scope, qualifier: tuple[str, ...], relation: Relation) -> None:
    scope.sources.append(Source(qualifier, relation))
    scope.columns += [(each.name, each.node) for each in relation.fields]


def _shared_value(side: str, left: exp.Expr, right: exp.Expr) -> exp.Expr:
    if side == "FULL":
        return exp.Anonymous(this="coalesce", expressions=[left.copy(), right.copy()])
    return right if side == "RIGHT" else left
