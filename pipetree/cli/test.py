"""`pipetree test`."""

import sys
from collections import Counter

import click

from pipetree.api import default_adapter, opened
from pipetree.cli.options import Load, json_option, project_options, selection_options, verbose_option
from pipetree.cli.output import command_output
from pipetree.config.incremental import Flags
from pipetree.config.pipeline import Pipeline
from pipetree.config.tables import Table
from pipetree.errors import PipetreeError
from pipetree.graph.basis import basis_of
from pipetree.graph.project import Project
from pipetree.graph.selection import Selection, select_tables
from pipetree.report.text import brief, columns

_FIELDS = ("table", "check", "status", "message")


@click.command("test")
@project_options
@selection_options
@click.option("--rebuild", is_flag=True, help="Also compare sliced and skipped tables with a full recompute.")
@verbose_option
@json_option
def check_stored(load: Load, selection: Selection, rebuild: bool, verbose: bool, as_json: bool) -> None:
    """Run the checks of the selected tables on what is stored."""
    with command_output(verbose=verbose, as_json=as_json) as output:
        project = load()
        tables = [project.pipeline.tables[fqn] for fqn in select_tables(project, selection)]
        compared = [table for table in tables if rebuild and _equals_a_rebuild(project.pipeline, table)]
        rows = _results(project, [table for table in tables if table.checks], compared)
    counts = Counter(row[2] for row in rows)
    exit_code = int("failed" in counts)
    if as_json:
        output.json(
            {"exit_code": exit_code, "checks": [dict(zip(_FIELDS, row, strict=True)) for row in rows]}
        )
    elif rows:
        totals = ", ".join(f"{count} {status}" for status, count in counts.items())
        output.result(f"{columns([_FIELDS, *(list(map(brief, row)) for row in rows)])}\n\n{totals}")
    else:
        output.result(
            f"The selected tables have no checks{', and none is sliced or skipped' if rebuild else ''}."
        )
    sys.exit(exit_code)


def _equals_a_rebuild(pipeline: Pipeline, table: Table) -> bool:
    is_left_alone = table.strategy == "replace" and not table.window and pipeline.may_skip(table, Flags())
    return is_left_alone and not basis_of(pipeline, table).doubt


def _results(project: Project, tables: list[Table], compared: list[Table]) -> list[tuple[str, str, str, str]]:
    rows: list[tuple[str, str, str, str]] = []
    if not (tables or compared):
        return rows
    with opened(default_adapter(), project) as adapter:
        for table in tables:
            try:
                for each in adapter.house.findings(table):
                    status = (
                        "passed"
                        if not each.breach
                        else "warned"
                        if each.check.on_fail == "warn"
                        else "failed"
                    )
                    rows.append((table.fqn, each.check.name, status, each.breach or ""))
            except PipetreeError as error:
                rows.append((table.fqn, "all", "failed", f"{error.code} {error.problems[0].message}"))
        for table in compared:
            try:
                found = adapter.differences_from_rebuild(table)
            except PipetreeError as error:
                found = f"{error.code} {error.problems[0].message}"
            rows.append((table.fqn, "rebuild", "failed" if found else "passed", found or ""))
    return rows
