"""Compares a table of an environment with production's. Only counts and a few examples leave the engine."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack
from typing import NamedTuple

from pyspark.sql import DataFrame, functions
from pyspark.sql.types import DataType, StringType, StructField

from pipetree.adapters.spark.lakehouse import Lakehouse
from pipetree.config.environments import name_in
from pipetree.config.tables import Table
from pipetree.delta.differences import differing
from pipetree.delta.log import in_production
from pipetree.delta.names import folded
from pipetree.delta.target import Target
from pipetree.engines.base import Engine
from pipetree.engines.sql import all_of, comparable, ddl, distinguished, packed, quote, rank, same
from pipetree.load.environment import Environment
from pipetree.merge import audit
from pipetree.merge.schema.renames import due_renames, with_new_names
from pipetree.merge.schema.types import alike, convert, wider
from pipetree.report.comparison import Comparison, Example

_EXAMPLES = 3
_LIVE = {"_is_deleted": "NOT (_is_deleted <=> true)", "_is_current": "_is_current"}


class _Shared(NamedTuple):
    name: str
    ref: str
    old: DataType
    new: DataType

    @property
    def kind(self) -> DataType:
        return wider(self.old, self.new) or StringType()


def compare_with_production(
    house: Lakehouse, environment: Environment, tables: Iterable[str]
) -> dict[str, Comparison]:
    copies, production, found = environment.copies(), in_production(house.engine), {}
    for table in (house.project.pipeline.tables[fqn] for fqn in tables):
        if (fqn := table.fqn.lower()) in copies and environment.shelf.is_stored(
            name_in(environment.name, fqn)
        ):
            with house.inspecting(table) as target, ExitStack() as resources:
                own = Target(production, table.model_copy(update={"fqn": environment.source_of(table)}))
                old = own.stored() if own.is_stored else None
                found[table.fqn] = _compare(house.engine, table, old, target.stored(), resources)
                found[table.fqn].production_moved_on = environment.has_fallen_behind(fqn, copies[fqn])
    return found


def _compare(
    engine: Engine, table: Table, old: DataFrame | None, new: DataFrame, resources: ExitStack
) -> Comparison:
    """Their current, undeleted rows, without audit columns and the surrogate key."""
    found = Comparison(is_new=old is None)
    found.columns_renamed = due_renames(table, old.columns) if old else {}
    old = with_new_names(table, old) if old else new.limit(0)
    before, after = _own_fields(table, old), _own_fields(table, new)
    found.columns_added = {
        each.name: _type(each.dataType) for name, each in after.items() if name not in before
    }
    found.columns_removed = {
        each.name: _type(each.dataType) for name, each in before.items() if name not in after
    }
    shared = [
        _Shared(each.name, f"c{index}", before[name].dataType, each.dataType)
        for index, (name, each) in enumerate(after.items())
        if name in before
    ]
    found.types_changed = {
        each.name: (_type(each.old), _type(each.new)) for each in shared if not alike(each.old, each.new)
    }
    key = [each for name in table.business_key for each in shared if folded(each.name) == folded(name)]
    key = key if len(key) == len(table.business_key) else []
    found.key = [each.name for each in key]
    (found.rows_in_production,), (found.rows_in_environment,) = (
        engine.collect(rows.selectExpr("count(*)"))[0] for rows in (old, new)
    )
    signed = _signed(new, shared, lambda each: each.new, 1).union(
        _signed(old, shared, lambda each: each.old, -1)
    )
    rows = differing(signed, {each.ref: each.kind for each in shared} or {"side": StringType()})
    paired = _paired(rows, shared, key) if key else _unpaired(rows, shared)
    _count(engine, engine.pin(paired, table.fqn, 3 * len(shared), resources), shared, key, found)
    return found


def _own_fields(table: Table, rows: DataFrame) -> dict[str, StructField]:
    generated = folded(table.surrogate_key or "")
    return {
        folded(each.name): each
        for each in rows.schema
        if not audit.is_ours(each.name) and folded(each.name) != generated
    }


def _type(kind: DataType) -> str:
    return kind.simpleString()


def _signed(
    rows: DataFrame, shared: Sequence[_Shared], kind_of: Callable[[_Shared], DataType], sign: int
) -> DataFrame:
    live = rows.where(all_of(sql for name, sql in _LIVE.items() if name in rows.columns))
    values = (
        f"CAST({convert(quote(each.name), kind_of(each), each.kind)} AS {ddl(each.kind)}) AS {each.ref}"
        for each in shared
    )
    return live.selectExpr(*values, f"{sign} AS sign", f"'{sign}' AS side")


def _unpaired(rows: DataFrame, shared: Sequence[_Shared]) -> DataFrame:
    sides = (f"{each.ref} AS {side}_{each.ref}" for side in ("old", "new") for each in shared)
    return rows.selectExpr("IF(net > 0, 'added', 'removed') AS change", "abs(net) AS times", *sides)


def _paired(rows: DataFrame, shared: Sequence[_Shared], key: Sequence[_Shared]) -> DataFrame:
    """The rows that differ, each beside one of the other side that has its key. An `append` may repeat a key."""
    keys, others = (
        [comparable(each.ref, each.kind) for each in key],
        [each for each in shared if each not in key],
    )
    nth = rank(", ".join([*keys, "net > 0"]), [packed(distinguished(each.ref, each.kind) for each in shared)])
    rows = rows.selectExpr("*", "explode(sequence(1L, abs(net))) AS copy").selectExpr("*", f"{nth} AS nth")
    old, new = (
        rows.where(condition).selectExpr(
            f"nth AS {side}_nth",
            *(f"{value} AS {side}_k{index}" for index, value in enumerate(keys)),
            *(f"{each.ref} AS {side}_{each.ref}" for each in shared),
        )
        for side, condition in (("old", "net < 0"), ("new", "net > 0"))
    )
    matched = ["nth", *(f"k{index}" for index in range(len(key)))]
    joined = old.join(
        new,
        functions.expr(same(*([f"{side}_{name}" for name in matched] for side in ("old", "new")))),
        "full",
    )
    differs = (
        f"NOT ({distinguished(f'old_{each.ref}', each.kind)} <=> {distinguished(f'new_{each.ref}', each.kind)}) "
        f"AS differs_{each.ref}"
        for each in others
    )
    change = "CASE WHEN old_nth IS NULL THEN 'added' WHEN new_nth IS NULL THEN 'removed' ELSE 'changed' END"
    return joined.selectExpr("*", f"{change} AS change", "1L AS times", *differs)


def _count(
    engine: Engine, rows: DataFrame, shared: Sequence[_Shared], key: Sequence[_Shared], found: Comparison
) -> None:
    others, changes = [each for each in shared if each not in key], ("added", "removed", "changed")
    flagged = others if key else []
    (counts,) = engine.collect(
        rows.selectExpr(
            *(f"coalesce(sum(IF(change = '{change}', times, 0L)), 0L) AS {change}" for change in changes),
            *(f"count_if(change = 'changed' AND differs_{each.ref}) AS {each.ref}" for each in flagged),
        )
    )
    found.added, found.removed, found.changed = counts[:3]
    found.changes_by_column = {each.name: counts[each.ref] for each in flagged if counts[each.ref]}
    for change in (change for change in changes if counts[change] and shared):
        side = "old" if change == "removed" else "new"
        order = packed(comparable(f"{side}_{each.ref}", each.kind) for each in key or shared)
        first = rows.where(f"change = '{change}'").orderBy(functions.expr(order)).limit(_EXAMPLES)
        texts = (
            f"substr(CAST({prefix}_{each.ref} AS string), 1, 1000) AS {prefix}_{each.ref}"
            for prefix in ("old", "new")
            for each in shared
        )
        for row in engine.collect(first.selectExpr(*texts, *(f"differs_{each.ref}" for each in flagged))):
            wanted = [each for each in others if change != "changed" or row[f"differs_{each.ref}"]]
            old, new = (
                {each.name: row[f"{prefix}_{each.ref}"] for each in wanted} for prefix in ("old", "new")
            )
            own_key = {each.name: row[f"{side}_{each.ref}"] for each in key}
            found.examples.append(
                Example(change, own_key, {} if change == "added" else old, {} if change == "removed" else new)
            )
