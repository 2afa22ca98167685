"""`pipetree test`."""

import sys
from collections import Counter
from pathlib import Path

import click

from pipetree.api import selected, selected_with_views
from pipetree.cli.opening import on_the_engine
from pipetree.cli.options import Load, environment_options, json_option, selection_options, verbose_option
from pipetree.cli.output import Output, command_output
from pipetree.cli.unit import run_unit_tests
from pipetree.config.incremental import Flags
from pipetree.config.pipeline import Pipeline
from pipetree.config.tables import Table
from pipetree.errors import PipetreeError
from pipetree.graph.basis import basis_of
from pipetree.graph.project import Project
from pipetree.graph.selection import Selection
from pipetree.report.junit import Tested, write_junit
from pipetree.report.text import brief, columns

_FIELDS = ("table", "check", "status", "message")


@click.command("test")
@environment_options
@selection_options
@click.option("--rebuild", is_flag=True, help="Also compare sliced and skipped tables with a full recompute.")
@click.option(
    "--unit", is_flag=True, help="Run the file's unit tests instead. They need no source and no stored table."
)
@click.option(
    "--junit", metavar="FILE", type=click.Path(dir_okay=False, path_type=Path), help="Also write a report."
)
@verbose_option
@json_option
def check_stored(
    load: Load,
    selection: Selection,
    rebuild: bool,
    unit: bool,
    junit: Path | None,
    verbose: bool,
    as_json: bool,
) -> None:
    """Run the checks of the selected tables on what is stored, or their unit tests."""
    if unit and (rebuild or click.get_current_context().params["env"] is not None):
        raise click.UsageError("--unit reads nothing that is stored, so it excludes --rebuild and --env")
    with command_output(verbose=verbose, as_json=as_json) as output:
        project = load()
        if unit:
            tested = run_unit_tests(output, load, project, selected_with_views(project, selection))
        else:
            tables = {fqn: project.pipeline.tables[fqn] for fqn in selected(project, selection)}
            compared = [
                table for table in tables.values() if rebuild and _equals_a_rebuild(project.pipeline, table)
            ]
            rows = _results(project, [table for table in tables.values() if table.checks], compared)
            tested = [
                Tested(fqn, name, message if status == "failed" else None)
                for fqn, name, status, message in rows
            ]
        if junit:
            write_junit(junit, tested)
    if unit:
        _print_unit_tests(output, tested, as_json)
    else:
        _print_checks(output, rows, rebuild, as_json)
    sys.exit(int(any(each.failure is not None for each in tested)))


def _print_unit_tests(output: Output, tested: list[Tested], as_json: bool) -> None:
    rows = [(each.table, each.name, "failed" if each.failure else "passed", each.failure) for each in tested]
    counts = Counter(row[2] for row in rows)
    if as_json:
        entries = [dict(zip(("table", "test", "status", "message"), row, strict=True)) for row in rows]
        output.json({"exit_code": int("failed" in counts), "unit_tests": entries})
    elif rows:
        listed = columns([("table", "test", "status"), *(list(map(brief, row[:3])) for row in rows)])
        failures = [f"{brief(each.name)}\n{each.failure}" for each in tested if each.failure]
        output.result(
            "\n\n".join(
                [listed, *failures, ", ".join(f"{count} {status}" for status, count in counts.items())]
            )
        )
    else:
        output.result("The selected tables have no unit tests.")


def _print_checks(
    output: Output, rows: list[tuple[str, str, str, str]], rebuild: bool, as_json: bool
) -> None:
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


def _equals_a_rebuild(pipeline: Pipeline, table: Table) -> bool:
    is_left_alone = table.strategy == "replace" and not table.window and pipeline.may_skip(table, Flags())
    return is_left_alone and not basis_of(pipeline, table).doubt


def _results(project: Project, tables: list[Table], compared: list[Table]) -> list[tuple[str, str, str, str]]:
    rows: list[tuple[str, str, str, str]] = []
    if not (tables or compared):
        return rows
    with on_the_engine(project) as adapter:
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
