"""Which runs are undone, or being undone. A run is known by its name in the ledger."""

from collections.abc import Collection
from typing import Any

from pipetree.errors import Code, PipetreeError, some_of
from pipetree.storage.records import Store

STAGES = ("begun", "restored", "done")


class Undos:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._names = set(store.names("undos"))

    def has_reached(self, run: str, stage: str) -> bool:
        return f"{run}.{stage}" in self._names

    def unfinished(self) -> list[str]:
        begun = (name.removesuffix(".begun") for name in sorted(self._names) if name.endswith(".begun"))
        return [run for run in begun if not self.has_reached(run, "done")]

    def begun(self, run: str) -> Any:
        return self._store.read("undos", f"{run}.begun")

    def record(self, run: str, stage: str, body: Any = None) -> None:
        self._store.write("undos", f"{run}.{stage}", body)
        self._names.add(f"{run}.{stage}")

    def forget(self, run: str) -> None:
        for stage in STAGES:
            if self.has_reached(run, stage):
                self._store.remove("undos", f"{run}.{stage}")

    def check_clear(self, tables: Collection[str]) -> None:
        for body in map(self.begun, self.unfinished()):
            if held := sorted(set(map(str.lower, tables)).intersection(body["tables"])):
                run = body["execution_id"]
                message = (
                    f"the undo of run {run} has not finished, so {some_of(held, 5)} may be half put back"
                )
                raise PipetreeError(Code.UNDO_UNFINISHED, f"{message}. Finish it: pipetree undo {run} --yes")
