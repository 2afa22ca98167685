"""`pipetree history`."""

from datetime import datetime
from typing import Any

import click

from pipetree.api import default_adapter, opened
from pipetree.cli.options import Load, json_option, project_options, verbose_option
from pipetree.cli.output import command_output
from pipetree.errors import Code, PipetreeError
from pipetree.executor.ledger import Ledger, id_in
from pipetree.executor.run import stamp_of
from pipetree.report.text import brief, columns, duration


@click.command()
@click.argument("run", type=click.IntRange(-(2**63), 2**63 - 1), required=False)
@project_options
@click.option("--limit", type=click.IntRange(1, 100_000), default=20, show_default=True, help="Runs to list.")
@verbose_option
@json_option
def history(run: int | None, load: Load, limit: int, verbose: bool, as_json: bool) -> None:
    """List past runs, or one run's tables."""
    with (
        command_output(verbose=verbose, as_json=as_json) as output,
        opened(default_adapter(), load(provisional=True)) as adapter,
    ):
        if run is None:
            found = _with_unlogged(adapter.logged_runs(limit), Ledger(adapter.store), limit)
        elif not (found := adapter.logged_run(run)):
            raise PipetreeError(
                Code.NO_MATCH,
                f"the run log has no run {run}; one that was killed is logged once it is resumed",
            )
        if as_json:
            output.json(found)
        elif run is not None:
            rows = [_table_row(each) for each in found if each["status"] != "skipped"]
            output.result(
                columns([("table", "status", "attempts", "rows", "time", ""), *rows], right=(2, 3, 4))
            )
        elif found:
            output.result(
                columns([("run", "started (UTC)", "time", "rows", ""), *map(_run_row, found)], right=(2, 3))
            )
        else:
            output.result("No run is recorded yet.")


def _with_unlogged(logged: list[dict[str, Any]], ledger: Ledger, limit: int) -> list[dict[str, Any]]:
    """A run writes its log when it ends, so one that is going on or was killed has only its start."""
    known = {each["execution_id"] for each in logged}
    starts = [ledger.start(name) for name in ledger.names()[-limit:] if id_in(name) not in known]
    unlogged = [
        {"execution_id": each.execution_id, "started_at": stamp_of(each.started_at), "ended_at": None}
        for each in starts
    ]
    return sorted(logged + unlogged, key=lambda each: each["started_at"] or 0, reverse=True)[:limit]


def _run_row(run: dict[str, Any]) -> tuple[str, ...]:
    started, ended = (
        each and datetime.strptime(f"{each:015d}", "%y%m%d%H%M%S%f")
        for each in (run["started_at"], run["ended_at"])
    )
    counts = ", ".join(
        f"{run[key]} {key}" for key in ("succeeded", "failed", "upstream_failed") if run.get(key)
    )
    return (
        str(run["execution_id"]),
        f"{started:%Y-%m-%d %H:%M:%S}" if started else "-",
        duration((ended - started).total_seconds() * 1000) if ended else "-",
        f"{run.get('rows_written') or 0:,}" if ended else "-",
        counts or "not logged: still running, or killed",
    )


def _table_row(row: dict[str, Any]) -> tuple[str, ...]:
    rows = "-" if row["rows_written"] is None else f"{row['rows_written']:,}"
    remarks = "; ".join(map(brief, filter(None, [row["error_message"], *(row.get("notes") or ())])))
    return (
        row["table_fqn"],
        row["status"],
        str(row["attempts"] or "-"),
        rows,
        duration(row["duration_ms"] or 0),
        remarks,
    )
