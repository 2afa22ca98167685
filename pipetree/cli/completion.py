"""Completes table names and tags in a shell."""

import re
from collections.abc import Callable, Iterable
from pathlib import Path

import click

from pipetree.config.includes import read_project_files
from pipetree.config.loader import load_pipeline
from pipetree.config.tables import Table
from pipetree.errors import PipetreeError

Completer = Callable[[click.Context, click.Parameter, str], list[str]]


def _completer(words: Callable[[Table], Iterable[str]]) -> Completer:
    def complete(context: click.Context, parameter: click.Parameter, typed: str) -> list[str]:
        try:
            pipeline, _ = load_pipeline(
                read_project_files(Path(context.params.get("config") or "pipeline.yaml"))
            )
        except PipetreeError:
            return []
        last = re.split(r"[, +]", typed)[-1]
        known = {word for table in pipeline.tables.values() for word in words(table)}
        return sorted(typed.removesuffix(last) + word for word in known if word.startswith(last))

    return complete


table_names = _completer(lambda table: (table.fqn, table.name))
tag_names = _completer(lambda table: table.tags)
atoms = _completer(lambda table: (table.fqn, table.name, *(f"tag:{tag}" for tag in table.tags)))
