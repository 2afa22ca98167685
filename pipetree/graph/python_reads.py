"""The tables that a PySpark file reads, found in its syntax tree."""

import ast
import re
import warnings
from collections import Counter
from collections.abc import Mapping

from pipetree.graph.reads import Reads
from pipetree.graph.sql_reads import sql_reads

_MAX_TEXT = 1_000_000
_FILE_READERS = ("csv", "json", "parquet", "orc", "text", "xml", "jdbc")
_VIEW_MAKERS = ("createOrReplaceTempView", "createTempView", "registerTempTable")


def python_reads(source: str, variables: Mapping[str, str] = {}) -> Reads:
    reads = Reads()
    try:
        with warnings.catch_warnings(action="ignore"):
            module = ast.parse(source)
        _Reader(module, reads, variables).read()
    except SyntaxError as error:
        reads.unreadable.append((error.lineno or 1, f"the Python does not parse: {error.msg}"))
    except ValueError as error:
        reads.unreadable.append((1, f"the Python does not parse: {error}"))
    except (RecursionError, MemoryError):
        reads.unreadable.append((1, "the Python is nested too deeply to read"))
    return reads


class _Reader:
    def __init__(self, module: ast.Module, reads: Reads, variables: Mapping[str, str]) -> None:
        self._variables = variables
        self._module = module
        self._reads = reads
        self._constants: dict[str, str] = {}

    def read(self) -> None:
        self._find_constants()
        for node in ast.walk(self._module):
            if isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute):
                self._call(node, node.func.attr, node.func.value)

    def _find_constants(self) -> None:
        """A constant is bound once in the whole file, at its top level, to text that is known."""
        bindings = Counter(
            node.arg if isinstance(node, ast.arg) else node.id
            for node in ast.walk(self._module)
            if isinstance(node, ast.arg) or (isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store))
        )
        for statement in self._module.body:
            if isinstance(statement, ast.Assign | ast.AnnAssign):
                targets = statement.targets if isinstance(statement, ast.Assign) else [statement.target]
                text = self._text(statement.value)
                for target in targets:
                    if isinstance(target, ast.Name) and bindings[target.id] == 1 and text is not None:
                        self._constants[target.id] = text

    def _call(self, call: ast.Call, method: str, receiver: ast.expr) -> None:
        if method == "table" and _is_session_or_reader(receiver):
            self._table(call, _argument(call, 0, "tableName"))
        elif method == "forName" and ast.unparse(receiver).endswith("DeltaTable"):
            self._table(call, _argument(call, 1, "tableOrViewName"))
        elif method == "sql" and _is_session_or_reader(receiver):
            self._sql(call, _argument(call, 0, "sqlQuery"))
        elif method == "load" and _is_session_or_reader(receiver):
            self._path(_argument(call, 0, "path"), "'delta'" in ast.unparse(call))
        elif method == "forPath" and ast.unparse(receiver).endswith("DeltaTable"):
            self._path(_argument(call, 1, "path"), True)
        elif method in _FILE_READERS and re.search(r"\bread(Stream)?\b|(?i:reader)", ast.unparse(receiver)):
            self._reads.unversioned.append(f"{method} by itself")
        elif method in _VIEW_MAKERS and (view := self._text(_argument(call, 0, "name"))):
            self._reads.views.add(view.lower())

    def _path(self, argument: ast.expr | None, is_delta: bool) -> None:
        if path := self._text(argument):
            self._reads.paths.add(path)
        if not (path and is_delta):
            self._reads.unversioned.append("files or a database by itself")

    def _table(self, call: ast.Call, argument: ast.expr | None) -> None:
        name = self._text(argument)
        if name is None:
            self._reads.unreadable.append((call.lineno, "this table's name is known only at run time"))
        else:
            self._reads.add([part.strip() for part in name.replace("`", "").split(".")], call.lineno)

    def _sql(self, call: ast.Call, argument: ast.expr | None) -> None:
        sql = self._text(argument)
        if sql is None:
            self._reads.unreadable.append((call.lineno, "this SQL is known only at run time"))
            return
        for keyword in call.keywords:
            # spark.sql("… {orders}", orders=frame): the frame's own source is read where it is made.
            if keyword.arg not in ("sqlQuery", "args"):
                sql = sql.replace(f"{{{keyword.arg}}}", "_pipetree_argument")
        inner = sql_reads(sql)
        for name in inner.in_full - {"_pipetree_argument"}:
            self._reads.add(name.split("."), call.lineno)
        self._reads.unversioned += inner.unversioned
        self._reads.views |= inner.views
        self._reads.paths |= inner.paths
        self._reads.unreadable += [(call.lineno, reason) for _, reason in inner.unreadable + inner.unparsable]

    def _text(self, node: ast.expr | None) -> str | None:
        match node:
            case ast.Constant(value=str() | int() as value):
                return str(value)
            case ast.Name(id=name):
                return self._constants.get(name)
            case ast.Subscript(value=ast.Name(id="vars"), slice=ast.Constant(value=str() as name)):
                return self._variables.get(name)
            case ast.FormattedValue(value=value, conversion=-1, format_spec=None):
                return self._text(value)
            case ast.JoinedStr(values=parts):
                return self._joined("", parts)
            case ast.BinOp(left=left, op=ast.Add(), right=right):
                return self._joined("", [left, right])
            case ast.Call(
                func=ast.Attribute(value=ast.Constant(value=str() as separator), attr="join"),
                args=[ast.List(elts=parts) | ast.Tuple(elts=parts)],
            ):
                return self._joined(separator, parts)
        return None

    def _joined(self, separator: str, parts: list[ast.expr]) -> str | None:
        texts = [text for part in parts if (text := self._text(part)) is not None]
        # Constants that double each other would otherwise fill the memory.
        too_long = sum(len(text) + len(separator) for text in texts) > _MAX_TEXT
        return None if len(texts) < len(parts) or too_long else separator.join(texts)


def _argument(call: ast.Call, position: int, name: str) -> ast.expr | None:
    if len(call.args) > position:
        return call.args[position]
    return next((keyword.value for keyword in call.keywords if keyword.arg == name), None)


def _is_session_or_reader(node: ast.expr) -> bool:
    """Whether `node` is `spark`, or a chain from a session such as `spark.read.option(…)`."""
    while isinstance(node, ast.Attribute | ast.Call):
        if isinstance(node, ast.Attribute) and node.attr in ("spark", "sparkSession", "read", "readStream"):
            return True
        node = node.value if isinstance(node, ast.Attribute) else node.func
    return isinstance(node, ast.Name) and any(
        word in node.id.lower() for word in ("spark", "session", "reader")
    )
