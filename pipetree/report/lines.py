"""A run as plain lines: one for each table's start, retry and end."""

import traceback
from collections.abc import Callable
from datetime import datetime

from pipetree.executor.events import (
    Event,
    RunStarted,
    TableFinished,
    TableRetrying,
    TableStarted,
    TableStopping,
)
from pipetree.executor.results import TableResult
from pipetree.report.digest import error_line
from pipetree.report.text import brief, duration


class LineReporter:
    def __init__(self, write: Callable[[str], None], *, traces: bool = False, starts: bool = True) -> None:
        self._write = write
        self._traces = traces
        self._starts = starts

    def __call__(self, event: Event) -> None:
        if (line := event_line(event)) and (self._starts or not isinstance(event, TableStarted)):
            self._write(f"{datetime.fromtimestamp(event.at):%H:%M:%S}  {line}")
        if self._traces and isinstance(event, TableFinished) and event.result.error:
            self._write("".join(traceback.format_exception(event.result.error)).rstrip())


def event_line(event: Event) -> str | None:
    match event:
        case RunStarted():
            return f"run {event.execution_id}: {len(event.tables)} table(s)"
        case TableStarted():
            return f"{event.fqn} started" + (f", attempt {event.attempt}" if event.attempt > 1 else "")
        case TableRetrying():
            cause = f"{event.error_type}: {brief(event.error_message, lines=1)}"
            return f"{event.fqn} will retry in {event.delay:.1f}s after {cause}"
        case TableStopping():
            return f"{event.fqn} is being stopped: {event.error_message}"
        case TableFinished():
            return f"{event.fqn} {event.result.status}{_ending(event.result)}"
    return None


def _ending(result: TableResult) -> str:
    if result.error_message:
        return f": {error_line(result)}"
    rows = "" if result.rows_written is None else f", {result.rows_written:,} row(s)"
    return f" in {duration(result.duration_ms)}{', unchanged' if result.work == 'unchanged' else rows}"
