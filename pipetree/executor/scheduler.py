"""Decides what starts when. It has no clock, lock or I/O: time and outcomes in, events out."""

import heapq
import math
import random
from dataclasses import dataclass, replace
from datetime import UTC, datetime

from pipetree.errors import Interrupted
from pipetree.executor.events import Event, TableFinished, TableRetrying, TableStarted, TableStopping
from pipetree.executor.outcome import Failure, Outcome
from pipetree.executor.results import Status, TableResult
from pipetree.executor.run import Run

GRACE_AFTER_TIMEOUT = 60
GRACE_AFTER_SIGNAL = 15
"""Seconds that a cancelled attempt gets to return. Whoever sent SIGTERM often kills after 30."""


@dataclass(slots=True)
class _Progress:
    rank: tuple[int, int, str]
    """Sorts the longest remaining chain first, then by the tree's order."""
    unfinished_parents: int
    failed_ancestor: str | None = None
    attempts: int = 0
    started_at: float | None = None
    last_failure: Failure | None = None
    may_have_written: bool = False


@dataclass(slots=True)
class _Running:
    due: float
    """Its timeout, or once it is `stopped` the end of its grace."""
    stopped: Exception | None = None


class Scheduler:
    """A table waits for parents, is ready, runs, perhaps backs off and is ready again, and finishes.

    Unselected and kept tables finish as soon as their parents have, so order and failure pass through them.
    """

    def __init__(self, run: Run) -> None:
        self._run = run
        self._tree = run.project.tree
        self._tables = run.project.pipeline.tables
        self._progress = _initial_progress(run)
        self._unblocked = [fqn for fqn in self._tree.order if not self._tree.parents[fqn]]
        self._ready: list[tuple[int, int, str]] = []
        self._backing_off: list[tuple[float, str]] = []
        self._running: dict[str, _Running] = {}
        self.results: dict[str, TableResult] = {}

    @property
    def finished(self) -> bool:
        return len(self.results) == len(self._progress)

    @property
    def deadline(self) -> float | None:
        """When `advance` is due even if no attempt has ended."""
        due = [each.due for each in self._running.values() if each.due < math.inf]
        return min([*due, self._backing_off[0][0]] if self._backing_off else due, default=None)

    def advance(self, now: float, outcomes: list[Outcome], signal: str | None = None) -> list[Event]:
        """What happens at `now`. The caller acts on each `TableStarted` and `TableStopping`."""
        # An attempt that was given up may still return.
        events = [self._conclude(now, outcome) for outcome in outcomes if outcome.fqn in self._running]
        for fqn in [fqn for fqn, running in self._running.items() if running.due <= now]:
            events.append(self._overdue(now, fqn))
        if signal:
            return events + self._wind_down(now, Interrupted(f"the run was stopped by {signal}"))
        while self._unblocked:
            events += self._admit(now, self._unblocked.pop())
        while self._backing_off and self._backing_off[0][0] <= now:
            heapq.heappush(self._ready, self._progress[heapq.heappop(self._backing_off)[1]].rank)
        while self._ready and len(self._running) < self._run.max_workers:
            events.append(self._start(now, heapq.heappop(self._ready)[2]))
        return events

    def _admit(self, now: float, fqn: str) -> list[Event]:
        progress = self._progress[fqn]
        cause = progress.failed_ancestor
        if fqn not in self._run.tables:
            self._finish(TableResult(fqn, Status.SKIPPED), cause)
            return []
        if fqn not in self._run.kept and not cause:
            heapq.heappush(self._ready, progress.rank)
            return []
        blocked = TableResult(fqn, Status.UPSTREAM_FAILED, error_message=f"upstream table {cause} failed")
        self._finish(result := self._run.kept.get(fqn, blocked), cause)
        return [TableFinished(now, fqn, result)]

    def _start(self, now: float, fqn: str) -> Event:
        progress = self._progress[fqn]
        if progress.attempts == 0:
            progress.started_at = now
        progress.attempts += 1
        self._running[fqn] = _Running(now + (self._tables[fqn].timeout or math.inf))
        return TableStarted(now, fqn, progress.attempts)

    def _overdue(self, now: float, fqn: str) -> Event:
        if error := self._running[fqn].stopped:
            failure = Failure(error, str(error), may_have_written=True)
            return self._conclude(now, Outcome(fqn, notes=("outcome unknown",), failure=failure))
        error = TimeoutError(f"it ran past its timeout of {self._tables[fqn].timeout:g}s")
        return self._stop(now, fqn, error, GRACE_AFTER_TIMEOUT)

    def _stop(self, now: float, fqn: str, error: Exception, grace: float) -> Event:
        self._running[fqn] = _Running(now + grace, error)
        return TableStopping(now, fqn, type(error).__name__, str(error))

    def _wind_down(self, now: float, error: Interrupted) -> list[Event]:
        events = [
            self._stop(now, fqn, error, GRACE_AFTER_SIGNAL)
            for fqn, running in list(self._running.items())
            if not isinstance(running.stopped, Interrupted)
        ]
        while self._unblocked or self._ready or self._backing_off:
            if self._unblocked:
                events += self._admit(now, self._unblocked.pop())
            else:
                fqn = self._ready.pop()[2] if self._ready else self._backing_off.pop()[1]
                events.append(self._end(now, Outcome(fqn), Failure(error, str(error))))
        return events

    def _conclude(self, now: float, outcome: Outcome) -> Event:
        fqn, failure = outcome.fqn, outcome.failure
        progress = self._progress[fqn]
        del self._running[fqn]
        if failure:
            progress.may_have_written |= failure.may_have_written
            if failure.retryable and progress.attempts < self._run.retry_policy.max_attempts:
                return self._back_off(now, fqn, failure)
            if failure.in_cleanup:
                progress.attempts -= 1
                failure = _with_both_errors(progress.last_failure, failure)
        return self._end(now, outcome, failure)

    def _back_off(self, now: float, fqn: str, failure: Failure) -> Event:
        progress = self._progress[fqn]
        progress.last_failure = failure
        # Seeded by what differs between runs and tables: they spread out, and a simulation replays.
        jitter = random.Random(f"{self._run.execution_id} {fqn} {progress.attempts}").random()
        delay = self._run.retry_policy.delay(progress.attempts, jitter)
        heapq.heappush(self._backing_off, (now + delay, fqn))
        return TableRetrying(now, fqn, progress.attempts, delay, failure.type_name, failure.message)

    def _end(self, now: float, outcome: Outcome, failure: Failure | None) -> Event:
        fqn = outcome.fqn
        progress = self._progress[fqn]
        success = Status.SUCCEEDED if progress.attempts == 1 else Status.RETRIED_SUCCEEDED
        notes = [
            f"input not refreshed: {each}" for each in self._tree.parents[fqn] if each not in self._run.tables
        ]
        if failure and progress.may_have_written and self._tables[fqn].strategy == "append":
            notes.append("rows may be stored; finish with --resume")
        started_at = now if progress.started_at is None else progress.started_at
        result = TableResult(
            fqn,
            Status.FAILED if failure else success,
            progress.attempts,
            datetime.fromtimestamp(started_at, UTC),
            datetime.fromtimestamp(now, UTC),
            round((now - started_at) * 1000),
            outcome.rows_written,
            (*outcome.notes, *notes),
            failure.type_name if failure else None,
            failure.message if failure else None,
            failure.error if failure else None,
            outcome.figures,
            outcome.work,
            outcome.work_reason,
        )
        self._finish(result, fqn if failure else None)
        return TableFinished(now, fqn, result)

    def _finish(self, result: TableResult, failed_ancestor: str | None) -> None:
        self.results[result.fqn] = result
        for child in self._tree.children[result.fqn]:
            progress = self._progress[child]
            progress.failed_ancestor = progress.failed_ancestor or failed_ancestor
            progress.unfinished_parents -= 1
            if progress.unfinished_parents == 0:
                self._unblocked.append(child)


def _initial_progress(run: Run) -> dict[str, _Progress]:
    tree = run.project.tree
    chain: dict[str, int] = {}
    for fqn in reversed(tree.order):
        chain[fqn] = (fqn in run.tables) + max([chain[child] for child in tree.children[fqn]], default=0)
    return {
        fqn: _Progress((-chain[fqn], position, fqn), len(tree.parents[fqn]))
        for position, fqn in enumerate(tree.order)
    }


def _with_both_errors(write: Failure | None, delete: Failure) -> Failure:
    message = f"deleting this run's rows before a retry failed: {delete.type_name}: {delete.message}"
    return replace(
        delete, message=f"{write.type_name}: {write.message}\nThen {message}" if write else message
    )
