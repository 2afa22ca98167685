"""`pipetree adopt`."""

from contextlib import ExitStack
from datetime import UTC, datetime

import click

from pipetree.cli.completion import table_names
from pipetree.cli.opening import claim, on_the_engine
from pipetree.cli.options import Load, environment_options, verbose_option, yes_option
from pipetree.cli.output import Output, command_output
from pipetree.errors import some_of
from pipetree.graph.selection import table_named
from pipetree.load.adopting import Proposal
from pipetree.load.positions import summary
from pipetree.report.loads import utc
from pipetree.report.text import columns
from pipetree.storage.undos import Undos


def _time(context: click.Context, parameter: click.Parameter, text: str | None) -> float | None:
    try:
        time = None if text is None else datetime.fromisoformat(text)
    except ValueError:
        raise click.BadParameter(f"{text!r} is not a time such as 2026-01-31T22:00:00") from None
    return time.replace(tzinfo=time.tzinfo or UTC).timestamp() if time else None


@click.command()
@click.argument("table", shell_complete=table_names)
@environment_options
@click.option(
    "--until",
    metavar="TIME",
    callback=_time,
    help="Mark no file that is newer. In UTC, unless it has an offset.",
)
@yes_option
@verbose_option
def adopt(table: str, load: Load, until: float | None, yes: bool, verbose: bool) -> None:
    """Make an incremental table's records fit the rows that it has. Writes no row."""
    with command_output(verbose=verbose) as output, ExitStack() as held:
        project = load()
        declared = project.pipeline.tables[table_named(project, table)]
        if not project.pipeline.is_incremental(declared):
            return output.result(f"{declared.fqn} is loaded whole each time, so there is nothing to adopt.")
        adapter = held.enter_context(on_the_engine(project))
        adapter.house.engine.catalog.check_writable(declared.fqn)
        if yes:
            claim(adapter, held, {declared.fqn}, "adopt")
            Undos(adapter.store).check_clear([declared.fqn])
        proposal = adapter.propose_adoption(declared, until)
        if not proposal.reasons:
            return output.result(f"{declared.fqn} agrees with its records, so there is nothing to adopt.")
        _show(output, declared.fqn, proposal)
        if not yes:
            return output.result("Nothing was changed. To do this, add --yes.")
        with adapter.house.inspecting(declared):
            proposal.accept()
        output.result("Done. The next run goes on from there.")


def _show(output: Output, fqn: str, proposal: Proposal) -> None:
    output.result(f"{fqn}: {'; '.join(proposal.reasons)}.\n")
    if proposal.files:
        rows = [(name, utc(changed_at)) for name, changed_at in proposal.files]
        output.result(columns([("to be marked as taken", "last changed"), *rows]) + "\n")
    output.result(f"Its source position becomes: {summary(proposal.position) or 'nothing taken'}.")
    if proposal.loaded_at and proposal.doubtful:
        output.progress(
            f"warning: {len(proposal.doubtful)} file(s) are newer than the table's last commit, so their rows may "
            f"never have been loaded: {some_of(proposal.doubtful)}. "
            f"To leave them for the next run, add --until {utc(proposal.loaded_at)}"
        )
