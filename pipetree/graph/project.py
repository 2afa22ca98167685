"""A pipeline file and its tree, both valid."""

import logging
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from pipetree.config.environments import checked_environment
from pipetree.config.includes import read_project_files
from pipetree.config.loader import load_pipeline
from pipetree.config.names import Names
from pipetree.config.pipeline import RUN_LOG, Pipeline, is_url
from pipetree.errors import Code, refuse_if_any
from pipetree.graph.dependencies import find_inputs, reads_of, with_references_resolved
from pipetree.graph.incremental import check_incremental
from pipetree.graph.strictness import strict_problems
from pipetree.graph.tree import CycleError, Tree, reachable
from pipetree.graph.views import view_problems, without_views

log = logging.getLogger(__name__)

PathLike = str | os.PathLike[str]


@dataclass(frozen=True)
class Project:
    pipeline: Pipeline
    tree: Tree
    undeclared: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """For a table, the names that it reads and that the pipeline file does not have."""
    with_views: "Project | None" = None

    @property
    def as_written(self) -> "Project":
        """With its views among its tables, as people select and look at them. A run knows only stored tables."""
        return self.with_views or self


def load_project(
    path: PathLike,
    *,
    warehouse: PathLike | None = None,
    engine: str | None = None,
    vars: Mapping[str, object] | None = None,
    env: str | None = None,
    provisional: bool = False,
    strict: bool = False,
    quiet: bool = False,
) -> Project:
    """Logs the file's warnings, and raises `PipetreeError` with all of its problems.

    A `provisional` project only has to say where the warehouse is, so its variables may be unknown.
    Under `strict` a warning is a problem, and under `quiet` it is not logged.
    """
    document = read_project_files(Path(path))
    overrides = {"warehouse": _from_working_directory(warehouse), "type": engine}
    pipeline, broken = load_pipeline(
        document,
        engine_keys={key: value for key, value in overrides.items() if value is not None},
        given_vars={name: str(value) for name, value in (vars or {}).items()},
    )
    if env is not None:
        pipeline = in_environment(pipeline, env)
    if provisional:
        of_engine = [
            each
            for each in document.problems
            if each.code != Code.UNKNOWN_VARIABLE or (": engine." in each.place and warehouse is None)
        ]
        refuse_if_any(of_engine)
        return Project(pipeline, Tree({}))
    # Broken tables keep their names, so that one mistake isn't reported again by each child.
    names = Names(dict.fromkeys([*pipeline.tables, *broken]), pipeline.quarantines())
    for fqn, table in pipeline.tables.items():
        pipeline.tables[fqn] = with_references_resolved(document, table, names)
    inputs = {fqn: find_inputs(document, pipeline, table, names) for fqn, table in pipeline.tables.items()}
    has_inputs = not document.problems
    parents = {fqn: tuple(each for each in own.parents if each in inputs) for fqn, own in inputs.items()}
    for fqn, own in inputs.items():
        for parent in [each for each in own.implied if each in inputs and each not in parents[fqn]]:
            if fqn in reachable([parent], parents):
                message = f"it reads {parent}, which is built from it in turn, so it gets the rows of the run before"
                document.warn(Code.CYCLE, pipeline.tables[fqn].keys, message)
            else:
                parents[fqn] += (parent,)
    try:
        tree = Tree(parents)
    except CycleError as error:
        document.error(error.code, pipeline.tables[error.path[0]].keys, error.problems[0].message)
    undeclared = {fqn: own.undeclared for fqn, own in inputs.items() if own.undeclared}
    document.problems += view_problems(pipeline) if has_inputs else ()
    project = None if document.problems else _without_views(Project(pipeline, tree, undeclared))
    if project:
        for table in project.pipeline.tables.values():
            if table.incremental:
                check_incremental(document, project.pipeline, table)
    if strict:
        document.problems += dict.fromkeys([*document.warnings, *strict_problems(pipeline, names)])
    for warning in () if strict or quiet else document.warnings:
        log.warning("%s", warning)
    refuse_if_any(list(dict.fromkeys(document.problems)))
    assert project
    return project


def _without_views(project: Project) -> Project:
    if not any(table.is_view for table in project.pipeline.tables.values()):
        return project
    pipeline, tree = without_views(project.pipeline, project.tree)
    read = {fqn: reads_of(pipeline, table).tables() for fqn, table in pipeline.tables.items()}
    outside = {name for names in project.undeclared.values() for name in names}
    undeclared = {
        fqn: sorted({*project.undeclared.get(fqn, ()), *outside.intersection(read[fqn])}) for fqn in read
    }
    return Project(pipeline, tree, {fqn: names for fqn, names in undeclared.items() if names}, project)


def in_environment(pipeline: Pipeline, name: str) -> Pipeline:
    return replace(pipeline, environment=checked_environment(name, [*pipeline.tables, RUN_LOG]))


def _from_working_directory(path: PathLike | None) -> str | None:
    if path is None:
        return None
    text = os.fspath(path)
    return text if is_url(text) else os.path.abspath(os.path.expanduser(text))
