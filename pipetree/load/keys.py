"""Surrogate keys. A range is reserved in a commit of its own before it is used, so none is ever used twice."""

from pipetree.errors import Throttled
from pipetree.load.journal import Journal, KeysGiven
from pipetree.load.log import TableLog
from pipetree.load.ports import Write


def reserve_keys(write: Write, count: int, log: TableLog, journal: Journal) -> int:
    """The first of `count` keys. The table must exist."""
    head = log.head()
    assert head
    known = journal.keys if journal.keys and journal.keys.table_id in (None, head.table_id) else None
    unseen = log.commits(known.version + 1 if known and known.version <= head.number else 0, head.number)
    # A RESTORE takes the table's own counter back, and so does a run that loses the race below.
    first = max(
        write.next_key(), known.next_key if known else 0, *(commit.next_key or 0 for commit in unseen)
    )
    write.set_next_key(first + count)
    # Delta cannot set a property on a condition, so the log has to show that nobody else set it meanwhile.
    now = log.head()
    assert now
    if sum((commit.next_key or 0) > first for commit in log.commits(head.number + 1, now.number)) > 1:
        raise Throttled("another run reserved surrogate keys at the same time")
    journal.keys = KeysGiven(now.table_id, now.number, first + count)
    return first
