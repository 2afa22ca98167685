"""What a repeated or resumed run needs to know of a table's earlier load."""

from contextlib import suppress

from pipetree.load.journal import Journal
from pipetree.load.log import Commit, TableLog, Version, first_after
from pipetree.load.record import Load
from pipetree.load.steps import record_whole


def still_stands(journal: Journal, log: TableLog, execution_id: int) -> bool:
    """False if the table has been deleted, restored or replaced by a copy since this run loaded it."""
    head = log.head()
    journal.read(head, forgive_damage=True)
    loads = [load for load in journal.loads if load.execution_id == execution_id and load.reads_source]
    if not loads or (after := loads[-1].after) is None:
        return head is not None and _stands_unrecorded(journal, log, head)
    if head is None or head.table_id != after.table_id or head.number < after.number:
        return False
    return not any(
        commit.is_restore
        if commit.number > after.number
        else after.mark not in (None, commit.mark or after.mark)
        for commit in log.commits(after.number, head.number)
    )


def _stands_unrecorded(journal: Journal, log: TableLog, head: Version) -> bool:
    """Its record is of format 1, or could not be written. So any RESTORE that no record knows may have undone it."""
    if journal.loads and journal.loads[-1].kind in ("dropped", "rewound"):
        return False
    return not any(commit.is_restore for commit in _unrecorded_commits(journal, log, head))


def _unrecorded_commits(journal: Journal, log: TableLog, head: Version) -> list[Commit]:
    known = journal.loads[-1].after if journal.loads else None
    return log.commits(first_after(known, head), head.number)


def record_found_load(journal: Journal, log: TableLog, execution_id: int) -> None:
    """For a whole load whose attempt ended between its commit and its record. What it read is not known."""
    with suppress(Exception):
        head = log.head()
        assert head
        for commit in reversed(_unrecorded_commits(journal.read(head, forgive_damage=True), log, head)):
            if commit.run == execution_id:
                before = Version(head.table_id, commit.number - 1, None) if commit.number else None
                after = Version(head.table_id, commit.number, commit.mark)
                return record_whole(journal, Load(execution_id, "load", commit.time, before, after))
