"""The session that logic gets on an engine which takes stored times to be in UTC."""

from typing import Any

from pyspark.errors import PySparkException

from pipetree.delta.target import temporary_view
from pipetree.engines.sql import table_name
from pipetree.graph.redirect import redirected
from pipetree.graph.scripts import is_query
from pipetree.graph.sql_reads import sql_reads
from pipetree.sources.reading import Reading


def session_for_logic(reading: Reading) -> Any:
    return _Session(reading.spark, reading) if reading.engine.forgets_zone else reading.spark


class _StandIn:
    def __init__(self, inner: Any, reading: Reading) -> None:
        self._inner = inner
        self._reading = reading

    def __getattr__(self, name: str) -> Any:
        return getattr(self._inner, name)

    @property  # type: ignore[misc]
    def __class__(self) -> Any:
        """So that it passes `isinstance`."""
        return self._inner.__class__


class _Reader(_StandIn):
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
            rows = self._inner.table(table_name(fqn))
            zoned = engine.in_session_zone(rows)
        except PySparkException:
            # The query's own error will say so.
            return None
        return None if zoned is rows else self._reading.resources.enter_context(temporary_view(engine, zoned))
