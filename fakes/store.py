"""Records in memory. Each call is a point at which the process can die, and a write can fail as a commit can."""

from typing import Any

from pipetree_fakes.engine import FakeEngine


class FakeStore:
    def __init__(self, engine: FakeEngine) -> None:
        self._engine = engine
        self.folders: dict[str, dict[str, Any]] = {}
        self.failures: list[str | None] = []
        """For the next writes: `before`, `after`, `late`, or None for no fault."""

    def names(self, folder: str) -> list[str]:
        return sorted(self.folders.get(folder, ()))

    def read(self, folder: str, name: str) -> Any:
        return self.folders[folder][name]

    def write(self, folder: str, name: str, body: Any) -> None:
        def land() -> None:
            self.folders.setdefault(folder, {})[name] = body

        point = self.failures.pop(0) if self.failures else None
        self._engine.pause(self._engine.short_wait)
        if point == "late":
            self._engine.runtime.later(self._engine.lateness(1), land)
        elif point != "before":
            land()
        if point:
            self._engine.reached[f"a record's write fails {point}"] += 1
            raise TimeoutError("the store did not answer")

    def remove(self, folder: str, name: str | None = None) -> None:
        self._engine.pause(0)
        if name:
            self.folders.get(folder, {}).pop(name, None)
        else:
            for each in [each for each in self.folders if f"{each}/".startswith(f"{folder}/")]:
                del self.folders[each]

    def copy(self) -> dict[str, dict[str, Any]]:
        return {folder: dict(records) for folder, records in self.folders.items()}
