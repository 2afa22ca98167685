"""Options that several commands share."""

import re
from collections.abc import Callable
from dataclasses import fields
from datetime import datetime
from functools import partial, wraps
from pathlib import Path
from typing import Any, get_args

import click

from pipetree.cli.completion import atoms, table_names, tag_names
from pipetree.config.incremental import Flags
from pipetree.config.pipeline import EngineType
from pipetree.config.variables import NAME
from pipetree.graph.project import Project, load_project
from pipetree.graph.selection import Selection

Command = Callable[..., Any]
Load = Callable[..., Project]


def _with_options(command: Command, *options: Callable[[Command], Command]) -> Command:
    for option in reversed(options):
        command = option(command)
    return command


def _variables(context: click.Context, parameter: click.Parameter, pairs: tuple[str, ...]) -> dict[str, str]:
    for pair in pairs:
        if not re.match(rf"{NAME}=", pair):
            raise click.BadParameter(f"{pair!r} is not NAME=VALUE")
    return dict(pair.split("=", 1) for pair in pairs)


def project_options(command: Command) -> Command:
    """Hands the command `load`, to be called where a refusal can be shown."""

    @wraps(command)
    def with_load(
        config: Path, warehouse: str | None, engine: str | None, var: dict[str, str], **others: Any
    ) -> Any:
        keys = {"warehouse": warehouse, "engine": engine, "vars": var, "env": others.pop("env", None)}
        return command(load=partial(load_project, config, **keys), **others)

    return _with_options(
        with_load,
        click.option(
            "--config",
            "--file",
            "config",
            type=click.Path(exists=True, dir_okay=False, path_type=Path),
            default="pipeline.yaml",
            show_default=True,
            help="The pipeline file.",
        ),
        click.option("--engine", type=click.Choice(get_args(EngineType)), help="Overrides the file."),
        click.option("--warehouse", metavar="DIR", help="Where the tables are stored; overrides the file."),
        click.option("--var", metavar="K=V", multiple=True, callback=_variables, help="Sets a variable."),
    )


def environment_options(command: Command) -> Command:
    """As `project_options`, for a command that reads or writes tables."""
    env = click.option(
        "--env", metavar="NAME", help="Work in this environment, and leave production as it is."
    )
    return env(project_options(command))


def selection_options(command: Command) -> Command:
    """Hands the command a `selection`."""

    @wraps(command)
    def with_selection(**options: Any) -> Any:
        ways = {"flows": "a NAME", "select": "--select", "nodes": "--node", "everything": "--all"}
        if len(used := [way for key, way in ways.items() if options.get(key)]) > 1:
            raise click.UsageError(f"{' and '.join(used)} exclude one another")
        given = {field.name: value for field in fields(Selection) if (value := options.pop(field.name, None))}
        return command(selection=Selection(**given), **options)

    expression = partial(click.option, metavar="EXPR", multiple=True, shell_complete=atoms)
    tag = partial(click.option, metavar="T", multiple=True, shell_complete=tag_names)
    return _with_options(
        with_selection,
        expression(
            "--select",
            help="Names, patterns, tag:T, source:S or state:modified, with + for ancestors or descendants.",
        ),
        expression(
            "--node", "nodes", metavar="NAME", shell_complete=table_names, help="This table and all it reads."
        ),
        tag("--tag", "tags", help="Keep tables with one of these tags."),
        click.option("--with-dependents", is_flag=True, help="Add everything downstream."),
        click.option("--with-ancestors", is_flag=True, help="Add everything upstream."),
        expression("--exclude", help="Remove these tables."),
        tag("--exclude-tag", "exclude_tags", help="Remove tables with this tag."),
    )


def run_selection_options(command: Command) -> Command:
    """Hands the command a `selection`, and `everything`."""
    return _with_options(
        selection_options(command),
        click.argument("flows", metavar="[NAME]...", nargs=-1, shell_complete=table_names),
        click.option("--all", "everything", is_flag=True, help="Every table."),
    )


def work_options(command: Command) -> Command:
    """Hands the command `flags`."""

    @wraps(command)
    def with_flags(
        skip_unchanged: bool,
        force: bool,
        first_day: datetime | None,
        last_day: datetime | None,
        **others: Any,
    ) -> Any:
        days = (each.date() if each else None for each in (first_day, last_day))
        return command(flags=Flags(skip_unchanged, force, *days), **others)

    day = partial(click.option, metavar="DATE", type=click.DateTime(["%Y-%m-%d"]))
    return _with_options(
        with_flags,
        click.option(
            "--skip-unchanged",
            is_flag=True,
            help="Leave alone each table whose code and inputs are as they were.",
        ),
        click.option("--force", is_flag=True, help="Recompute in full what would be skipped or sliced."),
        day("--from", "first_day", help="Backfill the tables that have a window, from this day."),
        day("--to", "last_day", help="And up to this day, which is included."),
    )


json_option = click.option(
    "--json", "as_json", is_flag=True, help="Print one JSON document, and nothing else."
)
format_option = click.option(
    "--format",
    "form",
    type=click.Choice(["text", "markdown"]),
    default="text",
    help="Markdown suits a pull request.",
)
yes_option = click.option("--yes", is_flag=True, help="Do it. Without this, nothing is changed.")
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
page_option = click.option(
    "--live-html",
    metavar="FILE",
    type=click.Path(path_type=Path),
    help="Draw the run on a page that refreshes itself.",
)
