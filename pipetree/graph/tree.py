"""The tree of tables. Nothing here recurses, so its depth is not limited."""

import graphlib
from collections.abc import Container, Iterable, Mapping

from pipetree.errors import Code, PipetreeError, some_of


class Tree:
    def __init__(self, parents: Mapping[str, tuple[str, ...]]) -> None:
        self.parents = parents
        self.children: dict[str, list[str]] = {fqn: [] for fqn in parents}
        for fqn, own_parents in parents.items():
            for parent in own_parents:
                self.children[parent].append(fqn)
        sorter = graphlib.TopologicalSorter(dict.fromkeys(parents, ()))
        for fqn, own_parents in parents.items():
            sorter.add(fqn, *own_parents)
        try:
            self.order = tuple(sorter.static_order())
            """Every table after its parents."""
        except graphlib.CycleError as error:
            raise CycleError(error.args[1]) from None

    def with_ancestors(self, fqns: Iterable[str]) -> set[str]:
        return reachable(fqns, self.parents)

    def with_descendants(self, fqns: Iterable[str]) -> set[str]:
        return reachable(fqns, self.children)

    def waves(self, selected: Container[str]) -> list[list[str]]:
        """Each selected table, one wave after the last of its selected ancestors."""
        waves: list[list[str]] = []
        next_wave: dict[str, int] = {}
        for fqn in self.order:
            wave = max((next_wave[parent] for parent in self.parents[fqn]), default=0)
            next_wave[fqn] = wave + (fqn in selected)
            if fqn in selected:
                waves += [[]] if wave == len(waves) else []
                waves[wave].append(fqn)
        return waves

    def flows(self) -> list[list[str]]:
        """For each unconnected part of the tree, the tables that it ends in."""
        neighbours = {fqn: [*self.parents[fqn], *self.children[fqn]] for fqn in self.order}
        flows = []
        seen: set[str] = set()
        for fqn in self.order:
            if fqn not in seen:
                seen |= (flow := reachable([fqn], neighbours))
                flows.append(sorted(each for each in flow if not self.children[each]))
        return flows


class CycleError(PipetreeError):
    def __init__(self, path: list[str]) -> None:
        self.path = path
        drawn = some_of(path, 50).replace(", ", " -> ")
        super().__init__(Code.CYCLE, f"these tables form a cycle, each read by the next: {drawn}")


def reachable(start: Iterable[str], edges: Mapping[str, Iterable[str]]) -> set[str]:
    seen = set(start)
    pending = list(seen)
    while pending:
        for neighbour in edges[pending.pop()]:
            if neighbour not in seen:
                seen.add(neighbour)
                pending.append(neighbour)
    return seen
