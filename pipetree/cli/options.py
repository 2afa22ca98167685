"""Options that several commands share."""

from collections.abc import Callable
from dataclasses import fields
from functools import partial, wraps
from pathlib import Path
from typing import Any

import click

from pipetree.graph.project import Project, load_project
from pipetree.graph.selection import Selection

Command = Callable[..., Any]
Load = Callable[[], Project]


def _with_options(command: Command, *options: Callable[[Command], Command]) -> Command:
    for option in reversed(options):
        command = option(command)
    return command


def project_options(command: Command) -> Command:
    """Hands the command `load`, to be called where a refusal can be shown."""

    @wraps(command)
    def with_load(config: Path, warehouse: str | None, **others: Any) -> Any:
        return command(load=partial(load_project, config, warehouse=warehouse), **others)

    return _with_options(
        with_load,
        click.option(
            "--config",
            type=click.Path(exists=True, dir_okay=False, path_type=Path),
            default="pipeline.yaml",
            show_default=True,
            help="The pipeline file.",
        ),
        click.option("--warehouse", metavar="DIR", help="Where the tables are stored; overrides the file."),
    )


def selection_options(command: Command) -> Command:
    """Hands the command a `selection`."""

    @wraps(command)
    def with_selection(**options: Any) -> Any:
        given = {field.name: value for field in fields(Selection) if (value := options.pop(field.name, None))}
        return command(selection=Selection(**given), **options)

    return _with_options(
        with_selection,
        click.option("--select", metavar="EXPR", multiple=True, help="Only these tables: a,b."),
        click.option("--tag", "tags", metavar="T", multiple=True, help="Keep tables with one of these tags."),
        click.option("--with-dependents", is_flag=True, help="Add everything downstream."),
        click.option("--with-ancestors", is_flag=True, help="Add everything upstream."),
        click.option(
            "--exclude-tag", "exclude_tags", metavar="T", multiple=True, help="Remove tables with this tag."
        ),
    )


json_option = click.option(
    "--json", "as_json", is_flag=True, help="Print one JSON document, and nothing else."
)
verbose_option = click.option(
    "--verbose", is_flag=True, help="Show traces, Spark's log and what logic prints."
)
workers_option = click.option(
    "--max-workers",
    type=click.IntRange(min=1),
    default=4,
    show_default=True,
    help="Tables in flight at once.",
)
