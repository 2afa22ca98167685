"""Which tables a command works on, and why."""

import logging
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache

from pipetree.errors import Code, PipetreeError, some_of
from pipetree.graph.matching import Matcher
from pipetree.graph.project import Project
from pipetree.graph.selectors import Atom, Group, parse

log = logging.getLogger(__name__)

Reasons = dict[str, str]
"""Tables, each with why it is in: one of `_REASONS`."""
Modified = Callable[[], set[str]]
"""Gives the tables that `state:modified` matches."""
_REASONS = ("target", "modified", "tag", "dependent", "dependency")


@dataclass(frozen=True)
class Selection:
    select: tuple[str, ...] | None = None
    tags: tuple[str, ...] = ()
    exclude_tags: tuple[str, ...] = ()
    with_dependents: bool = False
    with_ancestors: bool = False
    exclude: tuple[str, ...] = ()
    nodes: tuple[str, ...] = ()
    flows: tuple[str, ...] = ()


def select_tables(project: Project, selection: Selection, modified: Modified | None = None) -> Reasons:
    """Views included. It is empty only by `state:modified`."""
    tree, evaluator = project.as_written.tree, _Evaluator(project.as_written, modified)
    chosen = evaluator.named(selection)
    if selection.tags:
        tagged = {fqn for atom in _tag_atoms(selection.tags) for fqn in evaluator.atom(atom)}
        narrowed = selection.select or selection.nodes or selection.flows
        chosen = {fqn: why if narrowed else "tag" for fqn, why in chosen.items() if fqn in tagged}
        if not (chosen or evaluator.may_be_empty):
            raise PipetreeError(Code.EMPTY_SELECTION, "none of the named tables has one of the given tags")
    if selection.with_dependents:
        chosen = dict.fromkeys(tree.with_descendants(chosen), "dependent") | chosen
    if selection.with_ancestors:
        chosen = dict.fromkeys(tree.with_ancestors(chosen), "dependency") | chosen
    tags = [(atom,) for atom in _tag_atoms(selection.exclude_tags)]
    excluded = {fqn for group in parse(selection.exclude) + tags for fqn in evaluator.excluded(group)}
    if not (chosen.keys() - excluded or evaluator.may_be_empty):
        raise PipetreeError(Code.EMPTY_SELECTION, "the selection is empty once the exclusions are removed")
    return {fqn: chosen[fqn] for fqn in tree.order if fqn in chosen and fqn not in excluded}


def table_named(project: Project, name: str) -> str:
    if (fqn := Matcher(project.as_written).named(name)) not in project.pipeline.tables:
        raise PipetreeError(Code.NO_MATCH, f"{fqn} is a view, which is never stored or loaded")
    return fqn


def check_selection_given(project: Project, selection: Selection) -> None:
    """For `defaults.require_selection`."""
    given = selection.select or selection.tags or selection.nodes or selection.flows
    if project.pipeline.defaults.require_selection and not given and len(project.tree.flows()) > 1:
        message = "`defaults.require_selection` is on: name a flow, or pass --all."
        raise PipetreeError(Code.SELECTION_REQUIRED, f"{message} {_flows(project)}")


class _Evaluator:
    def __init__(self, project: Project, modified: Modified | None) -> None:
        self._project = project
        self._modified = modified and cache(modified)
        self.may_be_empty = False
        self._matcher = Matcher(project)

    def named(self, selection: Selection) -> Reasons:
        if selection.flows:
            return _union(self._grown({self._flow(name) for name in selection.flows}, "target", True, True))
        if selection.nodes:
            return _union(self._grown(set(map(self._matcher.named, selection.nodes)), "target", True, False))
        if selection.select is None:
            return dict.fromkeys(self._project.tree.order, "target")
        if not selection.select or not all(map(str.strip, selection.select)):
            raise PipetreeError(
                Code.EMPTY_SELECTION, "a selection is empty; leave it out to take every table"
            )
        return _union(map(self._selected, parse(selection.select)))

    def atom(self, atom: Atom) -> Reasons:
        if atom.method == "state":
            assert self._modified
            found, why, self.may_be_empty = self._modified(), "modified", True
        else:
            found, why = self._matcher.matches(atom), "tag" if atom.method == "tag" else "target"
        return _union(self._grown(found, why, atom.ancestors, atom.descendants))

    def excluded(self, group: Group) -> Reasons:
        unmatched = []

        def lenient(atom: Atom) -> Reasons:
            try:
                return self.atom(atom)
            except PipetreeError as error:
                if error.code != Code.NO_MATCH:
                    raise
                unmatched.append(error.problems[0].message)
                return {}

        found, _ = _intersection(group, lenient)
        for message in unmatched or ([] if found or _is_by_state(group) else [f"{_text(group)!r} is empty"]):
            log.warning("an exclusion matches nothing: %s", message)
        return found

    def _selected(self, group: Group) -> Reasons:
        found, plain = _intersection(group, self.atom)
        if not (found or _is_by_state(group)):
            message = f"no table matches all of {_text(group)!r}. A comma intersects; a space unites"
            raise PipetreeError(Code.EMPTY_SELECTION, message)
        if removed := sorted(plain - found.keys()):
            log.warning("%s: named, but removed by the rest of %r", some_of(removed), _text(group))
        return found

    def _grown(self, tables: set[str], why: str, ancestors: bool, descendants: bool) -> list[Reasons]:
        tree = self._project.tree
        return [
            dict.fromkeys(tables, why),
            dict.fromkeys(tree.with_ancestors(tables) if ancestors else (), "dependency"),
            dict.fromkeys(tree.with_descendants(tables) if descendants else (), "dependent"),
        ]

    def _flow(self, name: str) -> str:
        try:
            return self._matcher.named(name)
        except PipetreeError as error:
            if error.code != Code.NO_MATCH:
                raise
            hint = " Wildcards, tags and + need --select." if set(name) & set("*:+,") else ""
            message = f"{error.problems[0].message}{hint} {_flows(self._project)}"
            raise PipetreeError(error.code, message) from None


def _intersection(group: Group, evaluate: Callable[[Atom], Reasons]) -> tuple[Reasons, set[str]]:
    """Also gives the group's plain names, which count as one set."""
    plain = _union(evaluate(atom) for atom in group if atom.is_plain)
    sets = [evaluate(atom) for atom in group if not atom.is_plain]
    sets += [plain] if len(sets) < len(group) else []
    common = set(sets[0]).intersection(*sets[1:])
    return {fqn: why for fqn, why in _union(sets).items() if fqn in common}, set(plain)


def _union(sets: Iterable[Reasons]) -> Reasons:
    united: Reasons = {}
    for reasons in sets:
        for fqn, why in reasons.items():
            united[fqn] = min(why, united.get(fqn, why), key=_REASONS.index)
    return united


def tags_in(values: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(tag for value in values for tag in value.replace(",", " ").split() or [""]))


def _tag_atoms(values: tuple[str, ...]) -> list[Atom]:
    return [Atom(f"tag:{tag}", "tag", tag) for tag in tags_in(values)]


def _is_by_state(group: Group) -> bool:
    return any(atom.method == "state" for atom in group)


def _text(group: Group) -> str:
    return ",".join(atom.text for atom in group)[:200]


def _flows(project: Project) -> str:
    ends = (some_of(flow, 3).replace(", ", " and ") for flow in project.tree.flows())
    return f"The flows end in: {some_of(ends)}"
