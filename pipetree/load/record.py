"""The record of one load: which code read which versions and positions, and which version came of it."""

from collections.abc import Mapping
from typing import Any, Literal, NamedTuple

from pipetree.load.log import Version
from pipetree.load.positions import Patch

Kind = Literal["load", "init", "rewound", "dropped", "found", "adopted", "migrated"]
"""The first two read the source. The others only bring the records into line with the table."""

Work = Literal["full", "incremental", "unchanged"]


class Origin(NamedTuple):
    fingerprint: str
    time_zone: str
    parents: Mapping[str, Version | None]
    """None for one that was not stored, or that changed while it was read."""
    settings: str | None = None
    """A digest of what else counts as its code: imported modules, the engine's SQL settings, its description."""
    files: str | None = None
    """A digest of its source's files. None where the table cannot be said to hold just what all this gives."""
    code: str | None = None
    """A digest of its code and settings, without the comments and the layout of its SQL."""

    def agreed_with(self, other: "Origin | None") -> "Origin":
        """Without what was otherwise at that other time, since it is not known which of the two was read."""
        parents = {
            name: version if other and other.parents.get(name) == version else None
            for name, version in self.parents.items()
        }
        is_alike = other and self._replace(parents={}) == other._replace(parents={})
        return self._replace(parents=parents, files=self.files if is_alike else None)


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
    work: Work | None = None
    slices: int | None = None
    """How many a table with `incremental.by` had after it."""
    day: str | None = None
    """The day on which a table's ordinary `window` ended."""

    @property
    def label(self) -> str:
        return f"pipetree:{self.execution_id}:{round(self.at * 1000)}"

    @property
    def key(self) -> str:
        """Tells it from the table's other loads."""
        return f"{self.kind} {self.label}"

    @property
    def reads_source(self) -> bool:
        return self.kind in ("load", "init")

    def as_data(self) -> dict[str, Any]:
        return {**self._asdict(), "origin": self.origin and self.origin._asdict()}

    @staticmethod
    def from_data(data: Mapping[str, Any]) -> "Load":
        if origin := data["origin"]:
            parents = {fqn: _version(each) for fqn, each in origin["parents"].items()}
            origin = Origin(
                origin["fingerprint"],
                origin["time_zone"],
                parents,
                *map(origin.get, ("settings", "files", "code")),
            )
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
            *map(data.get, ("work", "slices", "day")),
        )


def _version(data: Any) -> Version | None:
    return Version(*data) if data else None
