"""`pipetree test --unit`."""

import time
from collections.abc import Collection
from contextlib import ExitStack
from dataclasses import replace
from tempfile import TemporaryDirectory

import click

from pipetree.api import default_adapter, opened
from pipetree.cli.options import Load
from pipetree.cli.output import Output
from pipetree.errors import PipetreeError
from pipetree.graph.project import Project
from pipetree.graph.unit_tests import unit_tests_of
from pipetree.platforms import on_platform
from pipetree.report.junit import Tested


def run_unit_tests(output: Output, load: Load, project: Project, tables: Collection[str]) -> list[Tested]:
    if not (cases := [case for case in unit_tests_of(project) if case.fqn in tables]):
        return []
    results, given = [], click.get_current_context().params["var"]
    with ExitStack() as held:
        scratch = held.enter_context(TemporaryDirectory(prefix="pipetree", ignore_cleanup_errors=True))
        adapter = held.enter_context(opened(default_adapter(), _apart(project, scratch)))
        from pipetree.adapters.spark.unit.running import failure_of

        for case in output.tracked(iter(cases), len(cases), "testing"):
            started = time.monotonic()
            try:
                own = load(vars=given | case.test.vars, quiet=True) if case.test.vars else project
                failure = failure_of(adapter.house, own, case)
            except PipetreeError as error:
                failure = str(error)
            results.append(Tested(case.fqn, case.name, failure, time.monotonic() - started))
    return results


def _apart(project: Project, scratch: str) -> Project:
    """Without its sources, and in a temporary warehouse unless the engine runs on other machines."""
    pipeline, engine = project.pipeline, project.pipeline.engine
    master = str(engine.conf.get("spark.master") or engine.master or "local")
    is_here = engine.type == "sail" or not (engine.remote or master.partition("[")[0] != "local")
    if is_here and not on_platform():
        engine = engine.model_copy(update={"warehouse": scratch, "state": None})
    tables = {fqn: table for fqn, table in pipeline.tables.items() if not table.source}
    return replace(project, pipeline=replace(pipeline, engine=engine, systems={}, tables=tables))
