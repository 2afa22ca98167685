"""Carries out a plan. From its first record to its last no run may touch its tables, and each step can be repeated."""

from collections.abc import Callable

from pipetree.errors import Code, PipetreeError
from pipetree.load.journal import Journal, KeysGiven
from pipetree.load.log import commits_between, has_same_rows
from pipetree.load.marks import Marks
from pipetree.load.renaming import Renamer
from pipetree.load.shelf import Shelf
from pipetree.storage.records import Store
from pipetree.storage.undos import Undos
from pipetree.undo.plan import Plan, Restore, TableUndo


def carry_out(plan: Plan, shelf: Shelf, store: Store, clock: Callable[[], float]) -> None:
    undos = Undos(store)
    if not undos.has_reached(plan.run, "begun"):
        undos.record(plan.run, "begun", plan.as_data())
    if not undos.has_reached(plan.run, "restored"):
        for step in plan.steps:
            for restore in step.restores:
                _put_back(shelf, restore)
            _put_records_back(shelf, step, Journal(store, step.fqn, clock).read(None, forgive_damage=True))
        undos.record(plan.run, "restored")
    for step in plan.steps:
        if step.renamed_from:
            Renamer(shelf, store, clock).rename(step.fqn, step.renamed_from)
    Marks(store, plan.execution_id, clock).remove()
    undos.record(plan.run, "done")


def _put_back(shelf: Shelf, restore: Restore) -> None:
    name, checked, to = restore
    log = shelf.log(name)
    head = log.head()
    # A table that is half dropped has lost its last commits.
    is_half_dropped = not to and (
        not head or (head.table_id == checked.table_id and head.number < checked.number)
    )
    if is_half_dropped or has_same_rows(log, checked, head):
        return shelf.restore(name, to) if to else shelf.drop(name)
    since = commits_between(log, checked, head) if head else None
    if not (
        to and any(each.is_restore and log.restored_by(each.number) == to.number for each in since or ())
    ):
        wanted = f"RESTORE it to its version {to.number}" if to else "delete it"
        message = f"another writer has changed {name} since this undo began. Save what it wrote, {wanted}"
        raise PipetreeError(Code.UNDO_UNFINISHED, f"{message}, and then finish the undo")


def _put_records_back(shelf: Shelf, step: TableUndo, journal: Journal) -> None:
    journal.go_back(step.journal)
    if step.next_key:
        # A RESTORE takes the table's counter back, and a drop takes it away.
        if (head := shelf.log(step.fqn).head()) and shelf.next_key(step.fqn) < step.next_key:
            shelf.set_next_key(step.fqn, step.next_key)
        journal.keys = (
            KeysGiven(head.table_id, head.number, step.next_key)
            if head
            else KeysGiven(None, -1, step.next_key)
        )
    if not journal.inherited_at:
        journal.save()
        journal.tidy()
