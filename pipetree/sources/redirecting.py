"""A session in which some tables are stood in for by temporary views, or by other tables."""

from collections.abc import Mapping
from typing import Any

from pipetree.graph.redirect import redirected, view_for
from pipetree.graph.views import with_queries


class StandIn:
    def __init__(self, inner: Any) -> None:
        self._inner = inner

    def __getattr__(self, name: str) -> Any:
        return getattr(self._inner, name)

    @property  # type: ignore[misc]
    def __class__(self) -> Any:
        """So that it passes `isinstance`."""
        return self._inner.__class__


class Redirecting(StandIn):
    """A session, or its reader. `views` goes by `schema.name`, in lower case. `catalog` is the one that has those."""

    def __init__(
        self, inner: Any, views: Mapping[str, str], used: set[str] | None = None, catalog: str | None = None
    ) -> None:
        super().__init__(inner)
        self._views, self._catalog = views, catalog
        self.used = set() if used is None else used
        """The views that were asked for."""

    def __getattr__(self, name: str) -> Any:
        found = getattr(self._inner, name)
        if name not in ("format", "option", "options"):
            return found
        return lambda *arguments, **keywords: self._around(found(*arguments, **keywords))

    @property
    def read(self) -> "Redirecting":
        return self._around(self._inner.read)

    def table(self, tableName: str) -> Any:
        if not (view := view_for(tableName.replace("`", "").split("."), self._views, self._catalog)):
            return self._inner.table(tableName)
        self.used.add(view)
        return self._inner.table(view)

    def sql(self, sqlQuery: str, *arguments: Any, **keywords: Any) -> Any:
        sql = redirected(sqlQuery, self._views, self._catalog)
        self.used.update(view for view in self._views.values() if view in sql)
        return self._inner.sql(sql, *arguments, **keywords)

    def _around(self, inner: Any) -> "Redirecting":
        return Redirecting(inner, self._views, self.used, self._catalog)


class WithViews(StandIn):
    """A session, or its reader, that knows the project's views. `views` has their queries."""

    def __init__(self, inner: Any, session: Any, views: Mapping[str, str]) -> None:
        super().__init__(inner)
        self._session, self._views = session, views

    @property
    def read(self) -> "WithViews":
        return WithViews(self._inner.read, self._session, self._views)

    def table(self, tableName: str) -> Any:
        if query := self._views.get(name := short_name(tableName)):
            return self._session.sql(query).alias(name.partition(".")[2])
        return self._inner.table(tableName)

    def sql(self, sqlQuery: str, *arguments: Any, **keywords: Any) -> Any:
        return self._inner.sql(with_queries(sqlQuery, self._views), *arguments, **keywords)


def short_name(name: str) -> str:
    return ".".join(part.strip() for part in name.replace("`", "").lower().split(".")[-2:])
