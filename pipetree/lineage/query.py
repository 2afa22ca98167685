"""The columns that each value of a query is computed from. One that only filters, joins or sorts is not among them.

sqlglot's own lineage needs every table's columns, and a project that has never run does not know its sources'.
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field

from sqlglot import TokenType, exp

from pipetree.graph.parsing import Unparsable, parse, tokens_of
from pipetree.graph.scripts import ExtraStatement, script_of
from pipetree.lineage.relation import UNKNOWN, Origins, Relation, opaque, union

Tables = Callable[[str], Relation]
"""From a full name in lower case."""


def relation_of(sql: str, tables: Tables) -> Relation:
    try:
        query = script_of(sql).query
        # Its operators are parsed as others that only read the same tables.
        if "|>" in query and any(token.token_type == TokenType.PIPE_GT for token in tokens_of(query)):
            return opaque()
        return _Scope(tables, {}).relation(parse(query)[-1])
    except (ExtraStatement, Unparsable, RecursionError, IndexError):
        return opaque()


@dataclass
class _Scope:
    tables: Tables
    ctes: Mapping[str, Relation]
    outer: "_Scope | None" = None
    sources: list[tuple[str, Relation]] = field(default_factory=list)
    everything: Relation = field(default_factory=Relation)
    """What `*` gives."""
    selected: Relation = field(default_factory=Relation)
    windows: Mapping[str, exp.Expr] = field(default_factory=dict)

    def relation(self, node: exp.Expr) -> Relation:
        scope = _Scope(self.tables, self.ctes, self)
        with_ = node.args.get("with_")
        for cte in with_.expressions if with_ else ():
            own = {cte.alias.lower(): opaque()} if with_ and with_.args.get("recursive") else {}
            inner = _Scope(self.tables, {**scope.ctes, **own}, self).relation(cte.this)
            scope.ctes = {**scope.ctes, cte.alias.lower(): _aliased(inner, cte)}
        if node.args.get("pivots") or (not isinstance(node, exp.Select) and node.args.get("joins")):
            return opaque()
        if isinstance(node, exp.Select):
            return scope._select(node)
        if isinstance(node, exp.SetOperation):
            return _combined(node, scope.relation(node.this), scope.relation(node.expression))
        if isinstance(node, exp.Subquery) or (
            isinstance(node, exp.Lateral) and isinstance(node.this, exp.Subquery)
        ):
            return _aliased(scope.relation(node.this), node)
        if isinstance(node, exp.Lateral):
            names = node.alias_column_names
            return (
                Relation([(name.lower(), self._origins(node.this)) for name in names]) if names else opaque()
            )
        if isinstance(node, exp.Values):
            width = len(node.expressions[0].expressions) or 1
            return _aliased(Relation([(f"col{index + 1}", frozenset()) for index in range(width)]), node)
        return _aliased(self._table(node), node) if isinstance(node, exp.Table) else opaque()

    def _table(self, node: exp.Table) -> Relation:
        if not isinstance(node.this, exp.Identifier):
            is_range = isinstance(node.this, exp.Anonymous) and node.this.name.lower() == "range"
            return Relation([("id", frozenset())]) if is_range else opaque()
        if not node.db:
            return self.ctes.get(node.name.lower()) or self.tables(node.name.lower())
        return self.tables(f"{node.db}.{node.name}".lower())

    def _select(self, node: exp.Select) -> Relation:
        if source := node.args.get("from_"):
            self._add(source.this, None)
        for join in node.args.get("joins") or ():
            if join.kind not in ("SEMI", "ANTI"):
                self._add(join.this, join)
        for lateral in node.args.get("laterals") or ():
            self._add(lateral, None)
        self.windows = {each.name.lower(): each for each in node.args.get("windows") or ()}
        for item in node.expressions:
            found = (
                self._starred(item)
                if item.is_star and not isinstance(item, exp.Query)
                else self._computed(item)
            )
            self.selected = _beside(self.selected, found)
        return self.selected

    def _add(self, node: exp.Expr, join: exp.Join | None) -> None:
        left, right = self.everything, self.relation(node)
        self.sources.append((node.alias_or_name.lower(), right))
        keys = [each.name.lower() for each in join.args.get("using") or ()] if join else []
        if join and join.method == "NATURAL":
            keys = [name for name, _ in left.columns if right.listed(name) is not None]
        sides = {"RIGHT": [right], "FULL": [left, right]}.get(join.side if join else "", [left])
        shared = [(key, union(_or_unknown(side.get(key)) for side in sides)) for key in keys]
        both = _beside(left, right)
        both.columns = shared + [each for each in both.columns if each[0] not in keys]
        self.everything = both

    def _starred(self, item: exp.Expr) -> Relation:
        star = item.this if isinstance(item, exp.Column) else item
        found = self._source(item.table) if isinstance(item, exp.Column) else self.everything
        if found is None or not isinstance(star, exp.Star):
            # The fields of a struct.
            return opaque()
        names = frozenset(each.name.lower() for each in star.args.get("except_") or ())
        return Relation(
            [each for each in found.columns if each[0] not in names], found.unlisted, found.left_out | names
        )

    def _computed(self, item: exp.Expr) -> Relation:
        if isinstance(item, exp.Aliases):
            return Relation([(each.name.lower(), self._origins(item.this)) for each in item.expressions])
        # Spark names a cast of a column after that column.
        named = item.this if isinstance(item, exp.Cast) and isinstance(item.this, exp.Column) else item
        name = named.output_name if isinstance(named, exp.Alias | exp.Column | exp.Dot) else item.sql("spark")
        return Relation([(name.lower(), self._origins(item))])

    def _origins(self, node: exp.Expr) -> Origins:
        return union(self._each_origin(node))

    def _each_origin(self, node: exp.Expr) -> Iterator[Origins]:
        pending = [node]
        while pending:
            each = pending.pop()
            if isinstance(each, exp.Query):
                yield _all_of(self.relation(each))
            elif each.is_star and isinstance(each, exp.Star | exp.Column):
                yield frozenset() if isinstance(each.parent, exp.Count) else _all_of(self._starred(each))
            elif isinstance(each, exp.Column):
                yield _or_unknown(self._column([part.name.lower() for part in each.parts]))
            elif not isinstance(each, exp.Grouping | exp.GroupingId | exp.Exists):
                pending += each.iter_expressions()
                if isinstance(each, exp.Window) and (named := self.windows.get(each.alias.lower())):
                    pending.append(named)

    def _column(self, parts: list[str]) -> Origins | None:
        """The parts may begin with a catalog, a schema and a table, and end with a struct's fields."""
        for at in range(min(3, len(parts) - 1)):
            if source := self._source(parts[at]):
                return source.get(parts[at + 1])
        if (listed := self.everything.listed(parts[0])) is not None:
            return listed
        is_outer = self.outer and len(parts) > 1 and self.outer._reaches(parts[0])
        unlisted = None if is_outer else self.everything.get(parts[0])
        if (alias := self.selected.listed(parts[0])) is not None:
            # A column of that name would win over the alias.
            return alias if unlisted in (None, alias) else frozenset([UNKNOWN])
        return unlisted if unlisted is not None or not self.outer else self.outer._column(parts)

    def _source(self, name: str) -> Relation | None:
        return next((relation for alias, relation in self.sources if alias == name.lower()), None)

    def _reaches(self, name: str) -> bool:
        return bool(self._source(name) or (self.outer and self.outer._reaches(name)))


def _or_unknown(origins: Origins | None) -> Origins:
    return frozenset([UNKNOWN]) if origins is None else origins


def _all_of(relation: Relation) -> Origins:
    return union(
        [*(origins for _, origins in relation.columns), frozenset([UNKNOWN] if relation.unlisted else [])]
    )


def _beside(left: Relation, right: Relation) -> Relation:
    return Relation(
        left.columns + right.columns, left.unlisted + right.unlisted, left.left_out | right.left_out
    )


def _aliased(relation: Relation, node: exp.Expr) -> Relation:
    if not (names := [name.lower() for name in node.alias_column_names]):
        return relation
    if relation.unlisted or len(names) != len(relation.columns):
        return Relation([(name, frozenset([UNKNOWN])) for name in names])
    return Relation([(name, origins) for name, (_, origins) in zip(names, relation.columns, strict=True)])


def _combined(node: exp.SetOperation, left: Relation, right: Relation) -> Relation:
    """Only a UNION takes values from its right side."""
    if not isinstance(node, exp.Union):
        return left
    if left.unlisted or right.unlisted or len(left.columns) != len(right.columns):
        return Relation(
            [(name, origins | {UNKNOWN}) for name, origins in left.columns],
            [UNKNOWN] if left.unlisted else [],
        )
    return Relation(
        [(name, own | other) for (name, own), (_, other) in zip(left.columns, right.columns, strict=True)]
    )
