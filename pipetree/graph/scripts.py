"""A SQL file as one query. The temporary views that it begins with become CTEs, which no other table can see."""

import uuid
from dataclasses import dataclass, field
from itertools import accumulate, groupby

from sqlglot import Token, TokenType, exp

from pipetree.graph.parsing import Unparsable, parse, tokens_of

_QUERY_OPENERS = ("SELECT", "WITH", "FROM", "TABLE", "VALUES", "(")
_VIEW_OPENERS = [
    ["CREATE", *replacing, temporary, "VIEW"]
    for replacing in ([], ["OR", "REPLACE"])
    for temporary in ("TEMP", "TEMPORARY")
]


class ExtraStatement(Exception):
    def __init__(self, line: int, reason: str) -> None:
        self.line = line
        self.reason = f"{reason}. A SQL file holds one query, which `CREATE TEMP VIEW` statements may precede"


@dataclass
class Script:
    query: str
    """All keeps its line, so that an engine's errors name the file's."""
    file_views: dict[str, str] = field(default_factory=dict)
    """A view `USING` a format can be no CTE. Each has a name that is new, and the statement that makes it."""


def script_of(sql: str) -> Script:
    statements = _statements(sql) if ";" in sql or "create" in sql.lower() else []
    if not statements or _words(statements[0], sql)[0] == "BEGIN":
        return Script(sql)
    *views, last = statements
    if not views and not _opener(last, sql):
        return Script(sql[: last[-1].end + 1])
    script, names = Script(""), set[str]()

    def add(tokens: list[Token], before: str, after: str) -> None:
        lines = sql.count("\n", 0, tokens[0].start) - script.query.count("\n")
        script.query += before + "\n" * lines + sql[tokens[0].start : tokens[-1].end + 1] + after

    for view in views:
        name, *rest = _after_opener(view, sql)
        if name.text.lower() in names:
            raise ExtraStatement(name.line, f"the view {name.text!r} is made twice")
        add([name], ", " if names else "WITH ", " ")
        names.add(name.text.lower())
        words = _words(rest, sql)
        depths = list(accumulate((word == "(") - (word == ")") for word in words))
        at = next((n for n, word in enumerate(words) if word in ("AS", "USING") and not depths[n]), len(rest))
        if not rest[at + 1 :] or words[0] == ".":
            raise ExtraStatement(name.line, "this view needs a plain name, and then `AS` and its query")
        if words[at] == "USING":
            own, source = f"pipetree_{uuid.uuid4().hex}", sql[rest[0].start : rest[-1].end + 1]
            script.file_views[own] = f"CREATE TEMPORARY VIEW {own} {source}"
            script.query += f"AS (SELECT * FROM {own})"
        else:
            listed = rest[1 : depths.index(0)] if words[0] == "(" else []
            # Each name may have a comment.
            columns = [each for n, each in enumerate(listed) if words[n] in ("(", ",")]
            named = ", ".join(sql[each.start : each.end + 1] for each in columns)
            add(rest[at + 1 :], f"({named}) AS (" if named else "AS (", ")")
    if _words(last, sql)[0] not in _QUERY_OPENERS:
        raise ExtraStatement(last[0].line, "the file does not end with a query")
    add(last, " SELECT * FROM (", ")")
    return script


def without_layout(sql: str) -> list[str]:
    """Its words, without comments and a last semicolon. Keywords and functions are in upper case."""
    words = []
    for statement in _statements(sql):
        kinds = [None, *(token.token_type for token in statement), None]
        for token, before, after in zip(statement, kinds, kinds[2:], strict=False):
            written, kind = sql[token.start : token.end + 1], token.token_type
            is_name = before in (TokenType.ALIAS, TokenType.DOT) and kind != TokenType.SELECT
            is_keyword = kind != TokenType.VAR or after == TokenType.L_PAREN
            is_folded = is_keyword and not is_name and not set(written) & set("'\"`")
            words.append(" ".join(written.upper().split()) if is_folded else written)
    return words or [sql]


def on_one_line(sql: str) -> str:
    """Without its comments, so that it can stand inside another query, whose lines stay as they are."""
    pieces, end = [], 0
    for token in tokens_of(sql):
        pieces += [" "] if token.start > end else []
        pieces.append(sql[max(token.start, end) : token.end + 1])
        end = token.end + 1
    return "".join(pieces).strip()


def is_one_query(sql: str) -> bool:
    """Raises `Unparsable`. What begins as a query may still end as a DELETE, so it has to parse as a whole."""
    statements = parse(sql)
    writes = (exp.Insert, exp.Update, exp.Delete, exp.Merge, exp.Into, exp.Command)
    return (
        len(_statements(sql)) == 1
        and isinstance(statements[0], exp.Query | exp.Values)
        and not statements[0].find(*writes)
        and is_query(sql)
    )


def is_query(sql: str) -> bool:
    statements = _statements(sql)
    words = _words(statements[0], sql) if statements else [""]
    return words[0] in _QUERY_OPENERS and "INTO" not in words and "OVERWRITE" not in words


def _statements(sql: str) -> list[list[Token]]:
    try:
        parts = groupby(tokens_of(sql), lambda token: token.token_type == TokenType.SEMICOLON)
    except Unparsable:
        # The engine has the last word.
        return []
    return [list(tokens) for is_separator, tokens in parts if not is_separator]


def _words(tokens: list[Token], sql: str) -> list[str]:
    """As written, so that a quoted name is no keyword."""
    return [sql[token.start : token.end + 1].upper() for token in tokens]


def _opener(statement: list[Token], sql: str) -> list[str]:
    words = _words(statement[:5], sql)
    return next((each for each in _VIEW_OPENERS if words[: len(each)] == each), [])


def _after_opener(statement: list[Token], sql: str) -> list[Token]:
    if not (opener := _opener(statement, sql)) or len(statement) == len(opener):
        shown = " ".join(sql[statement[0].start : statement[-1].end + 1].split()[:3])
        raise ExtraStatement(statement[0].line, f"the statement {shown[:40]!r} is followed by another")
    return statement[len(opener) :]
