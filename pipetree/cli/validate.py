"""`pipetree validate`."""

from pathlib import Path

import click

from pipetree.cli.options import project_options
from pipetree.cli.output import command_output
from pipetree.graph.project import load_project


@click.command()
@project_options
def validate(config: Path, warehouse: str | None) -> None:
    """Check the pipeline file and its tree."""
    with command_output() as output:
        project = load_project(config, warehouse=warehouse)
        output.result(f"{config} is valid: {len(project.pipeline.tables)} table(s)")
