"""Virtual time. Workers are greenlets, so production code runs as it is, one step at a time."""

import contextvars
import heapq
import itertools
import threading
from collections.abc import Callable

from greenlet import GreenletExit, getcurrent, greenlet

from pipetree.executor.outcome import Outcome

START = 1_767_225_600.0
"""2026-01-01 00:00 UTC."""
_MAX_IDLE_WAITS = 10_000


class SimulatedCrash(BaseException):
    """The process died. Not an `Exception`, so that nothing takes it for a table's error."""


class Stalled(AssertionError):
    """The run waits for something that will never happen."""


class _Pool(threading.local):
    """Starting a greenlet maps memory, which costs more than a simulated attempt does, so they are reused."""

    def __init__(self) -> None:
        self._idle: list[greenlet] = []
        self._jobs: dict[greenlet, Callable[[], None]] = {}

    def worker_for(self, job: Callable[[], None]) -> greenlet:
        worker = self._idle.pop() if self._idle else greenlet(self._serve)
        worker.parent = getcurrent()
        self._jobs[worker] = job
        return worker

    def kill(self, worker: greenlet) -> None:
        self._jobs.pop(worker, None)
        worker.throw()

    def _serve(self) -> None:
        worker = getcurrent()
        while worker.parent is not None:
            contextvars.Context().run(self._jobs.pop(worker))
            self._idle.append(worker)
            worker.parent.switch()


_pool = _Pool()


class VirtualRuntime:
    """With `crash_at`, the process dies instead of taking that step; steps count from 0."""

    def __init__(self, crash_at: int | None = None, on_crash: Callable[[], None] = lambda: None) -> None:
        self.steps = 0
        self._crash_at = crash_at
        self._on_crash = on_crash
        self.crashed = False
        self._now = START
        self._order = itertools.count()
        self._agenda: list[tuple[float, int, Callable[[], object]]] = []
        self._workers: dict[greenlet, None] = {}
        self._finished: list[Outcome] = []
        self._idle_waits = 0
        self.interruption: str | None = None
        self._woken = False
        self._processes = 0

    def interrupt(self, signal: str) -> None:
        self.interruption, self._woken = signal, True

    def now(self) -> float:
        return self._now

    def submit(self, work: Callable[[], Outcome]) -> None:
        def run() -> None:
            outcome = work()
            # An attempt that its run gave up may return during the next.
            if process == self._processes:
                self._finished.append(outcome)
            del self._workers[worker]

        worker, process = _pool.worker_for(run), self._processes
        self._workers[worker] = None
        self.later(0, worker.switch)

    def wait(self, deadline: float | None) -> list[Outcome]:
        self._idle_waits += 1
        self._step()
        agenda = self._agenda
        while (
            agenda and not (self._finished or self._woken) and (deadline is None or agenda[0][0] <= deadline)
        ):
            self._next()
        if not (self._finished or self._woken):
            if deadline is None or self._idle_waits > _MAX_IDLE_WAITS:
                raise Stalled("the executor waits, but nothing is running and nothing is due")
            self._now = max(self._now, deadline)
        finished, self._finished, self._woken = self._finished, [], False
        return finished

    def later(self, seconds: float, action: Callable[[], object]) -> None:
        """Something that the engine does by itself, even after the process has died."""
        heapq.heappush(self._agenda, (self._now + seconds, next(self._order), action))

    def sleep(self, seconds: float) -> None:
        """Lets time pass for the caller, which is a point at which the process can die."""
        caller = getcurrent()
        if self.crashed:
            # A dead process runs no `finally`: what unwinds in Python must not reach the engine.
            raise GreenletExit if caller in self._workers else SimulatedCrash
        if caller.parent is not None and caller in self._workers:
            self.later(seconds, caller.switch)
            caller.parent.switch()
        else:
            self._step()
            self.pass_time(seconds)

    def pass_time(self, seconds: float) -> None:
        until = self._now + seconds
        while self._agenda and self._agenda[0][0] <= until:
            self._next()
        self._now = until

    def settle(self) -> None:
        """Lets everything happen that is still due."""
        while self._agenda:
            self._next()

    def crash_after(self, steps: int | None) -> None:
        self._crash_at = None if steps is None else self.steps + steps

    def new_process(self) -> None:
        self._processes += 1
        self._finished.clear()
        self.crashed, self.interruption = False, None
        # Two runs never start in the same millisecond.
        self.pass_time(1)

    def step(self) -> None:
        """A point at which the process can die. A worker can die only while it sleeps."""
        if getcurrent() in self._workers:
            self.sleep(0)
        else:
            self._step()

    def _next(self) -> None:
        if self._workers:
            self._step()
        self._now, _, action = heapq.heappop(self._agenda)
        self._idle_waits = 0
        action()

    def _step(self) -> None:
        self.steps += 1
        if self.steps - 1 != self._crash_at:
            return
        self.crashed = True
        self._agenda[:] = sorted(
            entry for entry in self._agenda if getattr(entry[2], "__self__", None) not in self._workers
        )
        self._on_crash()
        for worker in list(self._workers):
            _pool.kill(worker)
        self._workers.clear()
        self._finished.clear()
        raise SimulatedCrash(f"the process died at step {self._crash_at}")
