"""Time and workers: all that the executor needs from the world, besides its adapter."""

import queue
import threading
import time
from collections.abc import Callable
from typing import Protocol

from pipetree.executor.outcome import Outcome


class Runtime(Protocol):
    def now(self) -> float:
        """Seconds since the epoch. Never goes back."""

    def submit(self, work: Callable[[], Outcome]) -> None:
        """Starts `work`, which never raises, beside whatever is running."""

    def wait(self, deadline: float | None) -> list[Outcome]:
        """What has finished; waits for something to, or for `deadline`. May return early with nothing."""


class ThreadRuntime:
    def __init__(self) -> None:
        self._epoch = time.time() - time.monotonic()
        self._finished: queue.SimpleQueue[Outcome | None] = queue.SimpleQueue()
        self.interruption: str | None = None

    def interrupt(self, signal: str) -> None:
        """Safe in a signal handler."""
        self.interruption = signal
        self._finished.put(None)

    def now(self) -> float:
        return self._epoch + time.monotonic()

    def submit(self, work: Callable[[], Outcome]) -> None:
        # A daemon, so that an engine call that never returns cannot keep the process alive.
        threading.Thread(
            target=lambda: self._finished.put(work()), name="pipetree-worker", daemon=True
        ).start()

    def wait(self, deadline: float | None) -> list[Outcome]:
        timeout = None if deadline is None else max(0.0, deadline - self.now())
        try:
            outcomes = [self._finished.get(timeout=timeout)]
        except queue.Empty:
            return []
        while not self._finished.empty():
            outcomes.append(self._finished.get())
        return [outcome for outcome in outcomes if outcome]
