"""Resolves each table's columns through the tree, and writes nothing.

A parent whose columns the run would change is stood in for by an empty temporary view.
"""

import logging
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager, ExitStack
from typing import cast

from pyspark.errors import PySparkException
from pyspark.sql import DataFrame, SparkSession

from pipetree.adapters.messages import error_message
from pipetree.delta.target import Target
from pipetree.engines.base import Engine
from pipetree.engines.sql import ddl, null, quote
from pipetree.engines.views import temporary_view
from pipetree.errors import Code, PipetreeError, Problem
from pipetree.graph.project import Project
from pipetree.merge.outline import outline_write
from pipetree.sources.batch import read_columns
from pipetree.sources.reading import Reading
from pipetree.sources.redirecting import Redirecting

log = logging.getLogger(__name__)

Read = Callable[[Target, SparkSession, bool], AbstractContextManager[Reading]]


def schema_problems(
    engine: Engine, project: Project, tables: Iterable[str], read: Read, init: bool
) -> list[Problem]:
    views: dict[str, str] = {}
    unresolved: set[str] = set()
    problems = []
    session = cast(SparkSession, Redirecting(engine.spark, views))
    with ExitStack() as stand_ins:
        for fqn in tables:
            table, parents = project.pipeline.tables[fqn], project.tree.parents[fqn]
            if waiting := unresolved.intersection(parents):
                log.warning("%s is not checked, since the columns of %s are unknown", fqn, min(waiting))
                unresolved.add(fqn)
                continue
            try:
                target = Target(engine, table)
                with engine.working_on(fqn), read(target, session, init) as reading:
                    batch = read_columns(reading)
                    if batch is not None and (stand_in := _stand_in(target, batch, views, init)):
                        views[fqn.lower()] = stand_ins.enter_context(temporary_view(engine.spark, stand_in))
            except (Exception, SystemExit) as error:
                unresolved.add(fqn)
                message = (
                    error.problems[0].message if isinstance(error, PipetreeError) else error_message(error)
                )
                for name, view in views.items():
                    message = message.replace(view, name)
                if _may_need_rows(
                    error, message, [each.lower() for each in parents if each.lower() in views]
                ):
                    log.warning(
                        "%s is not checked, since its logic needs its parents stored: %s", fqn, message
                    )
                else:
                    code = error.code if isinstance(error, PipetreeError) else Code.UNRESOLVED
                    logic = project.pipeline.logic.get(fqn) if code == Code.UNRESOLVED else None
                    problems.append(Problem(code, f"{message} (in {logic.path})" if logic else message, fqn))
    return problems


def _stand_in(target: Target, batch: DataFrame, views: dict[str, str], init: bool) -> DataFrame | None:
    spark = target.engine.spark

    def parent(fqn: str) -> DataFrame | None:
        return spark.table(views[fqn.lower()]) if fqn.lower() in views else target.other(fqn)

    outline = outline_write(target, batch, init=init, read=parent)
    outline.rows.schema  # noqa: B018 (Spark Connect resolves nothing until it is asked)
    columns = [f"0L AS {quote(name)}" for name in filter(None, [target.table.surrogate_key])]
    columns += [f"{null(column.kind)} AS {quote(column.name)}" for column in outline.shape.columns]
    stand_in = spark.sql(f"SELECT {', '.join(columns)} WHERE false")
    return None if outline.stored is not None and ddl(outline.stored) == ddl(stand_in.schema) else stand_in


def _may_need_rows(error: BaseException, message: str, stood_in_for: list[str]) -> bool:
    """Python logic may look at rows, or reach a table by a way that we cannot redirect."""
    if isinstance(error, PySparkException):
        is_missing = "TABLE_OR_VIEW_NOT_FOUND" in message or "DELTA_MISSING_DELTA_TABLE" in message
        return is_missing and any(fqn in message.replace("`", "").lower() for fqn in stood_in_for)
    on_no_rows = (TypeError, AttributeError, LookupError, ValueError, ArithmeticError, AssertionError)
    return bool(stood_in_for) and isinstance(error, on_no_rows)
