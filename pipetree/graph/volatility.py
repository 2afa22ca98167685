"""What, beside the tables that it reads, could make logic give other rows the next time."""

import ast
import re

from sqlglot import exp

from pipetree.graph.functions import AGGREGATES, GENERATORS, SCALARS, VOLATILE

_KNOWN = AGGREGATES | GENERATORS | SCALARS | {"identifier"}
_WITHOUT_PARENTHESES = frozenset(name for name in VOLATILE if name.startswith("current_")) | {
    "user",
    "session_user",
}
_RELATIVE_TIME = re.compile(r"\s*(now|today|yesterday|tomorrow)\b[^ ]*( \S+/\S+| UTC)?\s*", re.IGNORECASE)
_TIME_OF_TODAY = re.compile(r"\s*T?\d\d?:\d")
_CALLED_IN_TEXT = re.compile(
    rf"\b({'|'.join(sorted(VOLATILE))})\s*\(|\b(current_date|current_timestamp|tablesample)\b", re.IGNORECASE
)
_CALLED_IN_PYTHON = (VOLATILE - {"version", "user"}) | {
    *("today", "utcnow", "time_ns", "uuid1", "uuid4", "randint", "sample", "sampleBy", "randomSplit"),
    *("open", "read_text", "read_bytes", "read_csv", "read_parquet", "read_excel", "read_json", "urlopen"),
    *("getenv", "import_module", "__import__", "exec"),
}


def volatile_in_sql(statement: exp.Expr) -> str | None:
    """The statement has its calls as written."""
    for node in statement.walk(prune=lambda node: isinstance(node, exp.Hint)):
        if isinstance(node, exp.Anonymous):
            name = node.name.lower()
            if name in VOLATILE or (name == "unix_timestamp" and not node.expressions):
                return f"calls {name}()"
            if name not in _KNOWN or (isinstance(node.parent, exp.Dot) and node.arg_key == "expression"):
                return f"calls {name}(), which is none of Spark's own functions"
        elif isinstance(node, exp.Func) and re.match(r"Current|Session|Local", type(node).__name__):
            return f"calls {node.sql_name().lower()}()"
        elif isinstance(node, exp.Column) and _is_no_column(node):
            return f"reads {node.parts[0].name}"
        elif isinstance(node, exp.TableSample):
            return "has a TABLESAMPLE"
        elif isinstance(node, exp.Literal) and node.is_string and _may_mean_now(node):
            return f"has the time {node.name!r}"
    return None


def volatile_in_python(module: ast.Module) -> str | None:
    """Only what is plain to see. For the rest, `deterministic: true` is taken at its word."""
    for node in ast.walk(module):
        if isinstance(node, ast.Call):
            written = ast.unparse(node.func) if isinstance(node.func, ast.Name | ast.Attribute) else ""
            name = written.rpartition(".")[2]
            if (
                name in _CALLED_IN_PYTHON
                or written == "time.time"
                or (name == "unix_timestamp" and not node.args)
            ):
                return f"calls {name}()"
        elif isinstance(node, ast.Constant) and (found := _CALLED_IN_TEXT.search(str(node.value))):
            return f"calls {found[1] or found[2]}()"
    return None


def _is_no_column(column: exp.Column) -> bool:
    is_call = len(column.parts) == 1 and column.name.lower() in _WITHOUT_PARENTHESES - {"user"}
    return is_call or any(part.name.lower() == "_metadata" for part in column.parts)


def _may_mean_now(text: exp.Literal) -> bool:
    """Spark reads 'today' as a date wherever it wants one, and a bare time as one of today."""
    parent = text.parent
    if _RELATIVE_TIME.fullmatch(text.name):
        return not isinstance(parent, exp.Alias | exp.If | exp.Case | exp.Select)
    is_cast = isinstance(parent, exp.Cast) and parent.to.is_type(*exp.DataType.TEMPORAL_TYPES)
    is_call = (
        isinstance(parent, exp.Anonymous)
        and "timestamp" in parent.name.lower()
        and not parent.expressions[1:]
    )
    return (is_cast or is_call) and bool(_TIME_OF_TODAY.match(text.name))
