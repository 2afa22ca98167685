"""`pipetree prune`."""

import time
from contextlib import ExitStack
from typing import TYPE_CHECKING

import click

from pipetree.cli.opening import claim, on_the_engine
from pipetree.cli.options import Load, json_option, project_options, verbose_option, yes_option
from pipetree.cli.output import command_output
from pipetree.config.tables import quarantine_of
from pipetree.errors import Code, PipetreeError, did_you_mean
from pipetree.executor.ledger import Ledger
from pipetree.graph.project import Project
from pipetree.load.journal import Journal
from pipetree.load.renaming import unfinished_renames
from pipetree.storage.undos import Undos

if TYPE_CHECKING:
    from pipetree.adapters.spark import SparkAdapter


@click.command()
@click.argument("names", metavar="[TABLE]...", nargs=-1)
@project_options
@yes_option
@verbose_option
@json_option
def prune(names: tuple[str, ...], load: Load, yes: bool, verbose: bool, as_json: bool) -> None:
    """List the stored tables that the file no longer declares, and delete those that are named."""
    if yes and not names:
        raise click.UsageError("name the tables to delete; without --yes they are listed")
    if as_json and names and not yes:
        raise click.UsageError("--json cannot ask; add --yes")
    with command_output(verbose=verbose, as_json=as_json) as output, ExitStack() as held:
        project = load()
        adapter = held.enter_context(on_the_engine(project))
        left = _left_behind(adapter, project)
        doomed = _doomed(project, left, list(map(str.lower, names)))
        if not as_json:
            title = "To be deleted:" if names else "Stored, and no longer declared:"
            listed = "\n  ".join([title, *(doomed or left)])
            output.result(listed if left else "Every table that pipetree has stored is declared.")
        if doomed and output.confirms(yes):
            claim(adapter, held, set(doomed), "prune")
            Undos(adapter.store).check_clear(doomed)
            for fqn in doomed:
                adapter.house.shelf.drop(fqn)
                Journal(adapter.store, fqn, time.time).remove()
            output.progress(f"{len(doomed)} table(s) deleted")
        if as_json:
            output.json([{"name": fqn, "deleted": fqn in doomed} for fqn in left])


def _left_behind(adapter: "SparkAdapter", project: Project) -> list[str]:
    pipeline, house, ledger = project.pipeline, adapter.house, Ledger(adapter.store)
    tried = {
        *adapter.run_log.tables_loaded(),
        *(fqn for name in ledger.names() for fqn in ledger.start(name).tables),
    }
    renames = unfinished_renames(adapter.store)
    moving = {*renames, *renames.values()}
    moving |= {
        each.renamed_from
        for fqn, each in pipeline.tables.items()
        if each.renamed_from and not house.shelf.is_stored(fqn)
    }
    kept = {
        *map(str.lower, [*pipeline.tables, *pipeline.quarantines()]),
        *moving,
        *map(quarantine_of, moving),
    }

    def is_ours(fqn: str) -> bool:
        """Not if another table has taken the name since."""
        if not house.shelf.is_stored(fqn) or "_execution_id" not in house.engine.columns(fqn).names:
            return False
        journal, head = (
            Journal(adapter.store, fqn, time.time).read(None, forgive_damage=True),
            house.log(fqn).head(),
        )
        return head is not None and (not journal.loads or journal.knows(head.table_id))

    return sorted(
        filter(is_ours, {name.lower() for fqn in tried for name in (fqn, quarantine_of(fqn))} - kept)
    )


def _doomed(project: Project, left: list[str], names: list[str]) -> list[str]:
    """A table's quarantine goes first, and with it."""
    for name in names:
        if name not in left:
            is_declared = name in map(str.lower, project.pipeline.tables)
            why = (
                "is declared"
                if is_declared
                else "is no table that pipetree stored and the file no longer declares"
            )
            raise PipetreeError(
                Code.NO_MATCH, f"{name[:200]!r} {why}.{did_you_mean(name, left, or_list=True)}"
            )
    doomed = list(
        dict.fromkeys(each for name in names for each in (quarantine_of(name), name) if each in left)
    )
    for fqn, read in project.undeclared.items():
        for name in set(read).intersection(doomed):
            raise PipetreeError(Code.INVALID_ARGUMENT, f"{fqn} still reads {name}, so nothing is deleted")
    return doomed
