"""A run so far, put together from its events, for the views that draw it."""

from collections import Counter
from dataclasses import dataclass, field

from pipetree.executor.events import (
    Event,
    RunFinished,
    RunStarted,
    TableFinished,
    TableRetrying,
    TableStarted,
    TableStopping,
)
from pipetree.executor.results import FAILURES, TableResult

MARKS = {
    "succeeded": "✓",
    "retried→succeeded": "✓",
    "running": "▶",
    "retrying": "↻",
    "waiting": "…",
    "failed": "✗",
    "upstream_failed": "⊘",
    "skipped": "-",
}


@dataclass
class Span:
    started: float
    ended: float | None = None
    state: str = "running"


@dataclass
class TableProgress:
    state: str
    attempts: list[Span] = field(default_factory=list)
    cause: str = ""
    """Why it is retrying, or being stopped."""
    retry_at: float = 0
    result: TableResult | None = None


class Progress:
    def __init__(self, started: RunStarted) -> None:
        assert started.project
        self.started, self.project = started, started.project
        self.ended: RunFinished | None = None
        self.tables = {fqn: TableProgress("skipped") for fqn in self.project.tree.order}
        self.tables |= {fqn: TableProgress("waiting") for fqn in started.tables}

    def take(self, event: Event) -> None:
        if isinstance(event, RunStarted | RunFinished):
            self.ended = event if isinstance(event, RunFinished) else None
            return
        table = self.tables[event.fqn]
        match event:
            case TableStarted():
                table.attempts.append(Span(event.at))
                table.state, table.cause = "running", ""
            case TableStopping():
                table.cause = f"stopping: {event.error_message}"
            case TableRetrying():
                table.cause, table.retry_at = (
                    f"{event.error_type}: {event.error_message}",
                    event.at + event.delay,
                )
                table.state = "retrying"
            case TableFinished():
                table.state, table.cause, table.result = event.result.status, "", event.result
        if table.state != "running" and table.attempts and table.attempts[-1].ended is None:
            last = table.attempts[-1]
            last.ended, last.state = (
                event.at,
                "failed" if table.state in ("retrying", *FAILURES) else "succeeded",
            )

    def counts(self) -> dict[str, int]:
        counts = Counter(table.state for table in self.tables.values())
        return {state: counts[state] for state in MARKS if counts[state]}

    def critical_path(self, now: float) -> set[str]:
        """The table that ended last, the ancestor that it waited for longest, and so on."""
        ends: dict[str, tuple[float, int, str]] = {}
        waited_for: dict[str, str] = {}
        for place, (fqn, table) in enumerate(self.tables.items()):
            ends[fqn] = max((ends[parent] for parent in self.project.tree.parents[fqn]), default=(0, 0, ""))
            if table.attempts:
                waited_for[fqn], ends[fqn] = ends[fqn][2], (table.attempts[-1].ended or now, place, fqn)
        path, fqn = set(), max(ends.values())[2]
        while fqn:
            path.add(fqn)
            fqn = waited_for[fqn]
        return path
