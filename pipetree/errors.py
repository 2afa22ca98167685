"""Refusals and their stable codes. `docs/errors.md` gives each code's cause and remedy."""

import difflib
from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum


class Code(StrEnum):
    FILE_UNREADABLE = "PT1001"
    YAML_SYNTAX = "PT1002"
    REPEATED_KEY = "PT1003"
    UNKNOWN_KEY = "PT1004"
    MISSING_KEY = "PT1005"
    INVALID_VALUE = "PT1006"
    CONFLICTING_KEYS = "PT1007"
    UNKNOWN_SYSTEM = "PT1008"
    LOGIC_UNREADABLE = "PT1009"
    DUPLICATE_TABLE = "PT1010"
    OVER_LIMIT = "PT1011"
    NO_TABLES = "PT1012"
    NOT_SUPPORTED = "PT1013"
    UNKNOWN_VARIABLE = "PT1014"
    CANNOT_WRITE = "PT1015"
    EXTRA_STATEMENT = "PT1016"
    TEMPLATE = "PT1017"

    UNKNOWN_DEPENDENCY = "PT2001"
    AMBIGUOUS_DEPENDENCY = "PT2002"
    CYCLE = "PT2003"
    DEPENDENCIES_UNREADABLE = "PT2004"
    DEPENDENCY_OMITTED = "PT2005"
    NOT_INCREMENTAL = "PT2006"
    UNKNOWN_TABLE = "PT2007"

    NO_MATCH = "PT3001"
    AMBIGUOUS_NAME = "PT3002"
    EMPTY_SELECTION = "PT3003"
    INVALID_ARGUMENT = "PT3004"
    INIT_NOT_ALLOWED = "PT3005"
    SELECTOR_SYNTAX = "PT3006"
    SELECTION_REQUIRED = "PT3007"
    ENVIRONMENT_UNUSABLE = "PT3008"
    NO_QUERY = "PT3009"

    ENGINE_NOT_INSTALLED = "PT4001"
    NO_JAVA = "PT4002"
    ENGINE_WONT_START = "PT4003"
    ENGINE_LOST = "PT4004"
    RECORD_DAMAGED = "PT4005"
    RECORD_UNWRITABLE = "PT4006"
    LOCK_HELD = "PT4007"
    RESUME_REFUSED = "PT4008"
    VERSION_NOT_SUPPORTED = "PT4009"
    UNDO_REFUSED = "PT4010"
    UNDO_UNFINISHED = "PT4011"

    SOURCE_UNREADABLE = "PT5001"
    NO_RESULT = "PT5002"
    MISSING_COLUMN = "PT5003"
    SCHEMA_DRIFT = "PT5004"
    LAYOUT_CHANGED = "PT5005"
    UNUSABLE_COLUMN = "PT5006"
    NOT_STORED = "PT5007"
    ENGINE_ERROR = "PT5008"
    SNAPSHOT_GUARD = "PT5009"
    NULL_SEQUENCE = "PT5010"
    CHECK_FAILED = "PT5011"
    UNRESOLVED = "PT5012"
    SECRET_UNSET = "PT5013"
    STATE_UNUSABLE = "PT5014"
    CONSTRAINT_BROKEN = "PT5015"


@dataclass(frozen=True, slots=True)
class Problem:
    code: Code
    message: str
    place: str = ""
    """`file:line: key.path`, or as much of it as is known."""

    def __str__(self) -> str:
        return f"{self.code} {self.place}: {self.message}" if self.place else f"{self.code} {self.message}"


class PipetreeError(Exception):
    """A refusal. `code` is that of the first problem; the message lists them all."""

    def __init__(self, code: Code, message: str, place: str = "", more: Iterable[Problem] = ()) -> None:
        self.code = code
        self.problems = (Problem(code, message, place), *more)
        super().__init__(code, message, place, self.problems[1:])

    def __str__(self) -> str:
        return "\n".join(map(str, self.problems))


class Throttled(Exception):
    """The engine or its storage asked us to come back later, or another writer won a commit."""


class Interrupted(Exception):
    """A signal stopped the run before this table was done."""


def refuse_if_any(problems: list[Problem]) -> None:
    if problems:
        first, *more = problems
        raise PipetreeError(first.code, first.message, first.place, more)


def did_you_mean(word: str, choices: Iterable[str], *, or_list: bool = False) -> str:
    """A sentence to append to a message: the nearest choices, else (with `or_list`) some of them."""
    by_lower = {choice.lower(): choice for choice in choices}
    nearest = difflib.get_close_matches(word.lower()[:200], by_lower, n=3)
    if nearest:
        return f" Did you mean {' or '.join(repr(by_lower[name]) for name in nearest)}?"
    if or_list and by_lower:
        return f" Choose from: {some_of(by_lower.values())}."
    return ""


def some_of(names: Iterable[str], limit: int = 20) -> str:
    listed = list(names)
    rest = f" and {len(listed) - limit} more" if len(listed) > limit else ""
    return ", ".join(listed[:limit]) + rest
