"""One attempt of one table, on a worker. This is where a repeat is made safe."""

from collections.abc import Mapping
from contextvars import ContextVar
from dataclasses import dataclass

from pipetree.adapters.base import Adapter, Table
from pipetree.adapters.messages import error_message
from pipetree.executor.optional import AnnouncesWrites, LooksForRows, offers
from pipetree.executor.outcome import Failure, Outcome
from pipetree.executor.results import FIGURES
from pipetree.executor.run import Run
from pipetree.masking import storable


@dataclass(slots=True)
class Attempt:
    table: Table
    is_retry: bool
    stopped: Exception | None = None
    """Set from the main thread, at a timeout or a signal."""
    may_have_written: bool = False

    def check(self) -> None:
        if self.stopped:
            raise self.stopped


current_attempt: ContextVar[Attempt | None] = ContextVar("current_attempt", default=None)


def check_not_stopped() -> None:
    if attempt := current_attempt.get():
        attempt.check()


def before_write() -> None:
    """An adapter with `announces_writes` calls this before each commit."""
    if attempt := current_attempt.get():
        attempt.check()
        attempt.may_have_written = True


def attempt_table(adapter: Adapter, run: Run, attempt: Attempt) -> Outcome:
    """Never raises: a logic file may raise anything, `SystemExit` too, and the run must go on."""
    current_attempt.set(attempt)
    table, is_retry = attempt.table, attempt.is_retry
    if is_retry and table.strategy == "append" and _can_delete(adapter):
        try:
            adapter.delete_by_execution_id(table, run.execution_id)
        except BaseException as error:
            error = _cause(attempt, error)
            return Outcome(table.fqn, failure=Failure(error, error_message(error), in_cleanup=True))
    try:
        if (is_retry or run.id_may_be_used) and _already_written(adapter, table, run.execution_id):
            return Outcome(table.fqn, notes=("already written under this execution id; not read again",))
        attempt.check()
        attempt.may_have_written = not (offers(adapter, AnnouncesWrites) and adapter.announces_writes)
        return _success(table, adapter.run_table(table, execution_id=run.execution_id, init=run.init))
    except BaseException as error:
        return _failure(adapter, run, attempt, _cause(attempt, error))


def _cause(attempt: Attempt, error: BaseException) -> BaseException:
    """What follows our own cancellation says nothing about the engine."""
    if attempt.stopped is None or error is attempt.stopped:
        return error
    attempt.stopped.__cause__ = error
    return attempt.stopped


def _already_written(adapter: Adapter, table: Table, execution_id: int) -> bool:
    return (
        table.strategy != "append"
        and offers(adapter, LooksForRows)
        and bool(adapter.already_written(table, execution_id))
    )


def _success(table: Table, report: object) -> Outcome:
    if not isinstance(report, Mapping):
        return Outcome(table.fqn)
    given = report.get("notes") or ()
    notes = tuple([storable(str(note)) for note in ([given] if isinstance(given, str) else given)])
    figures = {name: report[name] for name in FIGURES if name in report}
    work, reason = (
        storable(str(text)) if text else None for text in map(report.get, ("work", "work_reason"))
    )
    return Outcome(table.fqn, report.get("rows_written"), notes, None, figures, work, reason)


def _failure(adapter: Adapter, run: Run, attempt: Attempt, error: BaseException) -> Outcome:
    table, notes = attempt.table, []
    try:
        retryable = run.retry_policy.allows(error)
    except BaseException as policy_error:
        retryable = False
        notes.append(
            f"not retried: is_transient raised {type(policy_error).__name__}: {error_message(policy_error)}"
        )
    if retryable and table.strategy == "append" and not _can_delete(adapter):
        retryable = False
        notes.append("not retried: the adapter cannot delete this run's rows")
    failure = Failure(error, error_message(error), retryable, may_have_written=attempt.may_have_written)
    return Outcome(table.fqn, notes=tuple(notes), failure=failure)


def _can_delete(adapter: Adapter) -> bool:
    capabilities = getattr(adapter, "capabilities", None)
    return getattr(capabilities, "supports_delete_by_execution_id", False)
