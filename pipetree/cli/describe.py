"""The commands that describe a project, and start no engine: `plan`, `ls`, `compile` and `graph`."""

from typing import Any

import click
import yaml

from pipetree.cli.options import (
    Load,
    json_option,
    project_options,
    run_selection_options,
    selection_options,
    work_options,
)
from pipetree.cli.output import Output, command_output
from pipetree.config.incremental import Flags
from pipetree.graph.project import Project
from pipetree.graph.selection import Reasons, Selection, check_selection_given, select_tables
from pipetree.idle.foresight import forecasts
from pipetree.report.drawing import mermaid, plan_text, tree_text
from pipetree.report.text import columns


@click.command()
@project_options
@run_selection_options
@work_options
@json_option
def plan(load: Load, selection: Selection, everything: bool, flags: Flags, as_json: bool) -> None:
    """Print what would run, in waves, and why."""
    with command_output(as_json=as_json) as output:
        project = load()
        if not everything:
            check_selection_given(project, selection)
        print_plan(output, project, select_tables(project, selection), as_json, flags, False)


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
        entries = [_entry(project, fqn) for fqn in select_tables(project, selection)]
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
        compiled = [_compiled(project, fqn) for fqn in select_tables(project, selection)]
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
        output.result(draw(project, select_tables(project, selection)))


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
    settings = {"name": fqn, **table.model_dump(mode="json", exclude=hidden, exclude_none=True)}
    settings["depends_on"] = list(project.tree.parents[fqn])
    if table.source:
        settings["system"] = pipeline.systems[table.source.system].model_dump(
            mode="json", exclude_none=True, by_alias=True
        )
    return settings | ({"sql": logic.text} if logic and logic.is_sql else {})
