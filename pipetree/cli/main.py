"""The command's entry point."""

import click

from pipetree.cli.adopt import adopt
from pipetree.cli.describe import compile_, graph, ls, plan
from pipetree.cli.environments import diff, env
from pipetree.cli.explain import docs, lineage
from pipetree.cli.history import history
from pipetree.cli.init import init
from pipetree.cli.prune import prune
from pipetree.cli.run import run
from pipetree.cli.show import show
from pipetree.cli.simulate import simulate
from pipetree.cli.sql import sql
from pipetree.cli.test import check_stored
from pipetree.cli.undo import undo
from pipetree.cli.validate import validate


@click.group(
    commands=[
        *(adopt, check_stored, compile_, diff, docs, env, graph, history, init),
        *(lineage, ls, plan, prune, run, show, simulate, sql, undo, validate),
    ],
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(package_name="pipetree", message="pipetree %(version)s")
def main() -> None:
    """Load the lakehouse tables that one YAML file declares."""
