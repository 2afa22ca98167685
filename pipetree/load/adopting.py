"""`pipetree adopt`: makes an incremental table's records fit the rows that it has. It writes no row."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from pipetree.config.tables import Table
from pipetree.errors import Code, PipetreeError
from pipetree.load.journal import Journal
from pipetree.load.log import TableLog, Version
from pipetree.load.ports import Feed, Sink, Unaccounted
from pipetree.load.positions import Position, Taken
from pipetree.load.reconcile import Batch, Reconciler
from pipetree.load.record import Load
from pipetree.storage.records import Store


@dataclass
class Proposal:
    """Nothing is changed until `accept` is called."""

    journal: Journal
    reasons: list[str] = field(default_factory=list)
    """What is wrong with the table. Empty if it is healthy."""
    files: Sequence[tuple[str, float]] = ()
    """Those that are marked as taken, each with the time of its last change."""
    loaded_at: float | None = None
    """The time of the last commit that can have stored any of them."""

    @property
    def position(self) -> Position:
        return self.journal.taken["position"]

    @property
    def doubtful(self) -> list[str]:
        return [name for name, changed_at in self.files if self.loaded_at and changed_at > self.loaded_at]

    def accept(self) -> None:
        if self.reasons:
            self.journal.save()
            self.journal.tidy()


def propose(
    table: Table,
    sink: Sink[Batch],
    feed: Feed[Batch],
    store: Store,
    clock: Callable[[], float],
    until: float | None,
) -> Proposal:
    head = sink.log.head()
    journal = Journal(store, table.fqn, clock).read(head, forgive_damage=True)
    proposal, reconciler = Proposal(journal), Reconciler(journal, sink, feed, False, None, clock)

    def record(taken: Taken) -> None:
        journal.add(Load(None, "adopted", clock(), head, head), taken)
        journal.pending = journal.inherited_at = None

    try:
        reconciler.reconcile(head)
        feed.check(journal.taken["position"], None)
    except Unaccounted as error:
        if head is None:
            raise PipetreeError(
                Code.NOT_STORED, f"{table.fqn} is not stored, so load it with --init"
            ) from None
        adoption = feed.adopt(until)
        record(
            {"position": adoption.position, "runs": dict.fromkeys(map(str, sorted(sink.runs_held())), True)}
        )
        return Proposal(journal, [str(error)], adoption.files, _last_load_time(sink.log, head))
    if journal.is_damaged:
        proposal.reasons.append("its record is damaged")
    if reason := _why_stuck(journal, feed):
        proposal.reasons.append(f"{reason}, so that batch is given up")
        record(journal.taken)
    if not journal.pending and (accepted := feed.accept_changes(journal.taken["position"])):
        proposal.reasons.append("files that it took have changed their size, and are not read again")
        proposal.files = accepted.files
        record({**journal.taken, "position": accepted.position})
    return proposal


def _why_stuck(journal: Journal, feed: Feed[Batch]) -> str | None:
    if journal.pending is None:
        return None
    if journal.pending.load.kind == "init":
        return f"the --init of run {journal.pending.load.execution_id} did not finish"
    try:
        feed.check(journal.taken["position"], journal.pending.end)
    except Unaccounted as error:
        return str(error)
    return None


def _last_load_time(log: TableLog, head: Version) -> float | None:
    """Compacting a table says nothing of its source, and a RESTORE makes it as old as the version restored."""
    number, latest = head.number, None
    while found := log.commits(number, number):
        commit = found[0]
        if commit.label:
            return commit.time
        restored = log.restored_by(number) if commit.is_restore else None
        latest = None if restored is not None else latest or commit.time
        number = number - 1 if restored is None else restored
    return latest
