"""The tables that one atom of a selector names, before any `+`."""

import fnmatch
import re
from collections.abc import Iterable

from pipetree.config.names import Names
from pipetree.errors import Code, PipetreeError, did_you_mean
from pipetree.graph.project import Project
from pipetree.graph.selectors import Atom


class Matcher:
    def __init__(self, project: Project) -> None:
        self._tables = project.pipeline.tables
        self._names = Names(self._tables)
        self._labels: dict[str, dict[str, list[str]]] = {"tag": {}, "source": {}}
        for fqn, table in self._tables.items():
            for tag in table.tags:
                self._labels["tag"].setdefault(tag, []).append(fqn)
            if source := table.source:
                self._labels["source"].setdefault(f"{source.system}.{source.object}", []).append(fqn)

    def matches(self, atom: Atom) -> set[str]:
        """Never empty: an atom that matches nothing is refused, with the nearest real names."""
        pattern, shown = atom.pattern, atom.pattern[:200]
        if atom.method:
            labels = self._labels[atom.method]
            whole_system = atom.method == "source" and "." not in pattern
            found = {fqn for each in _like(pattern + ".*" * whole_system, labels) for fqn in labels[each]}
            if not found:
                hint = did_you_mean(pattern, sorted(labels), or_list=True)
                raise PipetreeError(Code.NO_MATCH, f"no table has the {atom.method} {shown!r}.{hint}")
            return found
        if "*" not in pattern:
            return {self.named(pattern)}
        # A name holds no dot, so without one this matches bare names alone.
        if found := set(_like(pattern if "." in pattern else f"*.{pattern}", self._tables)):
            return found
        raise PipetreeError(Code.NO_MATCH, f"no table matches {shown!r}.{self._names.hint(pattern)}")

    def named(self, name: str) -> str:
        found = self._names.matching(name) if re.fullmatch(r"(\w+\.){0,2}\w+", name) else []
        if not found:
            raise PipetreeError(Code.NO_MATCH, f"no table is named {name[:200]!r}.{self._names.hint(name)}")
        if len(found) > 1:
            raise PipetreeError(Code.AMBIGUOUS_NAME, f"{name!r} could be {' or '.join(found)}; name one")
        return found[0]


def _like(pattern: str, names: Iterable[str]) -> list[str]:
    if len(pattern) > 1000:
        return []
    only_stars = re.sub(r"([?\[])", r"[\1]", pattern.lower())
    match = re.compile(fnmatch.translate(only_stars)).match
    return [name for name in names if match(name.lower())]
