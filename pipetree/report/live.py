"""A run on a terminal: what is going on, redrawn below the lines of what has ended."""

import time

from rich.console import Console, Group
from rich.live import Live
from rich.text import Text

from pipetree.executor.events import Event, RunFinished, RunStarted
from pipetree.report.progress import MARKS, Progress
from pipetree.report.text import brief, duration, printable

_BAR = 24
_STYLES = {"running": "cyan", "retrying": "yellow"}


class LiveView:
    def __init__(self, console: Console) -> None:
        self._progress: Progress | None = None
        self._console = console
        self._live = Live(
            console=console,
            get_renderable=self._draw,
            refresh_per_second=4,
            transient=True,
            redirect_stdout=False,
            redirect_stderr=False,
        )

    def __call__(self, event: Event) -> None:
        if isinstance(event, RunStarted):
            self._progress = Progress(event)
            self._live.start()
        elif isinstance(event, RunFinished):
            self._live.stop()
        elif self._progress:
            self._progress.take(event)

    def _draw(self) -> Group:
        if not (progress := self._progress):
            return Group()
        now, lines = time.time(), []
        for fqn, table in progress.tables.items():
            if table.state == "running":
                number = f", attempt {len(table.attempts)}" if table.attempts[1:] else ""
                detail = f"{duration((now - table.attempts[-1].started) * 1000)}{number} {table.cause}"
            elif table.state == "retrying":
                detail = f"retry in {max(0, table.retry_at - now):.0f}s after {brief(table.cause, lines=1)}"
            else:
                continue
            line = printable(f"{MARKS[table.state]} {fqn}  {detail}")
            lines.append(Text(line, _STYLES[table.state], no_wrap=True, overflow="ellipsis"))
        done, total = (
            sum(table.result is not None for table in progress.tables.values()),
            len(progress.started.tables),
        )
        bar = ("█" * (_BAR * done // total)).ljust(_BAR, "░")
        counts = ", ".join(
            f"{count} {state}" for state, count in progress.counts().items() if state != "skipped"
        )
        summary = f"{bar} {done}/{total}  {duration((now - progress.started.at) * 1000)}  {counts}"
        return Group(
            *lines[: max(1, self._console.height - 2)],
            Text(summary, "bold", no_wrap=True, overflow="ellipsis"),
        )
