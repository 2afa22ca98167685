"""`pipetree run`."""

import sys

import click

from pipetree.api import run_tables, tables_to_run
from pipetree.cli.options import (
    Load,
    json_option,
    project_options,
    selection_options,
    verbose_option,
    workers_option,
)
from pipetree.cli.output import command_output
from pipetree.graph.selection import Selection
from pipetree.report.digest import digest_json, digest_text
from pipetree.report.lines import LineReporter


@click.command()
@project_options
@selection_options
@click.option("--init", is_flag=True, help="Load each selected table from scratch instead of merging.")
@workers_option
@verbose_option
@json_option
def run(load: Load, selection: Selection, init: bool, max_workers: int, verbose: bool, as_json: bool) -> None:
    """Build the selected tables."""
    with command_output(verbose=verbose, as_json=as_json) as output:
        project = load()
        tables = tables_to_run(project, selection)
        observer = LineReporter(output.progress, traces=verbose)
        digest = run_tables(project, tables, init=init, max_workers=max_workers, observer=observer)
    if as_json:
        output.json(digest_json(digest))
    else:
        output.result("\n" + digest_text(digest))
    sys.exit(digest.exit_code)
