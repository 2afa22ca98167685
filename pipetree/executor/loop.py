"""Connects the scheduler to a runtime, an adapter and an observer."""

import logging
from collections.abc import Callable
from functools import partial
from types import MappingProxyType

from pipetree.adapters.base import Adapter
from pipetree.executor.attempt import attempt_table
from pipetree.executor.events import Event, RunFinished, RunStarted, TableStarted
from pipetree.executor.messages import error_message
from pipetree.executor.outcome import Outcome
from pipetree.executor.results import Digest
from pipetree.executor.run import Run
from pipetree.executor.scheduler import Scheduler

log = logging.getLogger(__name__)

Observer = Callable[[Event], object]


def execute(run: Run, adapter: Adapter, observer: Observer | None) -> Digest:
    runtime, order, tables = run.runtime, run.project.tree.order, run.project.pipeline.tables
    tell = _guarded(observer)
    scheduler = Scheduler(run)
    started = runtime.now()
    tell(RunStarted(started, run.execution_id, tuple(fqn for fqn in order if fqn in run.tables)))
    outcomes: list[Outcome] = []
    while True:
        for event in scheduler.advance(runtime.now(), outcomes):
            tell(event)
            if isinstance(event, TableStarted):
                runtime.submit(partial(attempt_table, adapter, run, tables[event.fqn], event.attempt > 1))
        if scheduler.finished:
            break
        outcomes = runtime.wait(scheduler.deadline)
    ended = runtime.now()
    results = MappingProxyType({fqn: scheduler.results[fqn] for fqn in order})
    digest = Digest(run.execution_id, results, round((ended - started) * 1000))
    tell(RunFinished(ended, digest))
    return digest


def _guarded(observer: Observer | None) -> Observer:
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
