"""Selector expressions as data. Spaces unite groups, and commas intersect the atoms of a group."""

import re
from dataclasses import dataclass

from pipetree.errors import Code, PipetreeError, did_you_mean

MAX_CHARACTERS = 1_000_000
MAX_PATTERNS = 1_000
"""Atoms other than plain names, each of which may cost a pass over all tables."""

_METHODS = ("tag", "source", "state")
_ATOM = re.compile(r"(\+?)(?:([^+:]*):)?([^+:]+)(\+?)")


@dataclass(frozen=True)
class Atom:
    text: str
    method: str | None
    pattern: str
    ancestors: bool = False
    descendants: bool = False

    @property
    def is_plain(self) -> bool:
        return self.text == self.pattern and "*" not in self.pattern


Group = tuple[Atom, ...]


def parse(expressions: tuple[str, ...]) -> list[Group]:
    if sum(map(len, expressions)) > MAX_CHARACTERS:
        raise PipetreeError(
            Code.OVER_LIMIT, f"the selection is over the limit of {MAX_CHARACTERS:,} characters"
        )
    groups = []
    for expression in expressions:
        tight = ",".join(part.strip() for part in expression.split(","))
        groups += [tuple(_atom(text, group) for text in group.split(",")) for group in tight.split()]
    if sum(not atom.is_plain for group in groups for atom in group) > MAX_PATTERNS:
        message = f"the selection is over the limit of {MAX_PATTERNS:,} wildcards, tags and + atoms"
        raise PipetreeError(Code.OVER_LIMIT, message)
    return groups


def _atom(text: str, group: str) -> Atom:
    if not text:
        raise PipetreeError(Code.SELECTOR_SYNTAX, f"a name is missing beside a comma in {group[:200]!r}")
    found = _ATOM.fullmatch(text)
    if not found:
        forms = (
            "NAME, a pattern with *, tag:T, source:SYSTEM.OBJECT or state:modified, with + before or after it"
        )
        raise PipetreeError(Code.SELECTOR_SYNTAX, f"{text[:200]!r} is not a selector. Write {forms}")
    before, method, pattern, after = found.groups()
    if method is not None and method.lower() not in _METHODS:
        hint = did_you_mean(method, _METHODS, or_list=True)
        raise PipetreeError(Code.SELECTOR_SYNTAX, f"{text[:200]!r} begins with an unknown method.{hint}")
    if method and method.lower() == "state" and pattern.lower() != "modified":
        raise PipetreeError(Code.SELECTOR_SYNTAX, f"{text[:200]!r} names no state. Write state:modified")
    return Atom(text, method and method.lower(), pattern, bool(before), bool(after))
