"""`pipetree show`."""

import click

from pipetree.cli.completion import table_names
from pipetree.cli.opening import on_the_engine
from pipetree.cli.options import Load, environment_options, verbose_option
from pipetree.cli.output import command_output
from pipetree.cli.sql import print_query
from pipetree.config.names import Names
from pipetree.config.pipeline import RUN_LOG
from pipetree.graph.selection import table_named
from pipetree.report.text import brief, columns


@click.command()
@click.argument("table", shell_complete=table_names)
@environment_options
@click.option(
    "--limit", type=click.IntRange(1, 100_000), default=20, show_default=True, help="Rows to print."
)
@verbose_option
def show(table: str, load: Load, limit: int, verbose: bool) -> None:
    """Print rows of a stored table, a view or the run log."""
    with command_output(verbose=verbose) as output:
        project = load()
        tables = project.pipeline.tables
        matches = Names([*project.as_written.pipeline.tables, RUN_LOG]).matching(table)
        if len(matches) == 1 and matches[0] not in tables:
            order = " ORDER BY started_at DESC" if matches[0] == RUN_LOG else ""
            return print_query(output, project, f"SELECT * FROM {matches[0]}{order}", limit, "table")
        quarantines = [each.quarantine for each in tables.values() if each.quarantine]
        named = [each for each in quarantines if table.lower() in (each.fqn.lower(), each.name.lower())]
        declared = named[0] if len(named) == 1 else tables[table_named(project, table)]
        with on_the_engine(project) as adapter, adapter.house.inspecting(declared) as target:
            header, *rows = target.sample(limit + 1)
        cells = [["NULL" if cell is None else brief(cell, width=80) for cell in row] for row in rows[:limit]]
        output.result(columns([list(map(str, header)), *cells]))
        if len(rows) > limit:
            output.progress(f"only the first {limit} rows are shown; raise --limit for more")
