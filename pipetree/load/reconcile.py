"""Checks an incremental table against its records, and brings the records into line where the log says how.

A record and a commit are never atomic, and people restore, copy and delete both. But each load's commit bears a
label. So the log tells a load that the records lack from another writer's commit, which changes no position.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Generic, TypeVar

from pipetree.load.journal import Journal, Pending
from pipetree.load.log import LABEL, Commit, TableLog, Version, first_after
from pipetree.load.ports import Feed, Sink, Unaccounted
from pipetree.load.positions import NOTHING, WHOLE, Taken
from pipetree.load.record import Kind, Load

Batch = TypeVar("Batch")


class _OlderThanRecords(Unaccounted):
    pass


def own_commit(log: TableLog, load: Load, head: Version) -> Version | None:
    """Where a repeat has committed too, the last."""
    for commit in reversed(log.commits(first_after(load.before, head), head.number)):
        if commit.label == load.label:
            return Version(head.table_id, commit.number, commit.mark)
    return None


@dataclass
class Reconciler(Generic[Batch]):
    """It changes the journal in memory alone."""

    journal: Journal
    sink: Sink[Batch]
    feed: Feed[Batch]
    merges: bool
    execution_id: int | None
    clock: Callable[[], float]
    notes: list[str] = field(default_factory=list)

    def reconcile(self, head: Version | None) -> None:
        """Raises `Unaccounted` where it cannot know what the table has taken."""
        journal = self.journal
        if not (journal.loads or journal.pending or journal.inherited_at):
            self.feed.check_first_load()
        if head is None:
            return self._start_again()
        if journal.inherited_at:
            self._migrate(head, journal.inherited_at)
        if journal.pending:
            self._look_for(journal.pending, head)
        if not (journal.knows(head.table_id) or self._is_being_created):
            return self._take_over(head, "it has rows, but no record of what it took from its source")
        try:
            taken = self._taken_at(head, head.number)
        except _OlderThanRecords:
            if self.sink.has_rows():
                raise
            return self._rewind(head, NOTHING)
        if taken["position"] == WHOLE:
            return self._take_over(
                head, "it was loaded whole, and has no record of what it took", self.merges
            )
        if taken != journal.taken:
            self._rewind(head, taken)

    def confirm(self, pending: Pending, head: Version, own: Version | None, rows_written: int | None) -> None:
        """Marks the batch as done, if nothing came between it and the position that it started from."""
        if pending.load.kind != "init":
            before = self._taken_at(head, own.number - 1 if own else head.number, pending.load.label)
            if before != self.journal.taken:
                raise Unaccounted(f"it was restored while run {pending.load.execution_id} was loading it")
        self.journal.finish(pending, own or head, rows_written)

    def check_unmoved(self, head: Version | None) -> None:
        """Before the records vouch for a version that no commit of ours made."""
        if head and self._taken_at(head, head.number) != self.journal.taken:
            raise Unaccounted("it was restored while it was being loaded")

    @property
    def _is_being_created(self) -> bool:
        return self.journal.pending is not None and self.journal.pending.load.before is None

    def _start_again(self) -> None:
        journal = self.journal
        if (
            journal.inherited_at
            or journal.taken != NOTHING
            or (journal.pending and not self._is_being_created)
        ):
            self._add("dropped", None, NOTHING, "the table was gone, so its source is read from the start")

    def _migrate(self, head: Version, recorded_at: float) -> None:
        pending = self.journal.pending
        for commit in self._commits_since(head, recorded_at):
            if commit.is_restore:
                raise Unaccounted(
                    "it was restored, and its records are of a release that kept no earlier position"
                )
            if commit.label:
                raise _unrecorded(commit.label)
        self._check_no_later_run()
        self._add("migrated", head, self.journal.taken)
        if pending:
            self.journal.pending = pending = pending._replace(load=pending.load._replace(before=head))
            # That release's commits bear no label.
            if pending.load.execution_id in self._runs_held:
                self._was_stored(pending, head, None)

    def _commits_since(self, head: Version, time: float) -> Iterator[Commit]:
        for number in range(head.number, -1, -1):
            found = self.sink.log.commits(number, number)
            if not found or found[0].time < time:
                return
            yield found[0]

    def _look_for(self, pending: Pending, head: Version) -> None:
        first = first_after(pending.load.before, head)
        if own := own_commit(self.sink.log, pending.load, head):
            self._was_stored(pending, head, own)
        elif self._has_gap(first, head.number) and pending.load.execution_id in self._runs_held:
            self._was_stored(pending, head, None)

    def _was_stored(self, pending: Pending, head: Version, own: Version | None) -> None:
        self.confirm(pending, head, own, None)
        self.notes.append(f"the pending batch of run {pending.load.execution_id} was already stored")

    def _take_over(self, head: Version, otherwise: str, is_harmless: bool = False) -> None:
        """The source is read from its start, if that cannot change what the table holds."""
        if not is_harmless and self.sink.has_rows():
            if not self.merges or any(commit.edits_rows for commit in self.sink.log.commits(0, head.number)):
                raise Unaccounted(otherwise)
            advance = self.feed.advance({})
            if advance.has_new and self.sink.could_be_undone_by(self.feed.between({}, advance.end, False)):
                raise Unaccounted(f"{otherwise}, and reading all of it again could bring old values back")
            note = "the table had no record of what it took, so its source is read again, which changes no stored row"
            return self._add("found", head, NOTHING, note)
        self._add("found", head, NOTHING)

    def _rewind(self, head: Version, taken: Taken) -> None:
        journal, runs = self.journal, self.journal.taken["runs"].keys()
        undone = {*journal.rolled_back, *map(int, runs - taken["runs"].keys())}
        if journal.pending and journal.pending.load.execution_id is not None:
            undone.add(journal.pending.load.execution_id)
        # After a RESTORE that undoes another, theirs may be the only copy of rows that are not read again.
        journal.rolled_back = sorted(undone) if taken["runs"].keys() <= runs else []
        note = "the table was restored to another version, so its source position went back with it"
        self._add("rewound", head, taken, note)

    def _add(self, kind: Kind, head: Version | None, taken: Taken, note: str | None = None) -> None:
        before = self.journal.loads[-1].after if self.journal.loads else None
        self.journal.add(Load(self.execution_id, kind, self.clock(), before, head, note=note), taken)
        self.journal.pending = self.journal.inherited_at = None

    def _taken_at(self, head: Version, number: int, ignored: str | None = None) -> Taken:
        """What this version of the table had taken. Commits with the label `ignored` do not count."""
        load, taken = self._last_record(head, number)
        first = load.after.number + 1 if load and load.after else 0
        for commit in reversed(self.sink.log.commits(first, number)):
            if commit.is_restore:
                restored = self.sink.log.restored_by(commit.number)
                if restored is None:
                    raise Unaccounted("it was restored, and its log no longer says to which version")
                return self._taken_at(head, restored, ignored)
            if commit.label and commit.label != ignored:
                return self._taken_by(commit.label)
        if self._has_gap(max(first, self._first_unchecked(head, number)), number):
            self._check_by_rows(taken)
        return taken

    def _first_unchecked(self, head: Version, number: int) -> int:
        """A batch becomes pending only once the version that it starts from has been checked."""
        pending = self.journal.pending
        first = first_after(pending.load.before, head) if pending and pending.load.kind == "load" else 0
        return first if first <= number + 1 else 0

    def _last_record(self, head: Version, number: int) -> tuple[Load | None, Taken]:
        """The last at or below this version. None if the version is older than the table's first load."""
        for load, taken in self.journal.timeline():
            if load.after and load.after.table_id == head.table_id:
                if load.after.number <= number and self._is_in_log(load.after, head):
                    return load, taken
                if load.before is None and load.reads_source:
                    return None, NOTHING
        if self._is_being_created:
            return None, NOTHING
        raise _OlderThanRecords(f"it was put back to version {number}, which is older than its records")

    def _is_in_log(self, version: Version, head: Version) -> bool:
        """Not if an older copy of the table was put back, and has reached this number by other commits."""
        if version.mark is None or version == head:
            return True
        return all(
            each.mark in (None, version.mark)
            for each in self.sink.log.commits(version.number, version.number)
        )

    def _taken_by(self, label: str) -> Taken:
        for load, taken in self.journal.timeline():
            if load.label == label and load.reads_source:
                return taken
        raise _unrecorded(label)

    def _has_gap(self, first: int, last: int) -> bool:
        return first <= last and not self.sink.log.commits(first, first)

    def _check_by_rows(self, taken: Taken) -> None:
        """Delta has cleaned up commits that the records never saw. A RESTORE or a load among them left traces."""
        wrote = [load.execution_id for load in self.journal.loads if load.rows_written]
        if taken != self.journal.taken or (wrote and wrote[-1] not in self._runs_held):
            raise Unaccounted("its log since the last load is gone, and so are that load's rows")
        self._check_no_later_run()

    def _check_no_later_run(self) -> None:
        known = [int(run) for run in self.journal.taken["runs"]]
        if self.journal.pending:
            known.append(self.journal.pending.load.execution_id or 0)
        if (latest := max(self._runs_held, default=0)) > max(known, default=0):
            raise Unaccounted(f"it has rows of run {latest}, of which its records know nothing")

    @cached_property
    def _runs_held(self) -> set[int]:
        return self.sink.runs_held()


def _unrecorded(label: str) -> Unaccounted:
    run = LABEL.sub(r"\1", label)
    return Unaccounted(
        f"run {run} has loaded it, but its records know nothing of that; they may be an older copy"
    )
