"""Runs a table's SQL or Python file."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from pyspark.sql import DataFrame

from pipetree.config.pipeline import Pipeline
from pipetree.engines.sail.doubts import doubts_of_text
from pipetree.engines.views import drop_view
from pipetree.errors import Code, PipetreeError, did_you_mean
from pipetree.graph.scripts import script_of
from pipetree.sources.logic_session import session_for_logic
from pipetree.sources.reading import Reading
from pipetree.sources.redirecting import Redirecting, WithViews


class _Vars(dict[str, str]):
    """Hides the built-in `vars`, so it can also be called as that."""

    __call__ = staticmethod(vars)

    def __missing__(self, name: str) -> str:
        raise PipetreeError(
            Code.UNKNOWN_VARIABLE, f"no variable is named {name!r}.{did_you_mean(name, self)}"
        )


def run_logic(reading: Reading, session: Redirecting | None = None) -> DataFrame:
    logic, spark = reading.pipeline.logic[reading.table.fqn], session or session_for_logic(reading)
    reading.engine.register_for(logic.text, any_table=not logic.is_sql)
    window = reading.span.variables if reading.table.window else {}
    if logic.is_sql:
        text = logic.text
        for name, day in window.items():
            text = text.replace(f"${{{name}}}", day)
        script = script_of(text)
        for view, statement in script.file_views.items():
            spark.sql(statement).collect()
            reading.resources.callback(drop_view, reading.engine.spark, view)
        result = spark.sql(script.query)
    else:
        scope: dict[str, Any] = {
            "__name__": "__main__",
            "__file__": str(logic.path),
            "spark": WithViews(spark, spark, views) if (views := reading.pipeline.views) else spark,
            "vars": _Vars(reading.pipeline.vars | window),
        }
        exec(compile(logic.text, logic.path, "exec", dont_inherit=True), scope)
        if not is_dataframe(scope.get("result")):
            found = (
                f"is of type {type(scope['result']).__name__}" if "result" in scope else "is never assigned"
            )
            raise PipetreeError(Code.NO_RESULT, f"`result` must be a DataFrame, but {found}", str(logic.path))
        result = scope["result"]
    if not result.columns:
        raise PipetreeError(
            Code.NO_RESULT, "the logic returns no columns; it must be a query", str(logic.path)
        )
    if reading.engine.has_doubts:
        reading.notes.update(dict.fromkeys(doubts_of_text(logic.text)))
    return as_computed(reading, result)


def is_dataframe(value: object) -> bool:
    """Before Spark 4, a frame of Spark Connect is no `pyspark.sql.DataFrame`."""
    return any(
        each.__name__ == "DataFrame" and each.__module__.startswith("pyspark.sql.")
        for each in type(value).__mro__
    )


def as_computed(reading: Reading, frame: DataFrame) -> DataFrame:
    """A frame that the user's code has made."""
    reading.notes.update(dict.fromkeys(reading.engine.doubts(frame)))
    return reading.engine.truly_typed(frame)


@contextmanager
def importable(pipeline: Pipeline) -> Iterator[None]:
    """Lets logic import modules from beside itself or the pipeline file, whatever the working directory."""
    folders = [path for path in pipeline.import_folders if path not in sys.path]
    # Last, so that a logic file called calendar.py doesn't hide the standard library's.
    sys.path += folders
    before = set(sys.modules)
    try:
        yield
    finally:
        sys.path[:] = [path for path in sys.path if path not in folders]
        # A load records its modules as their files are, so a later run in this process must import them anew.
        if any(table.deterministic for table in pipeline.tables.values()):
            for name in sys.modules.keys() - before:
                top = name.partition(".")[0]
                if any(os.path.exists(f"{folder}/{top}{end}") for folder in folders for end in ("", ".py")):
                    del sys.modules[name]
