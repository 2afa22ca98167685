"""Parses Spark SQL with sqlglot, which lacks a few of its forms.

Those are swapped for forms that read the same tables, and may mean something else.
Tokens keep their places in the text.
"""

import logging
from collections.abc import Iterator

from sqlglot import Dialect, Token, TokenType, exp
from sqlglot.errors import ParseError, SqlglotError, TokenError

# sqlglot logs what it cannot parse; we report that ourselves, with the file and line.
logging.getLogger("sqlglot").addHandler(logging.NullHandler())

_SPARK = Dialect.get_or_raise("spark")
_SET_OPERATORS = (TokenType.UNION, TokenType.EXCEPT, TokenType.INTERSECT)
_QUANTIFIERS = (TokenType.ALL, TokenType.DISTINCT)
_BEFORE_A_QUERY = (
    TokenType.L_PAREN,
    TokenType.R_PAREN,
    TokenType.ALIAS,
    TokenType.SEMICOLON,
    *_SET_OPERATORS,
)
_PIPE_OPERATORS = {"SET": TokenType.SELECT, "DROP": TokenType.SELECT, "OFFSET": TokenType.LIMIT}
_NESTING = {TokenType.L_PAREN: 1, TokenType.R_PAREN: -1}


class Unparsable(Exception):
    def __init__(self, line: int, reason: str) -> None:
        self.line, self.reason = line, reason


def tokens_of(sql: str) -> list[Token]:
    tokenizer = _SPARK.tokenizer()
    try:
        return tokenizer.tokenize(sql)
    except TokenError:
        rest = sql[tokenizer.tokens[-1].end + 1 :] if tokenizer.tokens else sql
        line = sql.count("\n") - rest.lstrip().count("\n") + 1
        raise Unparsable(line, "the SQL does not parse; look for an unclosed quote or comment") from None


def parse(sql: str, *, calls_as_written: bool = False) -> list[exp.Expr]:
    """With `calls_as_written`, sqlglot does not turn a function into one of its own, which may print as another."""
    tokens = list(_with_known_pipes(list(_without_table_queries(tokens_of(sql)))))
    for token in tokens if calls_as_written else ():
        token.comments = [exp.SQLGLOT_ANONYMOUS] if token.token_type == TokenType.R_PAREN else []
    try:
        return _statements(tokens, sql)
    except ParseError as error:
        detail = error.errors[0] if error.errors else {}
        reason = f"the SQL does not parse near {detail.get('highlight')!r}"
        raise Unparsable(detail.get("line") or 1, reason) from None
    except RecursionError:
        raise Unparsable(1, "the SQL is nested too deeply to read") from None
    except (SqlglotError, ValueError, TypeError, AttributeError, IndexError, KeyError, AssertionError):
        # sqlglot's function builders raise these on malformed arguments.
        raise Unparsable(1, "the SQL does not parse; look at the arguments of its functions") from None


def _statements(tokens: list[Token], sql: str) -> list[exp.Expr]:
    try:
        statements = _SPARK.parser().parse(tokens, sql)
    except ParseError:
        # Only this dialect has paths into variants, such as `v:a.b`.
        statements = Dialect.get_or_raise("databricks").parser().parse(tokens, sql)
    return [statement for statement in statements if statement]


def _without_table_queries(tokens: list[Token]) -> Iterator[Token]:
    """`TABLE t` is `SELECT * FROM t`. A column may be called `table` too."""
    kinds = [TokenType.SEMICOLON, TokenType.SEMICOLON, *(token.token_type for token in tokens), None, None]
    for at, token in enumerate(tokens, 2):
        if token.token_type == TokenType.TABLE:
            before = kinds[at - 2] if kinds[at - 1] in _QUANTIFIERS else kinds[at - 1]
            has_name = (
                kinds[at + 1] in (TokenType.VAR, TokenType.IDENTIFIER) or kinds[at + 2] == TokenType.DOT
            )
            if before in _BEFORE_A_QUERY and has_name:
                yield from (_at(token, kind) for kind in (TokenType.SELECT, TokenType.STAR, TokenType.FROM))
                continue
        yield token


def _with_known_pipes(tokens: list[Token]) -> Iterator[Token]:
    """sqlglot also wants the operand of `|> UNION` in parentheses."""
    depth, opened_at = 0, list[int]()
    kinds = [None, None, None, *(token.token_type for token in tokens)]
    for at, token in enumerate(tokens, 3):
        kind, operator = token.token_type, at - 2 if kinds[at - 1] in _QUANTIFIERS else at - 1
        if opened_at[-1:] == [depth] and kind in (TokenType.PIPE_GT, TokenType.R_PAREN, TokenType.SEMICOLON):
            opened_at.pop()
            yield _at(token, TokenType.R_PAREN)
        follows_operator = kinds[operator] in _SET_OPERATORS and kinds[operator - 1] == TokenType.PIPE_GT
        if follows_operator and kind not in (TokenType.L_PAREN, *_QUANTIFIERS):
            opened_at.append(depth)
            yield _at(token, TokenType.L_PAREN)
        depth += _NESTING.get(kind, 0)
        known = _PIPE_OPERATORS.get(token.text.upper()) if kinds[at - 1] == TokenType.PIPE_GT else None
        yield _at(token, known) if known else token
    yield from (_at(tokens[-1], TokenType.R_PAREN) for _ in opened_at)


def _at(token: Token, kind: TokenType) -> Token:
    return Token(kind, kind.name, token.line, token.col, token.start, token.end)
