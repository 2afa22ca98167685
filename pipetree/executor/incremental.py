"""Loads what is new in a source exactly once, although nothing can be stored atomically with a MERGE.

A batch lies between two positions. It is recorded as pending just before its first commit, and as done
after its last. Whoever finds it pending finishes that same batch, under the same execution id.
"""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any, Protocol

from pipetree.errors import Code, PipetreeError
from pipetree.storage.records import Store

Position = Any
"""What has been taken, as JSON data. None is nothing."""
Report = dict[str, Any]


class Feed(Protocol):
    """A source and the table that it feeds."""

    def is_stored(self) -> bool: ...

    def check_adoption(self) -> None:
        """Raises if loading the source from its start could double what is stored."""

    def holds(self, execution_id: int) -> bool: ...

    def advance(self, start: Position) -> Position:
        """The end of a batch of all that is new."""

    def write(
        self, start: Position, end: Position, execution_id: int, init: bool, before_commit: Callable[[], None]
    ) -> Report:
        """Must replace any rows of this execution id, and call `before_commit` before it changes anything."""


def load_new(
    store: Store, fqn: str, feed: Feed, execution_id: int, init: bool, clock: Callable[[], float]
) -> Report:
    state = _State(store, fqn, clock, ignore_damage=init)
    if execution_id in state.done:
        return {"notes": ["already written under this execution id; not read again"]}
    is_retry = state.pending is not None and state.pending["execution_id"] == execution_id
    reports: list[Report] = []
    if not init and not state.exists:
        feed.check_adoption()
    if is_retry or (state.pending and not init):
        # A write of other bounds that timed out may still land, so these are recorded again, above it.
        pending = dict(state.pending)
        claim = partial(state.mark_pending, pending)
        if feed.holds(pending["execution_id"]):
            reports.append(
                {"notes": [f"the pending batch of run {pending['execution_id']} was already stored"]}
            )
        else:
            reports.append(
                feed.write(pending["start"], pending["end"], pending["execution_id"], pending["init"], claim)
            )
            reports += (
                []
                if is_retry
                else [{"notes": [f"finished the pending batch of run {pending['execution_id']}"]}]
            )
        state.mark_done()
    if not is_retry:
        # A table that was dropped holds nothing, whatever the state says.
        start = None if init or not feed.is_stored() else state.position
        end = feed.advance(start)
        if end == start and not init:
            reports.append({"rows_written": 0, "notes": ["nothing new"]})
        else:
            pending = {"execution_id": execution_id, "start": start, "end": end, "init": init}
            reports.append(feed.write(start, end, execution_id, init, lambda: state.mark_pending(pending)))
            state.mark_pending(pending)
            state.mark_done()
    return _summed(reports)


class _State:
    def __init__(self, store: Store, fqn: str, clock: Callable[[], float], ignore_damage: bool) -> None:
        self._store, self._folder, self._clock = store, f"sources/{fqn.lower()}", clock
        self._names = store.names(self._folder)
        self.exists = bool(self._names)
        body: dict[str, Any] = {"position": None, "pending": None, "done": []}
        try:
            body = store.read(self._folder, self._names[-1]) if self._names else body
        except PipetreeError as error:
            if not (ignore_damage and error.code == Code.RECORD_DAMAGED):
                raise
        self.position: Position = body["position"]
        self.pending: Any = body["pending"]
        self.done: Any = body["done"]

    def mark_pending(self, pending: dict[str, Any]) -> None:
        if self.pending is not pending:
            self.pending = pending
            self._save()

    def mark_done(self) -> None:
        self.position, self.done = self.pending["end"], [*self.done, self.pending["execution_id"]]
        self.pending = None
        self._save()
        # Old revisions only take room.
        with suppress(Exception):
            while len(self._names) > 1:
                self._store.remove(self._folder, self._names.pop(0))

    def _save(self) -> None:
        revision = int(self._names[-1].partition("-")[0]) + 1 if self._names else 1
        # The time breaks a tie with a write that timed out, and lands after its retry has gone on.
        name = f"{revision:010d}-{round(self._clock() * 1e6):016d}"
        self._store.write(
            self._folder, name, {"position": self.position, "pending": self.pending, "done": self.done}
        )
        self._names.append(name)


def _summed(reports: list[Report]) -> Report:
    total: Report = {}
    for report in reports:
        for key, value in report.items():
            total[key] = total[key] + value if key in total else value
    return total
