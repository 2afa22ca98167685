"""`pipetree undo`."""

import time
from contextlib import ExitStack
from typing import TYPE_CHECKING

import click

from pipetree.cli.opening import claim, on_the_engine
from pipetree.cli.options import Load, environment_options, verbose_option, yes_option
from pipetree.cli.output import Output, command_output
from pipetree.errors import Code, PipetreeError, some_of
from pipetree.graph.project import Project
from pipetree.load.journal import Journal
from pipetree.load.positions import summary
from pipetree.report.text import columns
from pipetree.undo.applying import carry_out
from pipetree.undo.plan import Plan, TableUndo
from pipetree.undo.planning import Planner

if TYPE_CHECKING:
    from pipetree.adapters.spark import SparkAdapter


@click.command()
@click.argument("run", type=click.IntRange(-(2**63), 2**63 - 1), required=False)
@environment_options
@yes_option
@verbose_option
def undo(run: int | None, load: Load, yes: bool, verbose: bool) -> None:
    """Put back every table that a run wrote, so that the next run takes the same input again."""
    with command_output(verbose=verbose) as output, ExitStack() as held:
        project = load()
        adapter = held.enter_context(on_the_engine(project))
        if environment := adapter.environment:
            # Also a table that this undo has already dropped, whose name would lead to production.
            environment.show_in(adapter.house.engine.catalog, (), environment.claimed())

        def planned(execution_id: int | None) -> Plan:
            return Planner(project, adapter.house.shelf, adapter.store, time.time).plan(execution_id)

        _show(output, adapter, project, plan := planned(run))
        if not output.confirms(yes):
            return
        # Its children too, so that none starts to read the rows that are taken back.
        children = {
            fqn for fqn, parents in project.tree.parents.items() if plan.tables & set(map(str.lower, parents))
        }
        claim(adapter, held, plan.tables | children, "undo")
        if planned(run) != plan:
            raise PipetreeError(
                Code.UNDO_REFUSED, "the tables have changed meanwhile; look at the plan again"
            )
        carry_out(plan, adapter.house.shelf, adapter.store, time.time)
        output.result(f"Run {plan.execution_id} is undone. The next run takes the same input again.")


def _show(output: Output, adapter: "SparkAdapter", project: Project, plan: Plan) -> None:
    from pipetree.adapters.spark.loading import inputs_gone

    rows, tables = [], {fqn.lower(): table for fqn, table in project.pipeline.tables.items()}
    for step in plan.steps:
        journal = Journal(adapter.store, step.fqn, time.time).read(None, forgive_damage=True)
        end = journal.pending.end if journal.pending else journal.taken["position"]
        journal.go_back(step.journal)
        start = journal.taken["position"]
        rows.append(
            (step.fqn, _what(step), "" if start == end else f"back to {summary(start) or 'its start'}")
        )
        if step.fqn in tables and (gone := inputs_gone(adapter.house, tables[step.fqn], start, end)):
            output.progress(
                f"warning: {step.fqn} cannot take these files again, since they are gone: {some_of(gone)}"
            )
    output.result(f"To undo run {plan.execution_id}:\n\n{columns([('table', 'rows', 'source'), *rows])}\n")


def _what(step: TableUndo) -> str:
    parts = [
        ("" if name == step.fqn else "its quarantine ")
        + (f"back to version {to.number}" if to else "dropped")
        for name, _, to in step.restores
    ]
    parts += [f"named {step.renamed_from} again"] if step.renamed_from else []
    return "; ".join(parts) or "as they are"
