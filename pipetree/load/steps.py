"""One table's load: reconcile, decide, read, commit, record.

An incremental source is loaded exactly once, although no record can be stored atomically with a commit. A batch
lies between two positions. It is recorded as pending just before its first commit, and as done after its last.
Whoever finds it pending finishes that same batch, under the same execution id.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic

from pipetree.config.tables import Table
from pipetree.errors import Code, PipetreeError
from pipetree.load.journal import Journal, Pending
from pipetree.load.keys import reserve_keys
from pipetree.load.log import Version
from pipetree.load.ports import Feed, Report, Sink, Unaccounted, Write
from pipetree.load.positions import WHOLE
from pipetree.load.reconcile import Batch, Reconciler, own_commit
from pipetree.load.record import Load, Origin, Work
from pipetree.storage.records import Store

FIRST_LOAD = "the first load"


@dataclass(frozen=True)
class TableLoad(Generic[Batch]):
    table: Table
    sink: Sink[Batch]
    store: Store
    execution_id: int
    init: bool
    origin: Callable[[], Origin]
    """What the table would be built from, if it were read now."""
    clock: Callable[[], float]
    before_commit: Callable[[], None]
    """Raises if the attempt has been cancelled."""
    mark: Callable[[Version | None, Journal], None] = lambda head, journal: None
    """Records where the table stands before this run's first commit."""

    def incremental(self, feed: Feed[Batch]) -> Report:
        try:
            return self._incremental(feed)
        except Unaccounted as error:
            ways_out = (
                f"To keep its rows, see `pipetree adopt {self.table.fqn}`; to load it afresh, use --init"
            )
            raise PipetreeError(Code.STATE_UNUSABLE, f"{error}. {ways_out}") from None

    def _incremental(self, feed: Feed[Batch]) -> Report:
        head = self.sink.log.head()
        journal = Journal(self.store, self.table.fqn, self.clock).read(head, forgive_damage=self.init)
        reconciler = Reconciler(journal, self.sink, feed, self.table.is_scd, self.execution_id, self.clock)
        try:
            reconciler.reconcile(head)
            is_done = str(self.execution_id) in journal.taken["runs"]
        except Unaccounted:
            is_done = False
            if not self.init:
                self._refuse_to_finish_an_init(journal.pending)
                raise
        report = Report(notes=reconciler.notes)
        if is_done:
            if not report.notes:
                return Report(notes=["already written under this execution id; not read again"])
        else:
            self._take(feed, reconciler, report)
        report.notes += feed.remarks(journal.taken["position"])
        journal.save()
        journal.tidy()
        # From the journal, since an attempt that failed may have been the one to find them.
        report.notes[:0] = [
            load.note for load in journal.loads if load.note and load.execution_id == self.execution_id
        ]
        return report

    def _take(self, feed: Feed[Batch], reconciler: Reconciler[Batch], report: Report) -> None:
        journal = reconciler.journal
        if pending := journal.pending:
            if (pending.load.execution_id, pending.load.kind == "init") == (self.execution_id, self.init):
                return report.include(self._write(feed, reconciler, pending))
            if not self.init:
                self._refuse_to_finish_an_init(pending)
                report.include(self._write(feed, reconciler, pending))
                report.notes.append(f"finished the pending batch of run {pending.load.execution_id}")
                if pending.load.execution_id == self.execution_id:
                    return
        load = self.begin(self.sink.log.head())
        start = {} if self.init else journal.taken["position"]
        feed.check(start, None)
        advance = feed.advance(start)
        if advance.has_new or self.init:
            report.include(self._write(feed, reconciler, Pending(load, advance.end)))
        else:
            reconciler.check_unmoved(load.before)
            journal.add(
                load._replace(after=load.before, rows_written=0, work="unchanged"),
                {**journal.taken, "position": advance.end},
            )
            report.include(Report(0, ["nothing new"], work="unchanged", reason="nothing new"))
            if load.before is None:
                report.notes.append("its source has given no file yet, so the table is not stored")

    def _refuse_to_finish_an_init(self, pending: Pending | None) -> None:
        if pending and pending.load.kind == "init" and self.sink.has_rows():
            run = pending.load.execution_id
            raise PipetreeError(
                Code.STATE_UNUSABLE,
                f"the --init of run {run} did not finish, and finishing it discards the table's rows. To do so, use "
                f"--resume {run}, or --init again; to keep the rows, see `pipetree adopt {self.table.fqn}`",
            )

    def _write(self, feed: Feed[Batch], reconciler: Reconciler[Batch], pending: Pending) -> Report:
        journal, init = reconciler.journal, pending.load.kind == "init"
        start = {} if init else journal.taken["position"]
        work: Work = "incremental" if start else "full"
        origin = self.origin().agreed_with(pending.load.origin)
        pending = pending._replace(load=pending.load._replace(origin=origin, work=work))
        feed.check(start, pending.end)

        def announce() -> None:
            # First, so that a cancelled attempt records nothing; and last, since recording takes time.
            self.before_commit()
            # A batch that was pending is recorded again too: a record of other bounds that timed out may still land.
            if journal.pending is not pending:
                journal.pending = pending
                journal.save()
                self.before_commit()

        assert pending.load.execution_id is not None
        write = self.sink.prepare(
            feed.between(start, pending.end, init), pending.load.execution_id, init, announce
        )
        report = self.commit(write, pending.load, journal)
        report.work, report.reason = work, "only what is new" if start else "--init" if init else FIRST_LOAD
        head = self.sink.log.head()
        if head is None:
            raise Unaccounted("it was deleted while it was being loaded")
        done = pending._replace(load=self.as_read(pending.load))
        reconciler.confirm(done, head, own_commit(self.sink.log, done.load, head), report.rows_written)
        return report

    def commit(self, write: Write, load: Load, journal: Journal) -> Report:
        """The rows come last, so that the commit with the label vouches for all before it."""
        self.mark(load.before if load.execution_id == self.execution_id else self.sink.log.head(), journal)
        write.quarantine(load.label)
        if replaced := [each for each in journal.rolled_back if each != load.execution_id]:
            self.sink.forget_rejected(replaced)
        write.make_ready()
        count = write.keys_needed()
        first_key = reserve_keys(write, count, self.sink.log, journal) if count else 0
        if count and journal.pending:
            # If this run dies and the table is restored, only the log would know of them, and it is cleaned up.
            journal.save()
        return write.store(load.label, first_key)

    def begin(self, head: Version | None) -> Load:
        return Load(
            self.execution_id, "init" if self.init else "load", self.clock(), head, None, self.origin()
        )

    def as_read(self, load: Load) -> Load:
        """Without the inputs that have changed since it began."""
        return load._replace(origin=load.origin and load.origin.agreed_with(self.origin()))


def record_whole(journal: Journal, load: Load) -> None:
    journal.add(load, {"position": WHOLE, "runs": {}}, has_new_rows=load.rows_written != 0)
    journal.pending, journal.rolled_back = None, []
    journal.save()
    journal.tidy()
