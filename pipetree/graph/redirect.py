"""Points a query at stand-ins for some of the tables that it reads."""

import re
from collections.abc import Mapping

from sqlglot import exp

from pipetree.graph.parsing import parse
from pipetree.graph.sql_reads import sql_reads


def redirected(sql: str, views: Mapping[str, str]) -> str:
    """`views` goes by `schema.name`, in lower case. The rest of the text stays, so that errors name its lines."""
    if not sql_reads(sql).names.keys() & views.keys():
        return sql
    edits = set()
    for node in (node for statement in parse(sql) for node in statement.walk()):
        if isinstance(node, exp.Table) and not node.args.get("version"):
            if view := views.get(f"{node.db}.{node.name}".lower()):
                start = node.parts[0].meta["start"]
                takes_none = re.search(r"(?i)\bTABLE\s+$", sql[max(0, start - 100) : start])
                alias = "" if node.alias or takes_none else f" AS `{node.name}`"
                edits.add((start, node.parts[-1].meta["end"], view + alias))
        elif isinstance(node, exp.Column) and f"{node.db}.{node.table}".lower() in views:
            edits.add((node.parts[0].meta["start"], node.args["table"].meta["end"], f"`{node.table}`"))
    for start, end, text in sorted(edits, reverse=True):
        sql = sql[:start] + text + sql[end + 1 :]
    return sql
