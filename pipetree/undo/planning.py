"""Works out what undoing a run takes, and refuses if that would lose anyone's later work. It changes nothing."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property

from pipetree.config.tables import quarantine_of
from pipetree.errors import Code, PipetreeError, Problem, refuse_if_any, some_of
from pipetree.executor.ledger import Ledger, Start, id_in
from pipetree.graph.project import Project
from pipetree.load.journal import Bookmark, Journal
from pipetree.load.log import has_same_rows
from pipetree.load.marks import Marks
from pipetree.load.record import Load
from pipetree.load.renaming import unfinished_renames
from pipetree.load.shelf import Shelf
from pipetree.storage.records import Store
from pipetree.storage.undos import Undos
from pipetree.undo.plan import Plan, TableUndo
from pipetree.undo.trace import Trace


@dataclass(frozen=True)
class Planner:
    """It remembers what it has read, so it serves one plan."""

    project: Project
    shelf: Shelf
    store: Store
    clock: Callable[[], float]
    _journals: dict[str, Journal] = field(default_factory=dict)

    def plan(self, execution_id: int | None) -> Plan:
        """Without an id: an undo that has not finished, or else that of the last run that wrote."""
        undos, ledger = Undos(self.store), Ledger(self.store)
        for run in undos.unfinished():
            if execution_id not in (None, id_in(run)):
                undos.check_clear(undos.begun(run)["tables"])
            return Plan.from_data(run, undos.begun(run))
        for new, old in unfinished_renames(self.store).items():
            raise _refusal(f"the rename of {old} to {new} has not finished; the next run finishes it")
        start = self._find(ledger, undos, execution_id)
        traces = self._traces(start)
        done = {fqn: trace for fqn, trace in traces.items() if trace.did_anything}
        later = {each.execution_id: self._traces(each) for each in ledger.standing_after(start)}
        later.pop(start.execution_id, None)
        steps, objections = [], []
        for fqn, trace in done.items():
            if reason := next(self._objections(trace, later), None):
                objections.append(reason)
            else:
                mark = trace.mark
                steps.append(TableUndo(fqn, trace.restores, mark.journal, trace.next_key, mark.renamed_from))
        others = {
            *start.tables,
            *self.project.pipeline.tables,
            *(fqn for each in later.values() for fqn in each),
        }
        for fqn in sorted(set(map(str.lower, others)) - done.keys()):
            try:
                steps += self._records_only(start, fqn, done, traces.get(fqn), later)
            except PipetreeError as error:
                objections.append(error.problems[0].message)
        cannot = f"run {start.execution_id} cannot be undone"
        refuse_if_any([Problem(Code.UNDO_REFUSED, f"{cannot}: {each}") for each in objections])
        if not steps:
            raise _refusal(f"run {start.execution_id} wrote nothing that can be undone")
        return Plan(start.name, start.execution_id, steps)

    def journal(self, fqn: str) -> Journal:
        if fqn not in self._journals:
            self._journals[fqn] = Journal(self.store, fqn, self.clock).read(None, forgive_damage=True)
        return self._journals[fqn]

    @cached_property
    def _parents(self) -> dict[str, tuple[str, ...]]:
        return {name.lower(): each for name, each in self.project.tree.parents.items()}

    def _find(self, ledger: Ledger, undos: Undos, execution_id: int | None) -> Start:
        names = [name for name in reversed(ledger.names()) if execution_id in (None, id_in(name))]
        if execution_id is None:
            for start in (ledger.start(name) for name in names if not undos.has_reached(name, "done")):
                if any(trace.did_anything for trace in self._traces(start).values()):
                    return start
            raise _refusal("no recorded run has written anything that is left to undo")
        if not names:
            latest = some_of([str(id_in(name)) for name in reversed(ledger.names())], 5)
            raise _refusal(f"no run {execution_id} is recorded" + (latest and f". The latest are {latest}"))
        if undos.has_reached(names[0], "done"):
            raise _refusal(f"run {execution_id} is undone already")
        return ledger.start(names[0])

    def _traces(self, start: Start) -> dict[str, Trace]:
        marks = Marks(self.store, start.execution_id, self.clock).read()
        return {
            fqn: Trace(fqn, start.execution_id, mark, self.journal(fqn), self.shelf)
            for fqn, mark in marks.items()
        }

    def _objections(self, trace: Trace, later: Mapping[int, Mapping[str, Trace]]) -> Iterator[str]:
        for run, traces in sorted(later.items(), reverse=True):
            if any(each.mark.renamed_from == trace.fqn for each in traces.values()):
                yield f"the later run {run} has renamed {trace.fqn}. Undo that run first"
            if _still_holds(traces.get(trace.fqn)):
                yield f"the later run {run} has changed {trace.fqn}. Undo that run first"
        if (old := trace.mark.renamed_from) and any(map(self.shelf.is_stored, (old, quarantine_of(old)))):
            yield f"another table has taken the name {old}, which {trace.fqn} would get back"
        yield from trace.objections()

    def _records_only(
        self,
        start: Start,
        fqn: str,
        done: Mapping[str, Trace],
        trace: Trace | None,
        later: Mapping[int, Mapping[str, Trace]],
    ) -> list[TableUndo]:
        """A table that the run did not write may still have taken input in it, or have read its rows since."""
        journal = self.journal(fqn)
        for run, traces in later.items():
            for parent in done.keys() & set(map(str.lower, self._parents.get(fqn, ()))):
                if _still_holds(traces.get(fqn)) and done[parent].written:
                    raise _refusal(
                        f"{fqn} has since read the rows of {parent}, in run {run}. Undo that run first"
                    )
        loads = [*journal.loads, *([journal.pending.load] if journal.pending else [])]
        if journal.pending and journal.pending.load.execution_id == start.execution_id and not trace:
            raise _refusal(f"its batch for {fqn} was begun under another name, or by an older release")
        for load in loads:
            if load.reads_source and load.before != load.after and load.after:
                if load.execution_id == start.execution_id and not trace:
                    raise _refusal(f"an older release loaded {fqn}, and did not record what it held before")
                if read := _parent_read(load, start, done):
                    message = f"{fqn} has since read the rows of {read}, in run {load.execution_id}"
                    raise _refusal(f"{message}. Undo that run first")
        affected = (
            at
            for at, load in enumerate(loads)
            if load.reads_source
            and (load.execution_id == start.execution_id or _parent_read(load, start, done))
        )
        if (first := next(affected, None)) is None or any(
            _still_holds(each.get(fqn)) for each in later.values()
        ):
            return []
        if not all(load.reads_source for load in journal.loads[first:]):
            return []
        if trace:
            return [TableUndo(fqn, [], trace.mark.journal)]
        return [
            TableUndo(fqn, [], Bookmark(loads[first - 1].key if first else None, None, journal.rolled_back))
        ]


def _still_holds(trace: Trace | None) -> bool:
    """Whether that run changed the table, and nobody has put it back."""
    return trace is not None and not all(
        has_same_rows(log := trace.shelf.log(name), trace.mark.versions[name], log.head())
        for name in trace.written
    )


def _parent_read(load: Load, start: Start, done: Mapping[str, Trace]) -> str | None:
    """One that this load read after the run had begun to change it."""
    for name, version in load.origin.parents.items() if load.origin else ():
        if (trace := done.get(name := name.lower())) and trace.written:
            before = trace.mark.versions[name]
            is_later = version and (
                not before or (version.table_id == before.table_id and version.number > before.number)
            )
            if is_later or load.at >= (trace.mark.at if version else start.started_at):
                return name
    return None


def _refusal(message: str) -> PipetreeError:
    return PipetreeError(Code.UNDO_REFUSED, message)
