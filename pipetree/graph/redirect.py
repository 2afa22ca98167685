"""Points a query at stand-ins for some of the tables that it reads."""

import re
from collections.abc import Mapping

from sqlglot import TokenType, exp

from pipetree.graph.parsing import parse, tokens_of
from pipetree.graph.sql_reads import identified, sql_reads


def redirected(sql: str, views: Mapping[str, str], catalog: str | None = None) -> str:
    """`views` goes by `schema.name`, in lower case. The rest of the text stays, so that errors name its lines.

    With `catalog`, a table that is named in another one stays too.
    """
    if not (views and sql_reads(sql).names.keys() & views.keys()):
        return sql

    edits = set()
    for node in (node for statement in parse(sql) for node in statement.walk()):
        if isinstance(node, exp.Table) and not node.args.get("version") and _is_read(node):
            parts = (
                identified(node) or []
                if isinstance(node.this, exp.Func)
                else [each.name for each in node.parts]
            )
            if view := view_for(parts, views, catalog):
                start, end = _span(sql, node)
                takes_none = re.search(r"(?i)\bTABLE\s+$", sql[max(0, start - 100) : start])
                if takes_none and view.startswith("("):
                    # Only a name may follow TABLE.
                    start, view, takes_none = start - len(takes_none[0]), f"SELECT * FROM {view}", None
                edits.add((start, end, view + ("" if node.alias or takes_none else f" AS `{parts[-1]}`")))
        elif (
            isinstance(node, exp.Column)
            and node.db
            and view_for([each.name for each in node.parts[:-1]], views, catalog)
        ):
            edits.add((node.parts[0].meta["start"], node.args["table"].meta["end"], f"`{node.table}`"))
    for start, end, text in sorted(edits, reverse=True):
        sql = sql[:start] + text + sql[end + 1 :]
    return sql


def view_for(parts: list[str], views: Mapping[str, str], catalog: str | None) -> str | None:
    parts = [part.strip().lower() for part in parts]
    is_elsewhere = catalog and len(parts) > 2 and parts[0] != catalog.lower()
    return None if is_elsewhere else views.get(".".join(parts[-2:]))


def _is_read(table: exp.Table) -> bool:
    """Not the one that a statement writes."""
    return bool(table.find_ancestor(exp.Query)) or table.arg_key == "using"


def _span(sql: str, table: exp.Table) -> tuple[int, int]:
    if not isinstance(table.this, exp.Func):
        return table.parts[0].meta["start"], table.parts[-1].meta["end"]
    # The tree knows only where the pieces of the name stand.
    inside, tokens = min(each.meta["start"] for each in table.this.find_all(exp.Literal)), tokens_of(sql)
    first = max(
        at for at, each in enumerate(tokens) if each.start < inside and each.text.lower() == "identifier"
    )
    depth = 0
    for token in tokens[first + 1 :]:
        depth += (token.token_type == TokenType.L_PAREN) - (token.token_type == TokenType.R_PAREN)
        if not depth:
            break
    return tokens[first].start, token.end
