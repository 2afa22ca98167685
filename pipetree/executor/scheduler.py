"""Decides what starts when. It has no clock, lock or I/O: time and outcomes in, events out."""

import heapq
import random
from dataclasses import dataclass, replace
from datetime import UTC, datetime

from pipetree.executor.events import Event, TableFinished, TableRetrying, TableStarted
from pipetree.executor.outcome import Failure, Outcome
from pipetree.executor.results import Status, TableResult
from pipetree.executor.run import Run


@dataclass(slots=True)
class _Progress:
    rank: tuple[int, int, str]
    """Sorts the longest remaining chain first, then by the tree's order."""
    unfinished_parents: int
    failed_ancestor: str | None = None
    attempts: int = 0
    started_at: float = 0.0
    last_failure: Failure | None = None


class Scheduler:
    """A table waits for parents, is ready, runs, perhaps backs off and is ready again, and finishes.

    Unselected tables finish as soon as their parents have, so order and failure pass through them.
    """

    def __init__(self, run: Run) -> None:
        self._run = run
        self._tree = run.project.tree
        self._progress = _initial_progress(run)
        self._unblocked = [fqn for fqn in self._tree.order if not self._tree.parents[fqn]]
        self._ready: list[tuple[int, int, str]] = []
        self._backing_off: list[tuple[float, str]] = []
        self._running: set[str] = set()
        self.results: dict[str, TableResult] = {}

    @property
    def finished(self) -> bool:
        return len(self.results) == len(self._progress)

    @property
    def deadline(self) -> float | None:
        """When `advance` is due even if no attempt has ended."""
        return self._backing_off[0][0] if self._backing_off else None

    def advance(self, now: float, outcomes: list[Outcome]) -> list[Event]:
        """What happens at `now`. The caller starts an attempt for each `TableStarted`."""
        events = [self._conclude(now, outcome) for outcome in outcomes]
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
        elif cause:
            result = TableResult(fqn, Status.UPSTREAM_FAILED, error_message=f"upstream table {cause} failed")
            self._finish(result, cause)
            return [TableFinished(now, fqn, result)]
        else:
            heapq.heappush(self._ready, progress.rank)
        return []

    def _start(self, now: float, fqn: str) -> Event:
        progress = self._progress[fqn]
        if progress.attempts == 0:
            progress.started_at = now
        progress.attempts += 1
        self._running.add(fqn)
        return TableStarted(now, fqn, progress.attempts)

    def _conclude(self, now: float, outcome: Outcome) -> Event:
        fqn, failure = outcome.fqn, outcome.failure
        progress = self._progress[fqn]
        self._running.remove(fqn)
        if failure and failure.retryable and progress.attempts < self._run.retry_policy.max_attempts:
            return self._back_off(now, fqn, failure)
        if failure and failure.in_cleanup:
            progress.attempts -= 1
            failure = _with_both_errors(progress.last_failure, failure)
        result = self._result(now, outcome, failure)
        self._finish(result, fqn if failure else None)
        return TableFinished(now, fqn, result)

    def _back_off(self, now: float, fqn: str, failure: Failure) -> Event:
        progress = self._progress[fqn]
        progress.last_failure = failure
        # Seeded by what differs between runs and tables: they spread out, and a simulation replays.
        jitter = random.Random(f"{self._run.execution_id} {fqn} {progress.attempts}").random()
        delay = self._run.retry_policy.delay(progress.attempts, jitter)
        heapq.heappush(self._backing_off, (now + delay, fqn))
        return TableRetrying(now, fqn, progress.attempts, delay, failure.type_name, failure.message)

    def _result(self, now: float, outcome: Outcome, failure: Failure | None) -> TableResult:
        fqn = outcome.fqn
        progress = self._progress[fqn]
        success = Status.SUCCEEDED if progress.attempts == 1 else Status.RETRIED_SUCCEEDED
        stale = [
            f"input not refreshed: {each}" for each in self._tree.parents[fqn] if each not in self._run.tables
        ]
        return TableResult(
            fqn,
            Status.FAILED if failure else success,
            progress.attempts,
            datetime.fromtimestamp(progress.started_at, UTC),
            datetime.fromtimestamp(now, UTC),
            round((now - progress.started_at) * 1000),
            outcome.rows_written,
            (*outcome.notes, *stale),
            failure.type_name if failure else None,
            failure.message if failure else None,
            failure.error if failure else None,
        )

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
