"""Options that several commands share."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import click

F = TypeVar("F", bound=Callable[..., Any])


def _together(*options: Callable[[F], F]) -> Callable[[F], F]:
    def decorate(command: F) -> F:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


def project_options(command: F) -> F:
    return _together(
        click.option(
            "--config",
            type=click.Path(exists=True, dir_okay=False, path_type=Path),
            default="pipeline.yaml",
            show_default=True,
            help="The pipeline file.",
        ),
        click.option("--warehouse", metavar="DIR", help="Where the tables are stored; overrides the file."),
    )(command)


def selection_options(command: F) -> F:
    return _together(
        click.option("--select", metavar="EXPR", multiple=True, help="Only these tables: a,b."),
        click.option("--tag", "tags", metavar="T", multiple=True, help="Keep tables with one of these tags."),
        click.option("--with-dependents", is_flag=True, help="Add everything downstream."),
        click.option("--with-ancestors", is_flag=True, help="Add everything upstream."),
        click.option(
            "--exclude-tag", "exclude_tags", metavar="T", multiple=True, help="Remove tables with this tag."
        ),
    )(command)


def json_option(command: F) -> F:
    return click.option("--json", "as_json", is_flag=True, help="Print one JSON document, and nothing else.")(
        command
    )


def verbose_option(command: F) -> F:
    return click.option("--verbose", is_flag=True, help="Show traces, Spark's log and what logic prints.")(
        command
    )


def workers_option(command: F) -> F:
    return click.option(
        "--max-workers",
        type=click.IntRange(min=1),
        default=4,
        show_default=True,
        help="Tables in flight at once.",
    )(command)
