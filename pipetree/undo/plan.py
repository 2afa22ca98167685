"""All that an undo will do. It is recorded before the first step, so that any later process can finish it."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from pipetree.load.journal import Bookmark
from pipetree.load.log import Version


class Restore(NamedTuple):
    name: str
    head: Version
    """As it was checked."""
    to: Version | None
    """None drops it."""


class TableUndo(NamedTuple):
    fqn: str
    restores: list[Restore]
    """Of the table and its quarantine. With none, only its records go back."""
    journal: Bookmark
    next_key: int = 0
    renamed_from: str | None = None


class Plan(NamedTuple):
    run: str
    """Its name in the ledger."""
    execution_id: int
    steps: list[TableUndo]

    @property
    def tables(self) -> set[str]:
        return {name for step in self.steps for name in (step.fqn, step.renamed_from) if name}

    def as_data(self) -> dict[str, Any]:
        steps = [step._asdict() for step in self.steps]
        return {"execution_id": self.execution_id, "tables": sorted(self.tables), "steps": steps}

    @staticmethod
    def from_data(run: str, data: Mapping[str, Any]) -> "Plan":
        steps = [
            TableUndo(
                step["fqn"],
                [Restore(name, Version(*head), to and Version(*to)) for name, head, to in step["restores"]],
                Bookmark(*step["journal"]),
                step["next_key"],
                step["renamed_from"],
            )
            for step in data["steps"]
        ]
        return Plan(run, data["execution_id"], steps)
