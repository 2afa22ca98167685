"""Connects the scheduler to a runtime, an adapter and an observer."""

import logging
from collections.abc import Callable
from functools import partial
from types import MappingProxyType

from pipetree.adapters.base import Adapter
from pipetree.adapters.messages import error_message
from pipetree.errors import Interrupted
from pipetree.executor.attempt import Attempt, attempt_table
from pipetree.executor.events import (
    Event,
    RunFinished,
    RunStarted,
    TableFinished,
    TableStarted,
    TableStopping,
)
from pipetree.executor.optional import Cancels, offers
from pipetree.executor.outcome import Outcome
from pipetree.executor.results import Digest, TableResult
from pipetree.executor.run import Run
from pipetree.executor.scheduler import Scheduler

log = logging.getLogger(__name__)

Observer = Callable[[Event], object]


def execute(
    run: Run, adapter: Adapter, observer: Observer | None, remember: Callable[[TableResult], None]
) -> Digest:
    runtime, order, tables = run.runtime, run.project.tree.order, run.project.pipeline.tables
    tell = guarded(observer)
    scheduler = Scheduler(run)
    started = runtime.now()
    selected = tuple(fqn for fqn in order if fqn in run.tables)
    tell(RunStarted(started, run.execution_id, selected, run.project))
    attempts: dict[str, Attempt] = {}
    outcomes: list[Outcome] = []
    while True:
        events = scheduler.advance(runtime.now(), outcomes, getattr(runtime, "interruption", None))
        for event in events:
            tell(event)
            if isinstance(event, TableStarted):
                attempts[event.fqn] = Attempt(tables[event.fqn], event.attempt > 1 or run.is_resumed)
                runtime.submit(partial(attempt_table, adapter, run, attempts[event.fqn]))
            elif isinstance(event, TableStopping):
                _stop(adapter, attempts[event.fqn], event)
            elif isinstance(event, TableFinished) and event.fqn not in run.kept:
                remember(event.result)
        if scheduler.finished:
            break
        outcomes = runtime.wait(scheduler.deadline)
    ended = runtime.now()
    results = MappingProxyType({fqn: scheduler.results[fqn] for fqn in order})
    digest = Digest(run.execution_id, results, round((ended - started) * 1000))
    tell(RunFinished(ended, digest))
    return digest


def _stop(adapter: Adapter, attempt: Attempt, event: TableStopping) -> None:
    attempt.stopped = (TimeoutError if event.error_type == "TimeoutError" else Interrupted)(
        event.error_message
    )
    try:
        if offers(adapter, Cancels):
            adapter.cancel(attempt.table)
    except Exception as error:
        log.warning("%s could not be cancelled: %s", event.fqn, error_message(error))


def guarded(observer: Observer | None) -> Observer:
    """An observer only watches: whatever it raises is logged once, and changes nothing."""
    warned = False

    def tell(event: Event) -> None:
        nonlocal warned
        try:
            if observer is not None:
                observer(event)
        except BaseException as error:
            if not warned:
                log.warning("the observer raised %s: %s", type(error).__name__, error_message(error))
            warned = True

    return tell
