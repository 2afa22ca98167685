"""Fills `${name}` from `vars`. Spark's own forms, such as `${env:HOME}`, are left to it."""

import re
from collections.abc import Callable, Collection, Mapping
from typing import Any

from pipetree.config.document import Document, KeyPath
from pipetree.config.secrets import is_credential
from pipetree.errors import Code, PipetreeError, Problem, did_you_mean
from pipetree.masking import CREDENTIAL_KEY, credentials_in

NAME = r"[A-Za-z_][\w-]*"
MAX_FILLED = 10_000_000
"""Characters that variables may add to a project in all."""

_REFERENCE = re.compile(rf"\$\{{({NAME})\}}")
_SECRET_NAME = re.compile(rf"({CREDENTIAL_KEY.pattern})$", re.IGNORECASE)
_SQL_PIECE = re.compile(
    r"""--[^\n]*|/\*(?!\+).*?(?:\*/|\Z)|\b[rR]'[^']*'|\b[rR]"[^"]*"|'(?:[^'\\]|\\.)*+'?|"(?:[^"\\]|\\.)*+"?|`[^`]*`?|"""
    + _REFERENCE.pattern,
    re.DOTALL,
)


def jinja_line(sql: str) -> int | None:
    """The first with a tag outside of quotes and comments, which is no SQL."""
    if not re.search(tag := r"\{[{%#]", sql):
        return None
    found = re.search(tag, _SQL_PIECE.sub(lambda piece: "\n" * piece[0].count("\n") or " ", sql))
    return found and found.string.count("\n", 0, found.start()) + 1


def is_secret(name: str, value: str) -> bool:
    """Whatever it is used for."""
    return bool(_SECRET_NAME.search(name) or credentials_in(value))


class Variables:
    def __init__(self, document: Document, values: Mapping[str, str]) -> None:
        self._document = document
        self.values = values
        self.used: set[str] = set()
        self.secret = {name for name, value in values.items() if is_secret(name, value)}
        """Those that are, or hold, a password."""
        self._filled = 0

    def in_value(self, value: Any, keys: KeyPath) -> Any:
        """Mappings and lists are filled at any depth."""
        if isinstance(value, dict):
            return {key: self.in_value(each, (*keys, key)) for key, each in value.items()}
        if isinstance(value, list):
            return [self.in_value(each, (*keys, index)) for index, each in enumerate(value)]
        if isinstance(value, str) and "${" in value:
            key = next(each for each in reversed(keys) if isinstance(each, str))
            # With its braces, a reference would be taken for a password that is quoted as SQL Server quotes them.
            in_url = "".join(credentials_in(_REFERENCE.sub(r"\0\1\0", value)))
            self.secret.update(
                name for name in _REFERENCE.findall(value) if is_credential(key) or f"\0{name}\0" in in_url
            )
            return _REFERENCE.sub(lambda found: self._value(found, lambda: self._document.place(keys)), value)
        return value

    def in_sql(self, sql: str, place: Callable[[int], str], later: Collection[str] = ()) -> str:
        """Between quotes a value stays text, and a comment is left alone. `place` takes a line of `sql`.

        The names in `later` stay as they are written.
        """

        def fill(piece: re.Match[str]) -> str:
            def escaped(found: re.Match[str]) -> str:
                def where() -> str:
                    return place(sql.count("\n", 0, piece.start() + found.start()) + 1)

                if found[1] in later:
                    return found[0]
                value, opening = self._value(found, where), piece[0][0]
                if opening in "rR" and piece[0][1] in value:
                    message = f"the value of {found[1]!r} holds a quote, which a raw string cannot"
                    self._document.problems.append(Problem(Code.INVALID_VALUE, message, where()))
                if opening in "'\"":
                    # Spark fills in ${…} before it parses, inside quotes too.
                    return re.sub(r"""(['"\\])""", r"\\\1", value).replace("${", "\\u0024{")
                return value.replace("`", "``") if opening == "`" else value

            return piece[0] if piece[0][0] in "-/" else _REFERENCE.sub(escaped, piece[0])

        return _SQL_PIECE.sub(fill, sql) if "${" in sql else sql

    def _value(self, found: re.Match[str], place: Callable[[], str]) -> str:
        name = found[1]
        if name not in self.values:
            if name not in self.used:
                hint = did_you_mean(name, self.values) or f" Set it under `vars`, or pass --var {name}=VALUE"
                problem = Problem(Code.UNKNOWN_VARIABLE, f"no variable is named {name!r}.{hint}", place())
                self._document.problems.append(problem)
            self.used.add(name)
            return name
        self.used.add(name)
        self._filled += len(self.values[name])
        if self._filled > MAX_FILLED:
            message = f"variables add more than the limit of {MAX_FILLED:,} characters"
            raise PipetreeError(Code.OVER_LIMIT, message, place())
        return self.values[name]
