"""A project's unit tests, checked as far as they can be without an engine."""

import difflib
import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

from pipetree.config.document import Document, KeyPath
from pipetree.config.includes import UNIT_TESTS, is_layer
from pipetree.config.names import Names
from pipetree.config.pipeline import Pipeline
from pipetree.config.tables import Table
from pipetree.config.unit_tests import SOURCE, UnitTest
from pipetree.config.validation import build, describe
from pipetree.errors import Code, did_you_mean, refuse_if_any
from pipetree.graph.dependencies import reads_of
from pipetree.graph.project import Project
from pipetree.graph.views import without_views

_MAX_COLUMNS = 2000


@dataclass(frozen=True)
class Case:
    name: str
    fqn: str
    test: UnitTest
    inputs: Mapping[str, str]
    """From each name under `given` and `types` to the table that it stands for, in lower case, or to `source`."""
    document: Document

    def place(self, *keys: str | int) -> str:
        return self.document.place((UNIT_TESTS, self.name, *keys))

    def path(self, written: str) -> str:
        return self.document.from_the_top((UNIT_TESTS, self.name), written)

    def types(self, input_: str) -> dict[str, tuple[str, KeyPath]]:
        return {
            column: (kind, ("types", name, column))
            for name, kinds in self.test.types.items()
            for column, kind in kinds.items()
            if self.inputs.get(name) == input_
        }

    def rows(self, input_: str) -> Iterator[tuple[KeyPath, dict[str, Any]]]:
        """Those that are written out, in all runs."""
        for number, run in enumerate(self.test.runs):
            for name, rows in run.given.items():
                if self.inputs.get(name) == input_ and not isinstance(rows, str):
                    yield from ((("runs", number, "given", name, at), row) for at, row in enumerate(rows))


def unit_tests_of(project: Project) -> list[Case]:
    """Raises `PipetreeError` with all of their problems."""
    pipeline = project.as_written.pipeline
    assert pipeline.document
    document = Document(pipeline.document.path, pipeline.document.root)
    declared = document.root.get(UNIT_TESTS)
    if declared is None or is_layer(UNIT_TESTS, declared):
        return []
    if not isinstance(declared, dict):
        document.error(
            Code.INVALID_VALUE, (UNIT_TESTS,), f"expected tests by name, found {describe(declared)}"
        )
        declared = {}
    names, cases = Names(pipeline.tables), []
    for name, data in declared.items():
        if test := build(document, UnitTest, (UNIT_TESTS, name), data):
            if len(found := names.matching(test.table)) == 1:
                cases.append(_case(document, project, name, pipeline.tables[found[0]], test))
            else:
                message = f"no table is named {test.table!r}.{names.hint(test.table)}"
                message = f"{test.table!r} could be {' or '.join(found)}; name one" if found else message
                document.error(Code.UNKNOWN_DEPENDENCY, (UNIT_TESTS, name, "table"), message)
    refuse_if_any(document.problems)
    return cases


def _case(document: Document, project: Project, name: str, table: Table, test: UnitTest) -> Case:
    tree, keys = project.as_written.tree, (UNIT_TESTS, name)
    views = [fqn.lower() for fqn in tree.with_ancestors([table.fqn]) - {table.fqn, *project.pipeline.tables}]
    given_views = {view for run in test.runs for given in run.given for view in Names(views).matching(given)}
    pipeline = pipeline_for(project, table.fqn, given_views)
    read = [SOURCE] if table.source else [each for each in reads_of(pipeline, table).tables() if "." in each]
    read += [check.references.table.lower() for check in table.checks if check.references]
    needed = [each for each in dict.fromkeys(read) if each != table.fqn.lower()]
    known = list(
        dict.fromkeys(
            [*needed, *map(str.lower, project.tree.parents.get(table.fqn, ())), *sorted(given_views)]
        )
    )
    written: list[KeyPath] = [("types", each) for each in test.types]
    written += [("runs", at, "given", each) for at, run in enumerate(test.runs) for each in run.given]
    inputs, names, problems = {}, Names(known), len(document.problems)
    for *path, given in written:
        if len(found := list(dict.fromkeys(names.matching(str(given))))) == 1:
            inputs[str(given)] = found[0]
        else:
            message = f"{table.fqn} reads no {given!r}.{did_you_mean(str(given), known, or_list=True)}"
            document.error(Code.UNKNOWN_DEPENDENCY, (*keys, *path, given), message)
    lacking = [each for each in needed if each not in map(inputs.get, test.runs[0].given)]
    if lacking and len(document.problems) == problems:
        message = f"the first run needs rows for {' and '.join(lacking)}, which {table.fqn} reads"
        document.error(Code.MISSING_KEY, (*keys, "runs", 0, "given"), message)
    case = Case(name, table.fqn, test, inputs, document)
    for input_ in dict.fromkeys(inputs.values()):
        for path_of_column, message in _misspelt(case, input_, _words_of(pipeline, table)):
            document.error(Code.UNKNOWN_KEY, (*keys, *path_of_column), message)
    return case


def pipeline_for(project: Project, fqn: str, given: Collection[str]) -> Pipeline:
    """In which the table is a stored one, and reads through each view that is not given."""
    written = project.as_written
    pipeline = (
        without_views(written.pipeline, written.tree, given)[0] if project.with_views else project.pipeline
    )
    # What is given is all that the table sees, so nothing is skipped, sliced or cut to a window.
    table = written.pipeline.tables[fqn]
    keys = {"incremental": None, "window": None, "strategy": "replace" if table.is_view else table.strategy}
    return replace(pipeline, tables=pipeline.tables | {fqn: table.model_copy(update=keys)})


def _words_of(pipeline: Pipeline, table: Table) -> set[str]:
    logic = pipeline.logic.get(table.fqn)
    return set(
        re.findall(r"\w+", f"{logic and logic.text} {table.model_dump(exclude_defaults=True)}".lower())
    )


def _misspelt(case: Case, input_: str, words: set[str]) -> Iterator[tuple[KeyPath, str]]:
    """A row may leave a column out. So a name that only ever stands in place of a near one would be a silent NULL."""
    types, rows_with = case.types(input_), dict[str, list[KeyPath]]()
    for path, row in case.rows(input_):
        for column in row:
            rows_with.setdefault(column.lower(), []).append((*path, column))
    if len(rows_with) > _MAX_COLUMNS:
        yield (), f"{input_} is given more than the limit of {_MAX_COLUMNS:,} columns"
        return
    for column, (_, path) in types.items():
        untyped = rows_with.keys() - set(map(str.lower, types))
        if column.lower() not in rows_with.keys() | words and (near := _nearest(column.lower(), untyped)):
            yield path, f"no row has a column {column!r}. Did you mean {near!r}?"
    trusted = [name for name in rows_with if name in words or name in map(str.lower, types)]
    for name in sorted(
        rows_with.keys() - trusted, key=lambda name: (-len(rows_with[name]), rows_with[name][0])
    ):
        rows = {path[:-1] for path in rows_with[name]}
        apart = {other for other in trusted if rows.isdisjoint(path[:-1] for path in rows_with[other])}
        if near := _nearest(name, apart):
            yield (
                rows_with[name][0],
                f"other rows have {near!r} in its place. If both are meant, list it in `types`",
            )
        trusted.append(name)


def _nearest(name: str, others: set[str]) -> str | None:
    return next(iter(difflib.get_close_matches(name[:200], sorted(others), n=1, cutoff=0.75)), None)
