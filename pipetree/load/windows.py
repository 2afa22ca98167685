"""Which days of a table with a `window` a run replaces."""

from collections.abc import Callable
from datetime import UTC, date, datetime, timedelta
from typing import NamedTuple

from pipetree.config.incremental import WINDOW_VARIABLES, Window
from pipetree.config.zones import zone_named
from pipetree.load.journal import Journal
from pipetree.load.log import TableLog, Version, lasting_commits


class Span(NamedTuple):
    """Both days are included, and None is an open end."""

    first: date | None = None
    last: date | None = None
    has_undated: bool = True

    @property
    def variables(self) -> dict[str, str]:
        ends = (self.first or date.min, self.last or date.max)
        return {name: day.isoformat() for name, day in zip(WINDOW_VARIABLES, ends, strict=True)}

    def __str__(self) -> str:
        ends = [f"{word} {day}" for word, day in (("from", self.first), ("to", self.last)) if day]
        return f"the {'window' if self.has_undated else 'backfill'} {' '.join(ends)}"


def day_at(seconds: float, zone: str) -> date:
    return datetime.fromtimestamp(seconds, zone_named(zone) or UTC).date()


def ordinary_span(window: Window, today: date, covered: date | None) -> Span:
    """It begins where that of the first missed night would have. `covered` is the day of the last one."""
    if covered is None:
        return Span()
    first = min(today.toordinal(), covered.toordinal() + 1) - window.days + 1
    return Span(date.min + timedelta(max(first, 1) - 1))


def day_covered(
    journal: Journal, log: TableLog, head: Version, by_rows: Callable[[], date | None]
) -> date | None:
    """That of the last load which was no backfill. Where the table may no longer hold it, its rows have a say."""
    for load in reversed(journal.loads):
        if load.after and load.origin and (load.day or load.work != "incremental"):
            day = date.fromisoformat(load.day) if load.day else day_at(load.at, load.origin.time_zone)
            commits = lasting_commits(log, load.after, head)
            if commits is not None and not any(commit.is_restore for commit in commits):
                return day
            return (held := by_rows()) and min(day, held)
    return by_rows()
