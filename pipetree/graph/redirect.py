"""Points a query at stand-ins for some of the tables that it reads."""

from collections.abc import Mapping

import sqlglot
from sqlglot import exp

from pipetree.graph.sql_reads import sql_reads


def redirected(sql: str, views: Mapping[str, str]) -> str:
    """`views` goes by `schema.name`, in lower case. The rest of the text stays, so that errors name its lines."""
    if not sql_reads(sql).names.keys() & views.keys():
        return sql
    nodes = [
        node for statement in sqlglot.parse(sql, dialect="spark") if statement for node in statement.walk()
    ]
    edits = []
    for node in nodes:
        if isinstance(node, exp.Table) and not node.args.get("version"):
            if view := views.get(f"{node.db}.{node.name}".lower()):
                alias = "" if node.alias else f" AS `{node.name}`"
                edits.append((node.parts[0].meta["start"], node.parts[-1].meta["end"], view + alias))
        elif isinstance(node, exp.Column) and f"{node.db}.{node.table}".lower() in views:
            edits.append((node.parts[0].meta["start"], node.args["table"].meta["end"], f"`{node.table}`"))
    for start, end, text in sorted(edits, reverse=True):
        sql = sql[:start] + text + sql[end + 1 :]
    return sql
