"""One attempt of one table, on a worker. This is where a repeat is made safe."""

from collections.abc import Mapping
from contextvars import ContextVar

from pipetree.adapters.base import Adapter, Table
from pipetree.executor.messages import error_message
from pipetree.executor.outcome import Failure, Outcome
from pipetree.executor.run import Run
from pipetree.masking import masked

current_table: ContextVar[str | None] = ContextVar("current_table", default=None)
"""The table that this worker is building, so that what its logic prints can be labelled."""


def attempt_table(adapter: Adapter, run: Run, table: Table, is_retry: bool) -> Outcome:
    """Never raises: a logic file may raise anything, `SystemExit` too, and the run must go on."""
    current_table.set(table.fqn)
    if is_retry and table.strategy == "append":
        try:
            adapter.delete_by_execution_id(table, run.execution_id)
        except BaseException as error:
            return Outcome(table.fqn, failure=Failure(error, error_message(error), in_cleanup=True))
    try:
        if (is_retry or run.id_may_be_used) and _already_written(adapter, table, run.execution_id):
            return Outcome(table.fqn, notes=("already written under this execution id; not read again",))
        return _success(table, adapter.run_table(table, execution_id=run.execution_id, init=run.init))
    except BaseException as error:
        return _failure(adapter, run, table, error)


def _already_written(adapter: Adapter, table: Table, execution_id: int) -> bool:
    ask = getattr(adapter, "already_written", None)
    return table.strategy != "append" and ask is not None and bool(ask(table, execution_id))


def _success(table: Table, report: object) -> Outcome:
    if not isinstance(report, Mapping):
        return Outcome(table.fqn)
    notes = report.get("notes") or ()
    return Outcome(
        table.fqn,
        report.get("rows_written"),
        tuple(masked(str(note)) for note in ([notes] if isinstance(notes, str) else notes)),
    )


def _failure(adapter: Adapter, run: Run, table: Table, error: BaseException) -> Outcome:
    notes = []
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
    return Outcome(table.fqn, notes=tuple(notes), failure=Failure(error, error_message(error), retryable))


def _can_delete(adapter: Adapter) -> bool:
    capabilities = getattr(adapter, "capabilities", None)
    return getattr(capabilities, "supports_delete_by_execution_id", False)
