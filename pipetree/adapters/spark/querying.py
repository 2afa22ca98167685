"""A user's query of the stored tables and the views."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from pyspark.sql.types import BooleanType, DataType, NumericType

from pipetree.adapters.spark.lakehouse import Lakehouse
from pipetree.config.environments import name_in
from pipetree.config.logic import Logic
from pipetree.config.pipeline import RUN_LOG
from pipetree.config.tables import Table
from pipetree.graph.views import with_queries
from pipetree.sources.logic import run_logic

_QUERY = Table(fqn="_meta.query", name="query", layer="_meta", strategy="replace")


class Answer(NamedTuple):
    columns: list[str]
    rows: list[Sequence[Any]]
    nested: list[bool]
    """For each column, whether its values are JSON texts."""
    notes: list[str]


def answer(house: Lakehouse, query: str, limit: int, *, as_text: bool) -> Answer:
    """Without `as_text`, numbers and booleans stay what they are. Times are text, in the session's zone."""
    pipeline, engine = house.project.pipeline, house.engine
    if pipeline.environment:
        engine.catalog.moved[RUN_LOG] = name_in(pipeline.environment, RUN_LOG)
    with house.inspecting(_QUERY) as target, house.reading(target, engine.spark, False) as reading:
        logic = Logic(Path("query.sql"), with_queries(query, pipeline.views))
        rows = run_logic(replace(reading, pipeline=replace(pipeline, logic={_QUERY.fqn: logic})))
        kinds = [each.dataType for each in rows.schema]
        values = (f"{_shown(f'c{index}', kind, as_text)} AS c{index}" for index, kind in enumerate(kinds))
        first = rows.toDF(*(f"c{index}" for index in range(len(kinds)))).limit(limit)
        found: list[Sequence[Any]] = list(engine.collect(first.selectExpr(*values)))
        return Answer(rows.columns, found, list(map(_is_nested, kinds)), list(reading.notes))


def _is_nested(kind: DataType) -> bool:
    return kind.typeName() in ("array", "map", "struct")


def _shown(value: str, kind: DataType, as_text: bool) -> str:
    if _is_nested(kind):
        return f"to_json({value})"
    if kind.typeName() == "binary":
        return f"hex({value})"
    return (
        value if isinstance(kind, NumericType | BooleanType) and not as_text else f"CAST({value} AS string)"
    )
