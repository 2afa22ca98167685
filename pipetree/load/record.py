"""The record of one load: which code read which versions and positions, and which version came of it."""

from collections.abc import Mapping
from typing import Any, Literal, NamedTuple

from pipetree.load.log import Version
from pipetree.load.positions import Patch

Kind = Literal["load", "init", "rewound", "dropped", "found", "adopted", "migrated"]
"""The first two read the source. The others only bring the records into line with the table."""


class Origin(NamedTuple):
    fingerprint: str
    time_zone: str
    parents: Mapping[str, Version | None]
    """None for one that was not stored, or that changed while it was read."""


class Load(NamedTuple):
    execution_id: int | None
    kind: Kind
    at: float
    before: Version | None
    after: Version | None
    """Each is None where the table was not stored."""
    origin: Origin | None = None
    """None where it is not known."""
    rows_written: int | None = None
    new_rows_at: float | None = None
    """When a load last stored rows, this one included."""
    note: str | None = None
    undo: Patch | None = None
    """From what was taken after it to what was taken before."""

    @property
    def label(self) -> str:
        return f"pipetree:{self.execution_id}:{round(self.at * 1000)}"

    def as_data(self) -> dict[str, Any]:
        return {**self._asdict(), "origin": self.origin and self.origin._asdict()}

    @staticmethod
    def from_data(data: Mapping[str, Any]) -> "Load":
        if origin := data["origin"]:
            parents = {fqn: _version(each) for fqn, each in origin["parents"].items()}
            origin = Origin(origin["fingerprint"], origin["time_zone"], parents)
        return Load(
            data["execution_id"],
            data["kind"],
            data["at"],
            _version(data["before"]),
            _version(data["after"]),
            origin,
            data["rows_written"],
            data["new_rows_at"],
            data["note"],
            data["undo"],
        )


def _version(data: Any) -> Version | None:
    return Version(*data) if data else None
