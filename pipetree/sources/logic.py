"""Runs a table's SQL or Python file."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from pyspark.sql import DataFrame, SparkSession

from pipetree.config.logic import Logic
from pipetree.config.pipeline import Pipeline
from pipetree.engines.base import Engine
from pipetree.errors import Code, PipetreeError, did_you_mean


class _Vars(dict[str, str]):
    """Hides the built-in `vars`, so it can also be called as that."""

    __call__ = staticmethod(vars)

    def __missing__(self, name: str) -> str:
        raise PipetreeError(
            Code.UNKNOWN_VARIABLE, f"no variable is named {name!r}.{did_you_mean(name, self)}"
        )


def run_logic(engine: Engine, spark: SparkSession, logic: Logic, variables: dict[str, str]) -> DataFrame:
    engine.register_for(logic.text, any_table=not logic.is_sql)
    if logic.is_sql:
        result = spark.sql(logic.text)
    else:
        scope: dict[str, Any] = {
            "__name__": "__main__",
            "__file__": str(logic.path),
            "spark": spark,
            "vars": _Vars(variables),
        }
        exec(compile(logic.text, logic.path, "exec", dont_inherit=True), scope)
        if not isinstance(scope.get("result"), DataFrame):
            found = (
                f"is of type {type(scope['result']).__name__}" if "result" in scope else "is never assigned"
            )
            raise PipetreeError(Code.NO_RESULT, f"`result` must be a DataFrame, but {found}", str(logic.path))
        result = scope["result"]
    if not result.columns:
        raise PipetreeError(
            Code.NO_RESULT, "the logic returns no columns; it must be a query", str(logic.path)
        )
    return result


@contextmanager
def importable(pipeline: Pipeline) -> Iterator[None]:
    """Lets logic import modules from beside itself or the pipeline file, whatever the working directory."""
    folders = [path for path in pipeline.import_folders if path not in sys.path]
    # Last, so that a logic file called calendar.py doesn't hide the standard library's.
    sys.path += folders
    try:
        yield
    finally:
        sys.path[:] = [path for path in sys.path if path not in folders]
