"""`pipetree run`."""

import sys

import click

from pipetree.api import run_tables, tables_to_run
from pipetree.cli.describe import print_plan
from pipetree.cli.options import (
    Load,
    json_option,
    project_options,
    run_selection_options,
    verbose_option,
    workers_option,
)
from pipetree.cli.output import command_output
from pipetree.graph.selection import Selection, check_selection_given, select_tables
from pipetree.report.digest import digest_json, digest_text
from pipetree.report.lines import LineReporter


@click.command()
@project_options
@run_selection_options
@click.option("--init", is_flag=True, help="Load each selected table from scratch instead of merging.")
@click.option("--dry-run", is_flag=True, help="Print the plan, and run nothing.")
@click.option(
    "--check-schemas", is_flag=True, help="First resolve the tables' columns; run nothing if that fails."
)
@workers_option
@verbose_option
@json_option
def run(
    load: Load,
    selection: Selection,
    everything: bool,
    init: bool,
    dry_run: bool,
    check_schemas: bool,
    max_workers: int,
    verbose: bool,
    as_json: bool,
) -> None:
    """Build the selected tables. A NAME is the whole flow through that table."""
    with command_output(verbose=verbose, as_json=as_json) as output:
        project = load()
        if not everything:
            check_selection_given(project, selection)
        if dry_run:
            print_plan(output, project, select_tables(project, selection), as_json)
            return
        tables = tables_to_run(project, selection)
        observer = LineReporter(output.progress, traces=verbose)
        digest = run_tables(
            project,
            tables,
            init=init,
            max_workers=max_workers,
            observer=observer,
            check_schemas=check_schemas,
        )
    if as_json:
        output.json(digest_json(digest))
    else:
        output.result("\n" + digest_text(digest))
    sys.exit(digest.exit_code)
