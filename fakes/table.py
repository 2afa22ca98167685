"""A Delta table in memory: its log, and its state after each commit."""

from dataclasses import replace
from typing import NamedTuple

from pipetree.load.log import Commit, Version
from pipetree_fakes.history import Rows


class State(NamedTuple):
    rows: Rows = ()
    next_key: int | None = None
    columns: int = 1


class FakeTable:
    """A table's folder, which is empty until the first commit. It is its own `TableLog`."""

    def __init__(self, folder: str) -> None:
        self._folder = folder
        self._lives = 0
        self.drop()

    def drop(self) -> None:
        self._lives += 1
        self.table_id = f"{self._folder}#{self._lives}"
        self.states: list[State] = []
        self._commits: list[Commit] = []
        self._restored: dict[int, int] = {}
        self.first_logged = 0
        self.first_restorable = 0
        self.keys_given: list[int] = []
        """By any commit, restored since or not."""

    @property
    def state(self) -> State:
        return self.states[-1] if self.states else State()

    @property
    def rows(self) -> Rows:
        return self.states[-1].rows if self.states else ()

    def commit(
        self,
        state: State,
        time: float,
        label: str | None = None,
        *,
        edits_rows: bool = False,
        rebuilds: bool = False,
    ) -> None:
        next_key = state.next_key if state.next_key != self.state.next_key else None
        commit = Commit(len(self.states), time, round(time * 1000), label, False, edits_rows, next_key)
        self._commits.append(
            replace(commit, changes_rows=state.rows != self.rows or not self.states, rebuilds=rebuilds)
        )
        self.states.append(state)

    def restore(self, number: int, time: float) -> None:
        self._restored[len(self.states)], state = number, self.states[number]
        self._commits.append(
            Commit(len(self.states), time, round(time * 1000), is_restore=True, next_key=state.next_key)
        )
        self.states.append(state)

    def become_copy_of(self, other: "FakeTable", versions: int) -> None:
        """Of its first versions."""
        self.table_id, self.states, self._commits = (
            other.table_id,
            other.states[:versions],
            other._commits[:versions],
        )
        self._restored, self.first_logged = dict(other._restored), other.first_logged
        self.first_restorable = other.first_restorable

    def head(self) -> Version | None:
        return Version(self.table_id, len(self.states) - 1, self._commits[-1].mark) if self.states else None

    def commits(self, first: int, last: int) -> list[Commit]:
        return self._commits[max(first, self.first_logged) : last + 1]

    def restored_by(self, number: int) -> int:
        return self._restored[number]
