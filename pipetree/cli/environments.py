"""`pipetree diff`, `pipetree env`, and the rehearsal of `plan --rows`."""

import uuid
from collections.abc import Iterable
from contextlib import ExitStack
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import click

from pipetree.api import default_adapter, opened, run_tables, selected
from pipetree.cli.opening import claim, on_the_engine
from pipetree.cli.options import (
    Load,
    environment_options,
    format_option,
    json_option,
    project_options,
    selection_options,
    verbose_option,
    yes_option,
)
from pipetree.cli.output import Output, command_output
from pipetree.config.environments import name_in
from pipetree.config.incremental import Flags
from pipetree.errors import some_of
from pipetree.executor.starting import NewRun
from pipetree.graph.project import Project, in_environment
from pipetree.graph.selection import Selection
from pipetree.report.comparison import Comparisons, comparisons_json, comparisons_markdown, comparisons_text
from pipetree.report.digest import digest_json, digest_text
from pipetree.report.lines import LineReporter
from pipetree.report.loads import utc
from pipetree.report.text import columns

if TYPE_CHECKING:
    from pipetree.adapters.spark import SparkAdapter


@click.command()
@environment_options
@selection_options
@format_option
@verbose_option
@json_option
def diff(load: Load, selection: Selection, form: str, verbose: bool, as_json: bool) -> None:
    """Compare an environment's tables with production's."""
    if click.get_current_context().params["env"] is None:
        raise click.UsageError("name the environment with --env")
    with command_output(verbose=verbose, as_json=as_json) as output:
        project = load()
        tables = selected(project, selection)
        with on_the_engine(project) as adapter:
            _print(output, adapter.comparisons(tables), "json" if as_json else form)


def rehearse(output: Output, project: Project, selection: Selection, flags: Flags, form: str) -> int:
    """Gives the exit code. Tables that did not succeed are not compared."""
    tables, name = selected(project, selection), f"rehearsal_{uuid.uuid4().hex[:12]}"
    if not tables:
        _print(output, {}, form, exit_code=0)
        return 0
    project = replace(project, pipeline=in_environment(project.pipeline, name))
    with opened(default_adapter(), project) as adapter:
        try:
            observer = LineReporter(output.progress, traces=False)
            digest = run_tables(
                project,
                NewRun(frozenset(tables), flags=flags),
                max_workers=4,
                adapter=adapter,
                observer=observer,
            )
            found = adapter.comparisons(
                fqn for fqn in tables if digest.results[fqn].status.endswith("succeeded")
            )
        finally:
            adapter.drop_environment()
    if not digest.succeeded:
        output.progress(digest_text(digest))
    _print(output, found, form, exit_code=digest.exit_code, run=digest_json(digest))
    return digest.exit_code


def _print(output: Output, found: Comparisons, form: str, **more: object) -> None:
    if form == "json":
        output.json(comparisons_json(found) | more, has_own_keys=False)
    else:
        output.result(comparisons_markdown(found) if form == "markdown" else comparisons_text(found))


@click.group()
def env() -> None:
    """List or drop environments."""


@env.command("ls")
@project_options
@verbose_option
@json_option
def list_environments(load: Load, verbose: bool, as_json: bool) -> None:
    """List environments, and the tables of each in which production has moved on."""
    with (
        command_output(verbose=verbose, as_json=as_json) as output,
        on_the_engine(load(provisional=True)) as adapter,
    ):
        found = list(_described(adapter))
        if as_json:
            return output.json(found)
        rows = [
            (
                each["name"],
                str(len(each["tables"])),
                (each["copied_at"] or "-")[:19].replace("T", " "),
                f"production has moved on in {some_of(behind, 5)}"
                if (behind := each["production_moved_on"])
                else "",
            )
            for each in found
        ]
        header = ("environment", "tables", "copied (UTC)", "")
        output.result(columns([header, *rows], right=[1]) if rows else "There is no environment.")


def _described(adapter: "SparkAdapter") -> Iterable[dict[str, Any]]:
    for name in adapter.records.environment_names():
        if (environment := adapter.environment_named(name, adapter.house.engine)).exists:
            copies = environment.copies()
            yield {
                "name": name,
                "tables": list(copies),
                "copied_at": utc(min(each.at for each in copies.values())) if copies else None,
                "production_moved_on": [
                    fqn for fqn, each in copies.items() if environment.has_fallen_behind(fqn, each)
                ],
            }


@env.command("drop")
@click.argument("name")
@project_options
@yes_option
@verbose_option
def drop_environment(name: str, load: Load, yes: bool, verbose: bool) -> None:
    """Delete an environment's tables and records. Production's files stay."""
    with command_output(verbose=verbose) as output, ExitStack() as held:
        adapter = held.enter_context(on_the_engine(load(env=name, provisional=True)))
        assert adapter.environment
        name, tables = adapter.environment.name, adapter.environment.claimed()
        output.result(
            "\n".join(
                [f"The environment {name} has:", *(f"  {name_in(name, fqn)}" for fqn in sorted(tables))]
            )
        )
        if output.confirms(yes):
            claim(adapter, held, tables, "env drop")
            adapter.drop_environment()
            output.result("It is dropped.")
