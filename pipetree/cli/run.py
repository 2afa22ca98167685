"""`pipetree run`."""

import gc
import os
import shlex
import sys
from pathlib import Path

import click

from pipetree.api import new_run, resumption, run_tables, selected
from pipetree.cli.describe import print_plan
from pipetree.cli.options import (
    Load,
    environment_options,
    json_option,
    page_option,
    run_selection_options,
    verbose_option,
    work_options,
    workers_option,
)
from pipetree.cli.output import Output, command_output
from pipetree.config.incremental import Flags
from pipetree.errors import Code, PipetreeError
from pipetree.executor.events import Event, RunStarted
from pipetree.executor.loop import Observer, guarded
from pipetree.executor.starting import NewRun, Resumption
from pipetree.graph.project import Project
from pipetree.graph.selection import Selection, check_selection_given
from pipetree.report.digest import digest_json, digest_text
from pipetree.report.lines import LineReporter

_LAST = "last"


@click.command()
@environment_options
@run_selection_options
@click.option("--init", is_flag=True, help="Load each selected table from scratch instead of merging.")
@click.option(
    "--resume", metavar="[RUN]", is_flag=False, flag_value=_LAST, help="Finish the last run, or this one."
)
@click.option(
    "--fresh", is_flag=True, help="With --env: first drop the environment, and copy production again."
)
@click.option("--dry-run", is_flag=True, help="Print the plan, and run nothing.")
@click.option(
    "--check-schemas", is_flag=True, help="First resolve the tables' columns; run nothing if that fails."
)
@work_options
@workers_option
@page_option
@verbose_option
@json_option
def run(
    load: Load,
    selection: Selection,
    everything: bool,
    init: bool,
    resume: str | None,
    fresh: bool,
    dry_run: bool,
    check_schemas: bool,
    flags: Flags,
    max_workers: int,
    live_html: Path | None,
    verbose: bool,
    as_json: bool,
) -> None:
    """Build the selected tables. A NAME is the whole flow through that table."""
    given = click.get_current_context().params
    if resume is not None and (selection != Selection() or everything or init):
        raise click.UsageError("--resume reuses the run's tables and --init; leave them out")
    if resume is not None and flags != Flags():
        raise click.UsageError(
            "--resume reuses the run's window, --force and --skip-unchanged; leave them out"
        )
    if resume is not None and (dry_run or check_schemas or fresh):
        raise click.UsageError("--resume excludes --dry-run, --check-schemas and --fresh")
    if fresh and given["env"] is None:
        raise click.UsageError("--fresh starts an environment from a new copy, so it needs --env")
    request: NewRun | Resumption
    with command_output(verbose=verbose, as_json=as_json) as output:
        if resume is not None:
            project, request = _resumption(load, None if resume == _LAST else click.INT(resume), given["var"])
        else:
            project = load()
            if not everything:
                check_selection_given(project, selection)
            if dry_run:
                print_plan(output, project, selected(project, selection), as_json, flags, init)
                return
            request = new_run(project, selection, init, flags=flags, fresh=fresh)
        observer = _observer(output, live_html, verbose)
        digest = run_tables(
            project, request, max_workers=max_workers, observer=observer, check_schemas=check_schemas
        )
    if as_json:
        output.json(digest_json(digest))
    else:
        output.result("\n" + digest_text(digest))
    if not digest.succeeded:
        # A variable may have chosen the warehouse, and --resume takes none.
        place = (
            {"warehouse": project.pipeline.warehouse}
            if given["var"] and project.pipeline.engine.warehouse
            else {}
        )
        kept = {name: place.get(name, given[name]) for name in ("config", "engine", "warehouse", "env")}
        words = [
            word
            for name, value in kept.items()
            if value not in (None, Path("pipeline.yaml"))
            for word in (f"--{name}", str(value))
        ]
        for name in sorted(given["var"].keys() & project.pipeline.secret_vars):
            words += ["--var", f"{name}=..."]
        command = shlex.join(["pipetree", "run", *words, "--resume", str(digest.execution_id)])
        (output.progress if as_json else output.result)(f"To finish this run: {command}")
    sys.exit(digest.exit_code)


def _resumption(
    load: Load, execution_id: int | None, variables: dict[str, str]
) -> tuple[Project, Resumption]:
    try:
        return resumption(load, execution_id, variables)
    except PipetreeError as error:
        if error.code == Code.INVALID_ARGUMENT:
            raise click.UsageError(error.problems[0].message) from None
        raise


def _observer(output: Output, page: Path | None, verbose: bool) -> Observer:
    observers: list[Observer] = [LineReporter(output.progress, traces=verbose)]
    if output.is_terminal and not os.environ.get("CI"):
        from pipetree.report.live import LiveView

        observers = [LiveView(output.console()), LineReporter(output.progress, traces=verbose, starts=False)]
    if page:
        from pipetree.report.live_page import LivePage

        observers.append(LivePage(page))
    # Each by itself, so that a closed terminal doesn't stop the page.
    observers = list(map(guarded, observers))

    def tell(event: Event) -> None:
        if isinstance(event, RunStarted):
            # The engine's modules are loaded by now. Collecting them at exit would take a tenth of a run on Sail.
            gc.freeze()
        for observer in observers:
            observer(event)

    return tell
