"""The session that logic gets in an environment, or on an engine which would misread stored times or numbers."""

import re
from typing import Any

from pyspark.errors import PySparkException

from pipetree.engines.sql import table_name
from pipetree.engines.views import temporary_view
from pipetree.errors import Code, PipetreeError
from pipetree.graph.dependencies import reads_of
from pipetree.graph.redirect import redirected
from pipetree.graph.scripts import is_query
from pipetree.graph.sql_reads import sql_reads
from pipetree.sources.reading import Reading
from pipetree.sources.redirecting import Redirecting, StandIn


def session_for_logic(reading: Reading) -> Any:
    session = _Session(reading.spark, reading) if reading.engine.has_doubts else reading.spark
    if not (moved := reading.engine.catalog.moved):
        return session
    _check_redirectable(reading)
    names = {fqn: table_name(name) for fqn, name in moved.items()}
    return Redirecting(session, names, reading.redirected, reading.spark.catalog.currentCatalog())


def _check_redirectable(reading: Reading) -> None:
    logic = reading.pipeline.logic[reading.table.fqn]
    reads, words = reads_of(reading.pipeline, reading.table), set(re.findall(r"\w+", logic.text.lower()))
    if logic.is_sql and (reads.unparsable or reads.unreadable):
        for fqn in [fqn for fqn in reading.engine.catalog.moved if words.issuperset(fqn.split("."))]:
            message = f"pipetree cannot read this SQL, so it cannot point it at the environment's {fqn}"
            raise PipetreeError(Code.DEPENDENCIES_UNREADABLE, message, str(logic.path))


class _StandIn(StandIn):
    def __init__(self, inner: Any, reading: Reading) -> None:
        super().__init__(inner)
        self._reading = reading


class _Reader(_StandIn):
    def table(self, tableName: str) -> Any:
        engine = self._reading.engine
        is_plain = re.fullmatch(r"\w+\.\w+", fqn := tableName.replace("`", ""), re.ASCII)
        return engine.in_session_zone(
            engine.table(fqn, self._inner) if is_plain else self._inner.table(tableName)
        )

    def __getattr__(self, name: str) -> Any:
        def call(*arguments: Any, **keywords: Any) -> Any:
            result = getattr(self._inner, name)(*arguments, **keywords)
            is_reader = name in ("format", "option", "options", "schema")
            return (
                _Reader(result, self._reading) if is_reader else self._reading.engine.in_session_zone(result)
            )

        return call


class _Session(_StandIn):
    @property
    def read(self) -> _Reader:
        return _Reader(self._inner.read, self._reading)

    def table(self, tableName: str) -> Any:
        return self.read.table(tableName)

    def sql(self, sqlQuery: str, *arguments: Any, **keywords: Any) -> Any:
        # A statement that writes must keep its table.
        names = sql_reads(sqlQuery).names if is_query(sqlQuery) else ()
        views = {fqn: view for fqn in names if "." in fqn and (view := self._view_of(fqn))}
        return self._inner.sql(redirected(sqlQuery, views), *arguments, **keywords)

    def _view_of(self, fqn: str) -> str | None:
        engine = self._reading.engine
        try:
            zoned = engine.in_session_zone(rows := engine.table(fqn))
        except PySparkException:
            # The query's own error will say so.
            return None
        if zoned is rows and engine.name_of(fqn) == engine.sql_name(fqn):
            return None
        return self._reading.resources.enter_context(temporary_view(engine.spark, zoned))
