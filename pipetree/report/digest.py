"""The digest, for people and as JSON."""

from collections import Counter
from typing import Any

from pipetree.executor.results import Digest, Status, TableResult
from pipetree.load.refresh import NOT_ASKED
from pipetree.load.steps import FIRST_LOAD
from pipetree.report.text import brief, columns, duration


def digest_text(digest: Digest) -> str:
    rows: list[tuple[str, ...]] = [("table", "status", "attempts", "rows", "time", "work", "")]
    rows += [_row(result) for result in digest.results.values() if result.status is not Status.SKIPPED]
    counts = Counter(result.status for result in digest.results.values())
    totals = ", ".join(f"{counts[status]} {status}" for status in Status if counts[status])
    return f"{columns(rows, right=(2, 3, 4))}\n\nRun {digest.execution_id}: {totals} in {duration(digest.duration_ms)}"


def error_line(result: TableResult) -> str:
    kind = "" if result.error_type in (None, "PipetreeError") else f"{result.error_type}: "
    return kind + brief(result.error_message or "")


def _row(result: TableResult) -> tuple[str, ...]:
    remarks = [*([error_line(result)] if result.error_message else []), *map(brief, map(str, result.notes))]
    if result.work_reason not in (None, NOT_ASKED, FIRST_LOAD, *result.notes):
        remarks.insert(0, brief(str(result.work_reason)))
    return (
        result.fqn,
        result.status,
        str(result.attempts or "-"),
        "-" if result.rows_written is None else f"{result.rows_written:,}",
        duration(result.duration_ms) if result.attempts else "-",
        result.work or "-",
        "; ".join(remarks),
    )


def digest_json(digest: Digest) -> dict[str, Any]:
    keys = (
        "status",
        "attempts",
        "duration_ms",
        "rows_written",
        "notes",
        "error_type",
        "error_message",
        "work",
        "work_reason",
    )
    return {
        "execution_id": digest.execution_id,
        "exit_code": digest.exit_code,
        "tables": {
            fqn: {key: getattr(result, key) for key in keys} for fqn, result in digest.results.items()
        },
    }
