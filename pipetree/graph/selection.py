"""Which tables a command works on."""

from dataclasses import dataclass

from pipetree.errors import Code, PipetreeError, did_you_mean
from pipetree.graph.names import Names
from pipetree.graph.project import Project


@dataclass(frozen=True)
class Selection:
    select: tuple[str, ...] | None = None
    tags: tuple[str, ...] = ()
    exclude_tags: tuple[str, ...] = ()
    with_dependents: bool = False
    with_ancestors: bool = False


def select_tables(project: Project, selection: Selection) -> set[str]:
    tables = project.pipeline.tables
    names = Names(tables)
    chosen = set(tables)
    if selection.select is not None:
        chosen = {_named(names, name) for name in _split(selection.select)}
    if selection.tags:
        known = sorted({tag for table in tables.values() for tag in table.tags})
        for tag in _split(selection.tags):
            if tag not in known:
                raise PipetreeError(Code.NO_MATCH, f"no table has the tag {tag!r}.{did_you_mean(tag, known)}")
        chosen = {fqn for fqn in chosen if set(tables[fqn].tags) & set(_split(selection.tags))}
    if selection.with_dependents:
        chosen = project.tree.with_descendants(chosen)
    if selection.with_ancestors:
        chosen = project.tree.with_ancestors(chosen)
    chosen = {fqn for fqn in chosen if not set(tables[fqn].tags) & set(_split(selection.exclude_tags))}
    if not chosen:
        raise PipetreeError(Code.EMPTY_SELECTION, "the selection is empty")
    return chosen


def table_named(project: Project, name: str) -> str:
    return _named(Names(project.pipeline.tables), name)


def _split(values: tuple[str, ...]) -> list[str]:
    return [part for value in values for part in value.replace(",", " ").split()]


def _named(names: Names, name: str) -> str:
    found = names.matching(name)
    if not found:
        raise PipetreeError(Code.NO_MATCH, f"no table is named {name!r}.{names.hint(name)}")
    if len(found) > 1:
        raise PipetreeError(Code.AMBIGUOUS_NAME, f"{name!r} could be {' or '.join(found)}; name one")
    return found[0]
