"""What the executor asks of an engine. `docs/adapters.md` is the guide."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Protocol

from pipetree.config.tables import Table

__all__ = ["Adapter", "Capabilities", "Table"]


@dataclass(frozen=True)
class Capabilities:
    supports_delete_by_execution_id: bool = True
    """Without it, an `append` is never retried."""


class Adapter(Protocol):
    """Called from several threads at once, but never twice at once for one table.

    `executor/optional.py` has the members that it may have besides.
    """

    @property
    def capabilities(self) -> Capabilities: ...

    def run_table(self, table: Table, *, execution_id: int, init: bool = False) -> Mapping[str, Any] | None:
        """Builds the table. `rows_written` and `notes` of the returned mapping reach the result."""

    def delete_by_execution_id(self, table: Table, execution_id: int) -> None:
        """Removes the rows that this run appended, if there are any."""
