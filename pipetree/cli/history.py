"""`pipetree history`."""

import time
from datetime import datetime
from typing import Any

import click

from pipetree.cli.completion import table_names
from pipetree.cli.opening import on_the_engine
from pipetree.cli.options import Load, environment_options, json_option, verbose_option
from pipetree.cli.output import command_output
from pipetree.config.variables import is_secret
from pipetree.errors import Code, PipetreeError
from pipetree.executor.ledger import Ledger, id_in
from pipetree.executor.run import stamp_of
from pipetree.graph.project import Project
from pipetree.graph.selection import table_named
from pipetree.load.journal import Journal
from pipetree.masking import MASK
from pipetree.report.loads import loads_json, loads_text
from pipetree.report.text import brief, columns, duration
from pipetree.storage.records import Store
from pipetree.storage.undos import Undos

_UNDO = {"done": "undone", "unfinished": "half undone; `pipetree undo --yes` finishes that"}


@click.command()
@click.argument("run", type=click.IntRange(-(2**63), 2**63 - 1), required=False)
@environment_options
@click.option("--table", metavar="TABLE", shell_complete=table_names, help="List this table's loads.")
@click.option(
    "--limit", type=click.IntRange(1, 100_000), default=20, show_default=True, help="Runs or loads to list."
)
@verbose_option
@json_option
def history(run: int | None, load: Load, table: str | None, limit: int, verbose: bool, as_json: bool) -> None:
    """List past runs, one run's tables, or one table's loads."""
    with command_output(verbose=verbose, as_json=as_json) as output:
        project = load(provisional=True)
        fqn = table and table_named(project, table)
        with on_the_engine(project) as adapter:
            undone = _undone(adapter.store)
            if fqn:
                with adapter.house.inspecting(project.pipeline.tables[fqn]):
                    journal = Journal(adapter.store, fqn, time.time).read(adapter.house.log(fqn).head())
                found = [each for each in loads_json(journal) if run in (None, each["execution_id"])][:limit]
                text = loads_text(found) if found else f"No load of {fqn} is recorded."
            elif run is None:
                found = _with_unlogged(adapter.run_log.runs(limit), Ledger(adapter.store), limit)
                found = [each | {"undo": undone.get(each["execution_id"])} for each in found]
                rows = [("run", "started (UTC)", "time", "rows", ""), *map(_run_row, found)]
                text = columns(rows, right=(2, 3)) if found else "No run is recorded yet."
            else:
                found, text = _one_run(
                    run, adapter.run_log.tables_of(run), _variables(adapter.store, project, run)
                )
                found = [each | {"undo": undone.get(run)} for each in found]
                text += f"\n\nThis run is {_UNDO[undone[run]]}." if run in undone else ""
        if as_json:
            output.json(found)
        else:
            output.result(text)


def _one_run(
    run: int, logged: list[dict[str, Any]], variables: dict[str, str] | None
) -> tuple[list[dict[str, Any]], str]:
    if not logged:
        raise PipetreeError(
            Code.NO_MATCH, f"the run log has no run {run}; one that was killed is logged once it is resumed"
        )
    rows = [_table_row(each) for each in logged if each["status"] != "skipped"]
    text = columns([("table", "status", "attempts", "rows", "time", "work", ""), *rows], right=(2, 3, 4))
    if variables:
        text += "\n\n" + columns(
            [("variable", "value"), *((name, brief(value)) for name, value in variables.items())]
        )
    return [each | {"vars": variables} for each in logged], text


def _undone(store: Store) -> dict[int, str]:
    undos = Undos(store)
    return {
        id_in(name): "done" if undos.has_reached(name, "done") else "unfinished"
        for name in Ledger(store).names()
        if undos.has_reached(name, "begun")
    }


def _variables(store: Store, project: Project, run: int) -> dict[str, str] | None:
    """None once the run's record is gone."""
    ledger = Ledger(store)
    if run not in map(id_in, ledger.names()):
        return None
    start = ledger.find(run)
    # Format 1 recorded secrets too.
    secret = {*start.withheld, *(name for name in start.vars if is_secret(name, start.vars[name]))}
    secret |= project.pipeline.secret_vars & start.vars.keys()
    return dict(sorted((start.vars | dict.fromkeys(secret, MASK)).items()))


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
        "; ".join(filter(None, [counts or "not logged: still running, or killed", _UNDO.get(run["undo"])])),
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
        row.get("work") or "-",
        remarks,
    )
