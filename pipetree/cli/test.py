"""`pipetree test`."""

import sys
from collections import Counter

import click

from pipetree.api import default_adapter, opened
from pipetree.cli.options import Load, json_option, project_options, selection_options, verbose_option
from pipetree.cli.output import command_output
from pipetree.config.tables import Table
from pipetree.errors import PipetreeError
from pipetree.graph.project import Project
from pipetree.graph.selection import Selection, select_tables
from pipetree.report.text import brief, columns

_FIELDS = ("table", "check", "status", "message")


@click.command("test")
@project_options
@selection_options
@verbose_option
@json_option
def check_stored(load: Load, selection: Selection, verbose: bool, as_json: bool) -> None:
    """Run the checks of the selected tables on what is stored."""
    with command_output(verbose=verbose, as_json=as_json) as output:
        project = load()
        tables = [project.pipeline.tables[fqn] for fqn in select_tables(project, selection)]
        rows = _results(project, [table for table in tables if table.checks])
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
        output.result("The selected tables have no checks.")
    sys.exit(exit_code)


def _results(project: Project, tables: list[Table]) -> list[tuple[str, str, str, str]]:
    rows: list[tuple[str, str, str, str]] = []
    if not tables:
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
    return rows
