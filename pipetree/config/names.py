"""Finds tables by the names that people write."""

from collections.abc import Iterable, Mapping

from pipetree.errors import did_you_mean


class Names:
    def __init__(self, fqns: Iterable[str], aliases: Mapping[str, str] = {}) -> None:
        self._fqns = list(fqns)
        self._index: dict[str, list[str]] = {}
        for fqn in self._fqns:
            for name in (fqn, fqn.rpartition(".")[2]):
                self._index.setdefault(name.lower(), []).append(fqn)
        self._index |= {alias.lower(): [fqn] for alias, fqn in aliases.items()}
        self._hints_left = 20

    def matching(self, name: str) -> list[str]:
        """The tables that a bare, two-part or three-part name could mean, whatever its case."""
        return self._index.get(".".join(name.lower().split(".")[-2:]), [])

    def hint(self, name: str) -> str:
        # Each hint compares with every table, so a file with thousands of wrong names gets only some.
        self._hints_left -= 1
        if self._hints_left < 0:
            return ""
        if "." in name:
            return did_you_mean(name, self._fqns, or_list=True)
        bare = did_you_mean(name, (fqn.rpartition(".")[2] for fqn in self._fqns))
        return bare or did_you_mean(name, self._fqns, or_list=True)
