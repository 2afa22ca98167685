"""Records in memory. Each call is a point at which the process can die, and a write can fail as a commit can."""

from collections import defaultdict
from typing import Any

from pipetree_fakes.engine import FakeEngine


class FakeStore:
    def __init__(self, engine: FakeEngine) -> None:
        self._engine = engine
        self.folders: defaultdict[str, dict[str, Any]] = defaultdict(dict)
        self.failures: list[str | None] = []
        """For the next writes of a source's state: `before`, `after`, `late`, or None for no fault."""

    def names(self, folder: str) -> list[str]:
        return sorted(self.folders[folder])

    def read(self, folder: str, name: str) -> Any:
        return self.folders[folder][name]

    def write(self, folder: str, name: str, body: Any) -> None:
        def land() -> None:
            self.folders[folder][name] = body

        is_state = folder.startswith("sources/")
        point = self.failures.pop(0) if is_state and self.failures else None
        self._engine.pause(0.01 * is_state)
        if point == "late":
            self._engine.runtime.later(self._engine.lateness(1), land)
        elif point != "before":
            land()
        if is_state:
            self._engine.sleep(0.01)
        if point:
            raise TimeoutError("the store did not answer")

    def remove(self, folder: str, name: str | None = None) -> None:
        self._engine.pause(0)
        if name:
            self.folders[folder].pop(name, None)
        else:
            self.folders.pop(folder, None)
