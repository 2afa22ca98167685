"""A table's query, and what can be said of its slices."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from typing import NamedTuple

from sqlglot import TokenType, exp

from pipetree.config.tables import Table
from pipetree.errors import did_you_mean
from pipetree.graph.parsing import parse, tokens_of
from pipetree.graph.scripts import script_of
from pipetree.graph.slicing.building import MAX_RELATIONS, Builder, TooLarge
from pipetree.graph.slicing.expressions import bare
from pipetree.graph.slicing.relations import Equality, Field, Join, Mixes, Relation, Scan, Unnarrowed
from pipetree.graph.slicing.tracing import Tracer


class Carrier(NamedTuple):
    """A parent's column that says which slice each of its rows can touch."""

    column: str
    slice_column: int
    is_its_day: bool
    """The slice is not the column itself, but its date."""


class SlicedQuery:
    """`schemas` has the columns of each table that it reads. It raises `Unnarrowed`, as its methods do."""

    def __init__(self, sql: str, table: Table, schemas: Mapping[str, Sequence[str]] | None) -> None:
        sql = script_of(sql).query
        if any(token.token_type == TokenType.PIPE_GT for token in tokens_of(sql)):
            raise Mixes("the pipe syntax |>")
        self._statement, self._builder = parse(sql, calls_as_written=True)[0], Builder(schemas)
        if any(
            not isinstance(each.this, exp.Identifier) and each.this.name.lower() == "identifier"
            for each in self._statement.find_all(exp.Table)
        ):
            raise Mixes("IDENTIFIER(…)")
        try:
            self._root = own = self._builder.relation(self._statement, {})
        except (TooLarge, RecursionError):
            raise Mixes(
                f"more than {MAX_RELATIONS:,} tables and subqueries, or too deep a nest of them"
            ) from None
        columns = [self._column(own, name) for name in table.sliced_by]
        for obstacle in filter(None, (each.obstacle for each in columns)):
            raise Mixes(obstacle)
        self._slices = [each.node for each in columns]
        self._named = {each.name.lower() for each in self._statement.find_all(exp.Identifier)}
        # A row's fate depends on the table that it refers to, as if the query were joined to that.
        for check in filter(None, (each.references for each in table.checks)):
            schema, _, own_name = check.table.partition(".")
            other = self._builder.relation(exp.table_(own_name, schema, quoted=True), {})
            keys = [self._column(other, name) for name in check.key or check.column]
            self._named.update(filter(None, (key.name for key in keys)))
            pairs = [
                Equality(self._column(own, name).node, key.node)
                for name, key in zip(check.column, keys, strict=True)
            ]
            self._root = Join(
                [self._root, other], pairs, is_inner=False, tables=self._root.tables | other.tables
            )

    def prove(self) -> None:
        """Raises `Mixes` unless each table that a slice's values come from is only ever read slice by slice."""
        fields = self._builder.fields
        for table in sorted({name for each in self._slices for name in self._tables_behind(each)}):
            try:
                Tracer(fields, {table: "changes"}, {}, lambda *_: True, is_proof=True).rows(
                    self._root, self._slices, True
                )
            except Mixes:
                raise
            except Unnarrowed:
                continue

    def touched(
        self, changes: Mapping[str, str], views: Mapping[str, str], have_one_type: Callable[[str, str], bool]
    ) -> str | None:
        """A query with the columns `k0`, `k1`, …; None if the result depends on none of the changed tables."""
        if self._root.tables.isdisjoint(changes):
            return None
        return Tracer(self._builder.fields, changes, views, have_one_type).rows(
            self._root, self._slices, True
        )

    def carrier(
        self, table: str, views: Mapping[str, str], have_one_type: Callable[[str, str], bool]
    ) -> Carrier | None:
        """To leave rows out is a change like any other. So those that can touch no wanted slice need no reading."""
        for index, value in enumerate(self._slices if table in self._root.tables else ()):
            tracer = Tracer(self._builder.fields, {table: "changes"}, views, have_one_type)
            with suppress(Unnarrowed):
                tracer.rows(self._root, [value], True)
                found = {self._as_carrier(wanted, index) for _, wanted in tracer.reached}
                if tracer.is_direct and len(found) == 1 and (carrier := found.pop()):
                    return carrier
        return None

    def names(self, column: str) -> bool:
        """Whether the query could read this column other than by handing it on in a `*`."""
        return column.lower() in self._named or self._may_read_any

    @cached_property
    def _may_read_any(self) -> bool:
        stars = list(self._stars())
        is_by_position = self._statement.find(exp.Distinct, exp.SetOperation, exp.Pivot) or any(
            each.columns for each in self._statement.find_all(exp.TableAlias)
        )
        is_computed_on = any(
            not isinstance(star.parent, exp.Select) or star.parent.args.get("group") for star in stars
        )
        is_joined_by_name = any(each.method for each in self._statement.find_all(exp.Join))
        return is_computed_on or is_joined_by_name or bool(stars and is_by_position)

    @cached_property
    def has_star(self) -> bool:
        return any(self._stars())

    def _stars(self) -> Iterator[exp.Expr]:
        for star in self._statement.find_all(exp.Star):
            whole = star.parent if isinstance(star.parent, exp.Column) else star
            if not (
                whole is star
                and isinstance(star.parent, exp.Anonymous)
                and star.parent.name.lower() == "count"
            ):
                yield whole

    def _column(self, relation: Relation, name: str) -> Field:
        # A column is stored with `_` for each character that Delta refuses.
        alike = re.compile("".join(r"[\W_]" if each == "_" else re.escape(each) for each in name.lower()))
        names = [each.name for each in relation.fields if each.name]
        own = name.lower() if name.lower() in names else next(filter(alike.fullmatch, names), name.lower())
        if not (column := self._builder.column(relation, own)):
            raise Mixes(
                f"its select list, which has no column {name!r}.{did_you_mean(name, names, or_list=True)}".rstrip(
                    "."
                )
            )
        return column

    def _tables_behind(self, value: exp.Expr) -> set[str]:
        tables, pending, seen = set[str](), self._builder.fields.within(value), set[Field]()
        while pending:
            if (column := pending.pop()) not in seen:
                seen.add(column)
                tables |= column.owner.tables if isinstance(column.owner, Scan) else set()
                pending += [each for below in column.values for each in self._builder.fields.within(below)]
        return tables

    def _as_carrier(self, wanted: Sequence[exp.Expr], index: int) -> Carrier | None:
        value = bare(wanted[0]) if len(wanted) == 1 else exp.Null()
        inner = value
        if isinstance(value, exp.Cast) and value.to.is_type("date"):
            inner = value.this
        elif (
            isinstance(value, exp.Anonymous)
            and value.name.lower() in ("to_date", "date")
            and len(value.expressions) == 1
        ):
            inner = value.expressions[0]
        column = self._builder.fields.of(inner)
        return Carrier(column.name, index, inner is not value) if column and column.name else None
