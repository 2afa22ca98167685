"""What has to be done to stored tables before a run's first load."""

from collections.abc import Callable, Set

from pipetree.graph.project import Project
from pipetree.load.catalog import Catalog
from pipetree.load.environment import Environment
from pipetree.load.marks import Marks
from pipetree.load.renaming import Renamer

Claim = Callable[[Set[str]], None]


def prepare_production(
    renamer: Renamer, project: Project, tables: Set[str], claim: Claim, marks: Marks
) -> None:
    """A parent is renamed too, since the logic that reads it already has the new name."""
    needed = {each for fqn in tables for each in (fqn, *project.tree.parents[fqn])}
    renamer.carry_over((project.pipeline.tables[fqn] for fqn in sorted(needed)), claim, marks)


def prepare_environment(
    environment: Environment, catalog: Catalog, project: Project, tables: Set[str], claim: Claim, fresh: bool
) -> None:
    if fresh:
        claim(environment.claimed())
        environment.clear()
    environment.take(project, tables)
    environment.show_in(catalog, project.pipeline.tables.values(), set(map(str.lower, tables)))
