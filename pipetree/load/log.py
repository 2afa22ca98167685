"""What a load needs of a table's own log, which is the truth about the table."""

import re
from dataclasses import dataclass
from typing import NamedTuple, Protocol

LABEL = re.compile(r"pipetree:(-?\d+):\d+")
"""Stands in the commit that stores a load's rows: its execution id, and when the load began."""


WIDENED = "pipetree:widened"
"""Stands in a commit that rewrites the same rows in wider types."""
RENAMED = "pipetree:renamed"
"""Stands in one that rewrites them with a column renamed."""


class Version(NamedTuple):
    table_id: str
    number: int
    mark: int | None
    """The commit's own time, in milliseconds, where that can be read. It tells apart copies that have diverged."""


def first_after(version: Version | None, head: Version) -> int:
    """The first commit of `head`'s table that `version` does not include."""
    return version.number + 1 if version and version.table_id == head.table_id else 0


@dataclass(frozen=True, slots=True)
class Commit:
    number: int
    time: float
    mark: int | None = None
    label: str | None = None
    is_restore: bool = False
    edits_rows: bool = False
    """A DELETE or an UPDATE."""
    next_key: int | None = None
    """The counter of surrogate keys, if this commit wrote it."""
    changes_rows: bool = True
    """False only where it is sure that the table reads as before, as after a compaction."""
    changes_columns: bool = False
    """It may have."""
    rebuilds: bool = False
    """It replaced all rows, and not just to widen a column."""
    reshapes: bool = False
    """It added, widened or renamed a column, and changed no value."""

    @property
    def run(self) -> int | None:
        """The execution id in its label."""
        return int(LABEL.sub(r"\1", self.label)) if self.label else None


class TableLog(Protocol):
    def head(self) -> Version | None:
        """As it is now. None if the table is not stored."""

    def commits(self, first: int, last: int) -> list[Commit]:
        """Both included, oldest first, without those that Delta has cleaned up. `last` is at most the head."""

    def restored_by(self, number: int) -> int | None:
        """The version whose rows this RESTORE brought back. None if that can no longer be told."""


def commits_between(log: TableLog, version: Version, later: Version) -> list[Commit] | None:
    """After the one, up to the other. None unless the log shows that the one led to the other."""
    if version.table_id != later.table_id or version.number > later.number:
        return None
    if version.number == later.number:
        return [] if None in (version.mark, later.mark) or version.mark == later.mark else None
    commits = log.commits(version.number, later.number)
    if commits and commits[0].number == version.number:
        own, *commits = commits
        if None not in (version.mark, own.mark) and version.mark != own.mark:
            return None
    return commits if len(commits) == later.number - version.number else None


def lasting_commits(log: TableLog, version: Version, later: Version) -> list[Commit] | None:
    """As `commits_between`, without each RESTORE that stays within them, and the commits that it took back."""
    if (commits := commits_between(log, version, later)) is None:
        return None
    lasting, number = [], later.number
    while number > version.number:
        commit = commits[number - version.number - 1]
        restored = log.restored_by(number) if commit.is_restore else None
        if restored is not None and (
            restored >= version.number
            or has_same_rows(log, Version(version.table_id, restored, None), version)
        ):
            number = restored
        else:
            lasting.append(commit)
            number -= 1
    return lasting[::-1]


def has_same_rows(log: TableLog, version: Version | None, later: Version | None) -> bool:
    """Whether the log shows that. None is a table that is not stored."""
    if version is None or later is None:
        return version == later
    commits = lasting_commits(log, version, later)
    return commits is not None and not any(commit.changes_rows for commit in commits)
