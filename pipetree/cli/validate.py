"""`pipetree validate`."""

from collections import Counter

import click

from pipetree.api import default_adapter, opened
from pipetree.cli.options import Load, environment_options, verbose_option
from pipetree.cli.output import command_output
from pipetree.graph.unit_tests import unit_tests_of
from pipetree.report.text import columns


@click.command()
@environment_options
@click.option(
    "--schemas", is_flag=True, help="Also resolve every table's columns on the engine. Writes nothing."
)
@click.option("--list-tags", is_flag=True, help="Count the tables of each tag.")
@click.option("--strict", is_flag=True, help="Refuse warnings, SQL that does not parse, and unknown tables.")
@verbose_option
def validate(load: Load, schemas: bool, strict: bool, list_tags: bool, verbose: bool) -> None:
    """Check the pipeline file and its tree."""
    with command_output(verbose=verbose) as output:
        project = load(strict=strict)
        unit_tests_of(project)
        tables = project.as_written.pipeline.tables
        if schemas:
            with opened(default_adapter(), project) as adapter:
                adapter.check_schemas(project.tree.order)
        output.result(f"The pipeline is valid: {len(tables)} table(s)")
        if list_tags:
            counts = sorted(Counter(tag for table in tables.values() for tag in table.tags).items())
            rows = [("tag", "tables"), *((tag, str(count)) for tag, count in counts)]
            output.result(columns(rows, right=[1]) if counts else "No table has a tag.")
