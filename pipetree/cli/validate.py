"""`pipetree validate`."""

import click

from pipetree.cli.options import Load, project_options
from pipetree.cli.output import command_output


@click.command()
@project_options
def validate(load: Load) -> None:
    """Check the pipeline file and its tree."""
    with command_output() as output:
        output.result(f"The pipeline is valid: {len(load().pipeline.tables)} table(s)")
