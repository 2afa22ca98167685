"""A run as one HTML page, replaced as the run goes on."""

import logging
import threading
import time
from datetime import UTC, datetime
from pathlib import Path

from pipetree.executor.events import Event, RunFinished, RunStarted
from pipetree.report.pages import render
from pipetree.report.progress import MARKS, Progress
from pipetree.report.text import duration, work_text
from pipetree.storage.files import LocalFiles

log = logging.getLogger(__name__)


class LivePage:
    """A `simulated` run takes no real time, so only its end is drawn."""

    def __init__(self, path: Path, *, simulated: bool = False) -> None:
        self._path = path.absolute()
        self._simulated = simulated
        self._ended = threading.Event()
        self._writing = threading.Lock()
        self._warned = False

    def __call__(self, event: Event) -> None:
        # The simulator follows a failed run with one that has no faults.
        if self._ended.is_set():
            return
        if isinstance(event, RunStarted):
            self._progress = Progress(event)
            if not self._simulated:
                threading.Thread(target=self._keep_writing, daemon=True).start()
        self._progress.take(event)
        if isinstance(event, RunFinished):
            self._ended.set()
            self._write()

    def _keep_writing(self) -> None:
        pause = 0.0
        while not self._ended.wait(pause):
            started = time.monotonic()
            self._write()
            # A large page must not take the run's time.
            pause = max(0.5, 10 * (time.monotonic() - started))

    def _write(self) -> None:
        with self._writing:
            try:
                if self._path.exists() and not self._path.is_file():
                    raise OSError("it is not a plain file")
                LocalFiles().write(str(self._path), self._page())
            except OSError as error:
                if not self._warned:
                    log.warning("the page %s cannot be written: %s", self._path, error.strerror or error)
                self._warned = True

    def _page(self) -> str:
        progress, ended = self._progress, self._progress.ended
        now = ended.at if ended else time.time()
        return render(
            "run.html",
            progress.project,
            progress=progress,
            ended=ended,
            states={fqn: table.state for fqn, table in progress.tables.items()},
            critical=progress.critical_path(now),
            now=now,
            as_of=f"{datetime.fromtimestamp(now, UTC):%Y-%m-%d %H:%M:%S} UTC",
            seconds=max(now - progress.started.at, 0.001),
            simulated=self._simulated,
            marks=MARKS,
            duration=duration,
            work_text=work_text,
        )
