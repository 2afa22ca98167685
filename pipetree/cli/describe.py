"""The commands that describe a project: `plan`, `ls`, `compile` and `graph`."""

import sys
from typing import Any

import click
import yaml

from pipetree.api import selected, selected_with_views
from pipetree.cli.environments import rehearse
from pipetree.cli.options import (
    Load,
    environment_options,
    format_option,
    json_option,
    project_options,
    run_selection_options,
    selection_options,
    verbose_option,
    work_options,
)
from pipetree.cli.output import Output, command_output
from pipetree.config.incremental import Flags
from pipetree.graph.project import Project
from pipetree.graph.selection import Reasons, Selection, check_selection_given
from pipetree.idle.foresight import forecasts
from pipetree.report.drawing import mermaid, plan_text, tree_text
from pipetree.report.text import columns


@click.command()
@environment_options
@run_selection_options
@work_options
@click.option(
    "--rows", is_flag=True, help="Rehearse the run in a throwaway environment, and show what it changes."
)
@format_option
@verbose_option
@json_option
def plan(
    load: Load,
    selection: Selection,
    everything: bool,
    flags: Flags,
    rows: bool,
    form: str,
    verbose: bool,
    as_json: bool,
) -> None:
    """Print what would run, in waves, and why."""
    if rows and click.get_current_context().params["env"] is not None:
        raise click.UsageError("--rows makes an environment of its own; leave --env out")
    if form != "text" and not rows:
        raise click.UsageError("--format is for --rows")
    with command_output(verbose=verbose, as_json=as_json) as output:
        project = load()
        if not everything:
            check_selection_given(project, selection)
        if rows:
            sys.exit(rehearse(output, project, selection, flags, "json" if as_json else form))
        print_plan(output, project, selected(project, selection), as_json, flags, False)


def print_plan(
    output: Output, project: Project, reasons: Reasons, as_json: bool, flags: Flags, init: bool
) -> None:
    work = forecasts(project, [fqn for fqn in project.tree.order if fqn in reasons], flags, init)
    if as_json:
        waves = enumerate(project.tree.waves(reasons), 1)
        output.json(
            [
                _entry(project, fqn)
                | {"wave": n, "reason": reasons[fqn], "work": work[fqn].work, "work_reason": work[fqn].reason}
                for n, wave in waves
                for fqn in wave
            ]
        )
    else:
        output.result(plan_text(project, reasons, work))


@click.command()
@project_options
@selection_options
@json_option
def ls(load: Load, selection: Selection, as_json: bool) -> None:
    """List tables with their layer, strategy, tags and parents."""
    with command_output(as_json=as_json) as output:
        project = load()
        entries = [_entry(project.as_written, fqn) for fqn in selected_with_views(project, selection)]
        if as_json:
            output.json(entries)
            return
        rows = [
            [cell if isinstance(cell, str) else ", ".join(cell) or "-" for cell in each.values()]
            for each in entries
        ]
        output.result(columns([("table", "layer", "strategy", "tags", "parents"), *rows]))


@click.command("compile")
@project_options
@selection_options
@json_option
def compile_(load: Load, selection: Selection, as_json: bool) -> None:
    """Print each table's resolved settings, and its SQL with the variables filled in."""
    with command_output(as_json=as_json) as output:
        project = load()
        compiled = [_compiled(project.as_written, fqn) for fqn in selected_with_views(project, selection)]
        if as_json:
            output.json(compiled)
            return
        for settings in compiled:
            sql = settings.pop("sql", None)
            text = yaml.safe_dump(settings, sort_keys=False, allow_unicode=True, default_flow_style=None)
            indented = "".join(f"  {line}\n" for line in (sql or "").strip().splitlines())
            output.result(f"---\n{text}" + (f"sql: |\n{indented}" if sql else ""))


@click.command()
@project_options
@selection_options
@click.option(
    "--format", "form", type=click.Choice(["text", "mermaid", "html"]), default="text", show_default=True
)
def graph(load: Load, selection: Selection, form: str) -> None:
    """Draw the tree. Tables outside the selection are marked."""
    from pipetree.report.pages import graph_page

    with command_output() as output:
        project = load()
        draw = {"text": tree_text, "mermaid": mermaid, "html": graph_page}[form]
        output.result(draw(project.as_written, selected_with_views(project, selection)))


def _entry(project: Project, fqn: str) -> dict[str, Any]:
    table, parents = project.pipeline.tables[fqn], project.tree.parents[fqn]
    return {
        "name": fqn,
        "layer": table.layer,
        "strategy": table.strategy,
        "tags": table.tags,
        "parents": parents,
    }


def _compiled(project: Project, fqn: str) -> dict[str, Any]:
    pipeline = project.pipeline
    table, logic = pipeline.tables[fqn], pipeline.logic.get(fqn)
    hidden = {"fqn", "name", "is_quarantine", *(() if table.is_scd else ["merge"])}
    hidden |= set() if table.columns else {"columns"}
    settings = {"name": fqn, **table.model_dump(mode="json", exclude=hidden, exclude_none=True)}
    settings["depends_on"] = list(project.tree.parents[fqn])
    if table.source:
        settings["system"] = pipeline.systems[table.source.system].model_dump(
            mode="json", exclude_none=True, by_alias=True
        )
    return settings | ({"sql": logic.text} if logic and logic.is_sql else {})
