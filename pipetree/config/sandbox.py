"""Jinja's sandbox, with a budget. By itself it lets a template run or grow for ever."""

import re
from collections.abc import Callable, Sized
from functools import wraps
from typing import Any

from jinja2 import FileSystemBytecodeCache, FunctionLoader, StrictUndefined, nodes, pass_context
from jinja2.compiler import CodeGenerator, Frame
from jinja2.exceptions import TemplateAssertionError
from jinja2.runtime import Context
from jinja2.sandbox import SandboxedEnvironment
from jinja2.visitor import NodeTransformer

BUDGET = 5_000_000
"""For one template. A character that it computes costs 1, and a step or an item `_STEP`."""
_STEP = 20
_COMPUTING = (nodes.Concat, nodes.BinExpr, nodes.Call, nodes.Filter, nodes.List, nodes.Dict, nodes.Tuple)
_CAPTURING = (nodes.Macro, nodes.AssignBlock, nodes.FilterBlock, nodes.CallBlock)
_PADDING = (
    "center",
    "ljust",
    "rjust",
    "zfill",
    "expandtabs",
    "indent",
    "batch",
    "slice",
    "round",
    "tojson",
    "to_bytes",
)
_MULTIPLYING = ("replace", "join", "wordwrap", "translate", "sum")


class OverBudget(Exception):
    pass


class Variable(str):
    """A variable's value. Where the template writes it out as it is, its `${name}` takes its place, to be escaped."""

    name: str


class Sandbox(SandboxedEnvironment):
    intercepted_binops = frozenset({"*", "**", "%"})

    def __init__(self, source_of: Callable[[str], str]) -> None:
        super().__init__(
            loader=FunctionLoader(lambda path: (source_of(path), path, None)),
            undefined=StrictUndefined,
            extensions=["jinja2.ext.do", "jinja2.ext.loopcontrols"],
            optimized=False,
            keep_trailing_newline=True,
            # Compiling takes as long as all else that is done for a table. The number is that of `_Metering`'s form.
            bytecode_cache=FileSystemBytecodeCache(pattern="pipetree-1-%s.cache"),
        )
        self.code_generator_class = _MeteredCode
        self.left = BUDGET
        del self.globals["lipsum"]
        # Its result would differ from one run to the next.
        del self.filters["random"]
        for name in self.filters.keys() & {*_PADDING, *_MULTIPLYING, "format"}:
            self.filters[name] = self._guarded(name, self.filters[name])
        self.filters["_paid"] = pass_context(lambda context, value: self._paid(value))
        self.filters["_written"] = pass_context(
            lambda context, value: f"${{{value.name}}}" if isinstance(value, Variable) else self._paid(value)
        )

    def call(__self, __context: Context, __obj: Any, *arguments: Any, **keywords: Any) -> Any:
        name = getattr(__obj, "__name__", "")
        owner = getattr(getattr(__obj, "__wrapped__", __obj), "__self__", None)
        __self._check(name if isinstance(name, str) else "", [owner, *arguments, *keywords.values()])
        return super().call(__context, __obj, *arguments, **keywords)

    def call_binop(self, context: Context, operator: str, left: Any, right: Any) -> Any:
        if operator == "%":
            self._check("format", [left, right])
        elif isinstance(left, int) and isinstance(right, int):
            self._afford(100 * left.bit_length() * (abs(right) if operator == "**" else 1))
        elif isinstance(left, int) or isinstance(right, int):
            times, value = (left, right) if isinstance(left, int) else (right, left)
            self._afford(times * len(value) if isinstance(value, Sized) else 0)
        return super().call_binop(context, operator, left, right)

    def _guarded(self, name: str, function: Callable[..., Any]) -> Callable[..., Any]:
        @wraps(function)
        def guarded(*arguments: Any, **keywords: Any) -> Any:
            self._check(name, [*arguments, *keywords.values()])
            return function(*arguments, **keywords)

        return guarded

    def _check(self, name: str, values: list[Any]) -> None:
        """Before a call that can make much of little."""
        sizes = [
            1,
            1,
            *sorted(len(each) for each in values if isinstance(each, str | list | tuple | dict | range)),
        ]
        if name in _PADDING:
            self._afford(max([0, *(abs(each) for each in values if isinstance(each, int))]))
        elif name in _MULTIPLYING:
            self._afford(sizes[-1] * sizes[-2] // _STEP)
        elif name == "format" and any(
            re.search(r"[%:][^\s\d%{}]{0,3}\d{7}", each) for each in values if isinstance(each, str)
        ):
            raise OverBudget

    def _afford(self, cost: int) -> None:
        if cost > self.left:
            raise OverBudget

    def _paid(self, value: Any) -> Any:
        pending = [value]
        while pending:
            each = pending.pop()
            self.left -= _STEP + (
                len(each) if isinstance(each, str) else _STEP * len(each) if isinstance(each, range) else 0
            )
            self._afford(0)
            if isinstance(each, list | tuple | dict):
                self._afford(_STEP * len(each))
                pending += each.items() if isinstance(each, dict) else each
        return value


class _Metering(NodeTransformer):
    """Has each value that is computed, looped over or written out paid for."""

    def __init__(self, file: str | None) -> None:
        self._file, self._captures = file, 0

    def visit(self, node: nodes.Node, *arguments: Any, **keywords: Any) -> nodes.Node:
        if isinstance(node, nodes.Include | nodes.Import | nodes.FromImport | nodes.Extends):
            message = "a template takes in no other; the macros in macros/ need no import"
            raise TemplateAssertionError(message, node.lineno, filename=self._file)
        call = node.call if isinstance(node, nodes.CallBlock) else None
        self._captures += isinstance(node, _CAPTURING)
        self.generic_visit(node)
        self._captures -= isinstance(node, _CAPTURING)
        if isinstance(node, nodes.CallBlock) and call:
            node.call = call
        elif isinstance(node, nodes.For):
            node.iter = _through("_paid", node.iter)
            node.body.insert(
                0, nodes.ExprStmt(_through("_paid", nodes.Const(0, lineno=node.lineno)), lineno=node.lineno)
            )
        elif isinstance(node, nodes.Output):
            node.nodes = [_through("_paid" if self._captures else "_written", each) for each in node.nodes]
        elif isinstance(node, _COMPUTING) and getattr(node, "ctx", "load") == "load":
            return _through("_paid", node)
        return node


def _through(name: str, node: nodes.Node) -> nodes.Filter:
    return nodes.Filter(node, name, [], [], None, None, lineno=node.lineno)


class _MeteredCode(CodeGenerator):
    def visit_Template(self, node: nodes.Template, frame: Frame | None = None) -> None:
        _Metering(self.filename).visit(node).set_environment(self.environment)
        super().visit_Template(node, frame)
