"""What a repeated or resumed run needs to know of a table's earlier load."""

from contextlib import suppress

from pipetree.load.journal import Journal
from pipetree.load.log import LABEL, TableLog, Version
from pipetree.load.record import Load
from pipetree.load.steps import record_whole


def still_stands(journal: Journal, log: TableLog, execution_id: int) -> bool:
    """False if the table has been deleted, restored or replaced by a copy since this run loaded it."""
    head = log.head()
    journal.read(head, forgive_damage=True)
    loads = [
        load for load in journal.loads if load.execution_id == execution_id and load.kind in ("load", "init")
    ]
    if not loads or (after := loads[-1].after) is None:
        # Its record is of format 1, or could not be written.
        return head is not None and not (journal.loads and journal.loads[-1].kind in ("dropped", "rewound"))
    if head is None or head.table_id != after.table_id or head.number < after.number:
        return False
    return not any(
        commit.is_restore
        if commit.number > after.number
        else after.mark not in (None, commit.mark or after.mark)
        for commit in log.commits(after.number, head.number)
    )


def record_found_load(journal: Journal, log: TableLog, execution_id: int) -> None:
    """For a whole load whose attempt ended between its commit and its record. What it read is not known."""
    with suppress(Exception):
        head = log.head()
        last = journal.read(head, forgive_damage=True).loads[-1:]
        known = last[0].after if last else None
        assert head
        first = known.number + 1 if known and known.table_id == head.table_id else 0
        for commit in reversed(log.commits(first, head.number)):
            if commit.label and int(LABEL.sub(r"\1", commit.label)) == execution_id:
                before = Version(head.table_id, commit.number - 1, None) if commit.number else None
                after = Version(head.table_id, commit.number, commit.mark)
                return record_whole(journal, Load(execution_id, "load", commit.time, before, after))
