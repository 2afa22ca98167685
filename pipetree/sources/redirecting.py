"""A session in which some tables are stood in for by temporary views."""

from collections.abc import Mapping
from typing import Any

from pipetree.graph.redirect import redirected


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
    """A session, or its reader. `views` goes by `schema.name`, in lower case."""

    def __init__(self, inner: Any, views: Mapping[str, str], used: set[str] | None = None) -> None:
        super().__init__(inner)
        self._views = views
        self.used = set() if used is None else used
        """The views that were asked for."""

    def __getattr__(self, name: str) -> Any:
        found = getattr(self._inner, name)
        if name not in ("format", "option", "options"):
            return found
        return lambda *arguments, **keywords: Redirecting(
            found(*arguments, **keywords), self._views, self.used
        )

    @property
    def read(self) -> "Redirecting":
        return Redirecting(self._inner.read, self._views, self.used)

    def table(self, tableName: str) -> Any:
        if not (view := self._views.get(short_name(tableName))):
            return self._inner.table(tableName)
        self.used.add(view)
        return self._inner.table(view)

    def sql(self, sqlQuery: str, *arguments: Any, **keywords: Any) -> Any:
        sql = redirected(sqlQuery, self._views)
        self.used.update(view for view in self._views.values() if view in sql)
        return self._inner.sql(sql, *arguments, **keywords)


def short_name(name: str) -> str:
    return ".".join(part.strip() for part in name.replace("`", "").lower().split(".")[-2:])
