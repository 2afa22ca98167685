"""`pipetree run`."""

import sys
from pathlib import Path
from typing import Any

import click

from pipetree.api import run_pipeline
from pipetree.cli.options import (
    json_option,
    project_options,
    selection_options,
    verbose_option,
    workers_option,
)
from pipetree.cli.output import command_output
from pipetree.report.digest import digest_json, digest_text
from pipetree.report.lines import LineReporter


@click.command()
@project_options
@selection_options
@click.option("--init", is_flag=True, help="Load each selected table from scratch instead of merging.")
@workers_option
@verbose_option
@json_option
def run(config: Path, select: tuple[str, ...], verbose: bool, as_json: bool, **options: Any) -> None:
    """Build the selected tables."""
    with command_output(verbose=verbose, as_json=as_json) as output:
        observer = LineReporter(output.progress, traces=verbose)
        digest = run_pipeline(config, select=select or None, observer=observer, **options)
    if as_json:
        output.json(digest_json(digest))
    else:
        output.result("\n" + digest_text(digest))
    sys.exit(digest.exit_code)
