"""Sets what a table would be built from against what its last load was."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from pipetree.config.zones import is_same_zone
from pipetree.load.journal import Journal
from pipetree.load.log import TableLog, Version, lasting_commits
from pipetree.load.record import Load
from pipetree.load.steps import FIRST_LOAD


class Differences(NamedTuple):
    reason: str | None = None
    """What differs, other than the rows of the tables that it reads."""
    tables: Mapping[str, Version] = {}
    """Those whose rows may differ, each with the version that the last load read."""


def differences(
    journal: Journal, own: TableLog, load: Load, reads: Sequence[str], log_of: Callable[[str], TableLog]
) -> Differences:
    """`load` has begun, and read nothing yet."""
    if reason := _of_itself(journal, own, load):
        return Differences(reason)
    then, now = journal.loads[-1].origin, load.origin
    assert then
    assert now
    before, after = ({name.lower(): each for name, each in origin.parents.items()} for origin in (then, now))
    changed = {}
    for name in reads:
        old, new = before.get(name), after.get(name)
        if new is None:
            return Differences(f"the version of {name} is not known")
        if old is None:
            return Differences(f"it is not known which version of {name} its last load read")
        if (commits := lasting_commits(log_of(name), old, new)) is None:
            return Differences(f"the versions of {name} since its last load are gone")
        if any(commit.changes_rows for commit in commits):
            changed[name] = old
    return Differences(None, changed)


def _of_itself(journal: Journal, own: TableLog, load: Load) -> str | None:
    if load.before is None:
        return FIRST_LOAD
    last, now = journal.loads[-1] if journal.loads else None, load.origin
    if journal.pending or not (last and last.after and last.origin and last.origin.settings and now):
        return "what its last load read is not recorded"
    then = last.origin
    if then.fingerprint != now.fingerprint:
        return "its code, variables or settings changed"
    if then.settings != now.settings:
        return "its imports, its description or the engine's settings changed"
    if not is_same_zone(then.time_zone, now.time_zone):
        return f"the time zone changed from {then.time_zone} to {now.time_zone}"
    if (commits := lasting_commits(own, last.after, load.before)) is None:
        return "the table's versions since its last load are gone"
    if changes := [commit for commit in commits if commit.changes_rows]:
        return "its last load is not recorded" if changes[-1].label else "another writer changed the table"
    if None in (then.files, now.files):
        return "it is not known whether its inputs are as at its last load"
    return "its source files changed" if then.files != now.files else None
