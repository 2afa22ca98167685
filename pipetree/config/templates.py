"""Renders `.sql.j2` files, with `ref`, `source`, `var` and the project's macros."""

import re
import traceback
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

from jinja2 import TemplateSyntaxError, UndefinedError, nodes

from pipetree.config.logic import MAX_BYTES, Logic, read_logic
from pipetree.config.names import Names
from pipetree.config.sandbox import BUDGET, OverBudget, Sandbox, Variable
from pipetree.config.tables import Table
from pipetree.config.variables import Variables
from pipetree.errors import Code, PipetreeError, did_you_mean

_NO_DEFAULT = object()
_OF_DBT = {
    "config": " A table's settings stand in the YAML file.",
    "is_incremental": " Write the whole query, and give the table `incremental`.",
    "this": " Write the table's name, or `ref` it.",
}


class Templates:
    def __init__(
        self, folder: Path, tables: Mapping[str, Table], broken: Collection[str], variables: Variables
    ) -> None:
        self._folder, self._variables, self._names = folder, variables, Names([*tables, *broken])
        self._loaders: dict[str, list[str]] = {}
        for fqn, source in ((fqn, table.source) for fqn, table in tables.items() if table.source):
            self._loaders.setdefault(f"{source.system}.{source.object}", []).append(fqn)
        self._texts: dict[str, str] = {}
        self._later: Collection[str] = ()

    def rendered(self, logic: Logic, later: Collection[str]) -> Logic:
        """The variables in `later` get their values only in a run."""
        sandbox, self._texts[str(logic.path)], self._later = self._sandbox, logic.text, later
        sandbox.left = BUDGET
        with self._placing(logic.path):
            text = sandbox.get_template(str(logic.path)).render()
            if len(text) > MAX_BYTES:
                raise OverBudget
        if not text.strip():
            raise PipetreeError(Code.TEMPLATE, "the template gives no SQL", str(logic.path))
        return replace(logic, text=text)

    @cached_property
    def _sandbox(self) -> Sandbox:
        sandbox, places = (
            Sandbox(self._texts.__getitem__),
            dict.fromkeys(("ref", "source", "var"), "pipetree itself"),
        )
        sandbox.globals.update(ref=self._ref, source=self._source, var=self._var)
        files = (
            file
            for file in (self._folder / "macros").rglob("[!.]*")
            if file.suffix.lower() in (".sql", ".j2", ".jinja")
        )
        for file in sorted(files):
            self._texts[str(file)] = read_logic(file, holds_macros=True).text
            with self._placing(file):
                macros = [
                    each
                    for each in sandbox.parse(self._texts[str(file)], filename=str(file)).body
                    if isinstance(each, nodes.Macro)
                ]
            for macro in macros:
                place = f"{file}:{macro.lineno}"
                if places.setdefault(macro.name, place) is not place:
                    raise PipetreeError(
                        Code.TEMPLATE,
                        f"{macro.name!r} is defined twice: here, and in {places[macro.name]}",
                        place,
                    )
                sandbox.globals[macro.name] = _macro(sandbox, str(file), macro.name)
        return sandbox

    def _ref(self, name: str) -> str:
        if len(found := self._names.matching(str(name))) == 1:
            return found[0]
        if found:
            raise PipetreeError(
                Code.AMBIGUOUS_DEPENDENCY, f"{name!r} could be {' or '.join(found)}; name one"
            )
        raise PipetreeError(
            Code.UNKNOWN_DEPENDENCY, f"no table is named {name!r}.{self._names.hint(str(name))}"
        )

    def _source(self, system: str, object: str) -> str:
        if len(found := self._loaders.get(name := f"{system}.{object}", [])) == 1:
            return found[0]
        if found:
            raise PipetreeError(Code.AMBIGUOUS_DEPENDENCY, f"{' and '.join(found)} load {name!r}; `ref` one")
        hint = did_you_mean(name, self._loaders, or_list=True)
        raise PipetreeError(Code.UNKNOWN_DEPENDENCY, f"no table loads {name!r}.{hint}")

    def _var(self, name: str, default: object = _NO_DEFAULT) -> object:
        """A variable is text, but `{% if %}` and `range` need `false` and `3` to be what they look like."""
        values = self._variables.values
        if name in self._later:
            return f"${{{name}}}"
        if name not in values:
            if default is not _NO_DEFAULT:
                return default
            hint = did_you_mean(str(name), values) or f" Set it under `vars`, or pass --var {name}=VALUE"
            raise PipetreeError(Code.UNKNOWN_VARIABLE, f"no variable is named {name!r}.{hint}")
        self._variables.used.add(name)
        if re.fullmatch(r"0|-?[1-9][0-9]{0,17}", values[name]):
            return int(values[name])
        value = (_False if values[name].lower() == "false" else Variable)(values[name])
        value.name = name
        return value

    @contextmanager
    def _placing(self, file: Path) -> Iterator[None]:
        """Any error becomes a refusal, with the template's line and that of the macro that it called."""
        try:
            yield
        except TemplateSyntaxError as error:
            raise PipetreeError(
                Code.TEMPLATE, str(error.message), f"{error.filename or file}:{error.lineno}"
            ) from None
        except Exception as error:
            frames = traceback.walk_tb(error.__traceback__)
            places = [
                f"{name}:{line}"
                for frame, line in frames
                if (name := frame.f_code.co_filename) in self._texts
            ]
            first, last = (places[0], places[-1]) if places else (str(file), str(file))
            code, message = self._cause(error)
            raise PipetreeError(code, message if first == last else f"in {last}: {message}", first) from None

    def _cause(self, error: Exception) -> tuple[Code, str]:
        if isinstance(error, PipetreeError):
            return error.code, error.problems[0].message
        if isinstance(error, OverBudget | RecursionError | OverflowError | MemoryError):
            return Code.OVER_LIMIT, "the template loops, calls itself or grows past its limits"
        if isinstance(error, UndefinedError) and (name := re.fullmatch(r"'(\w+)' is undefined", str(error))):
            return (
                Code.TEMPLATE,
                f"{error}.{_OF_DBT.get(name[1]) or did_you_mean(name[1], self._sandbox.globals)}",
            )
        return Code.TEMPLATE, re.sub(r"Templates\._", "", str(error))


class _False(Variable):
    def __bool__(self) -> bool:
        return False


def _macro(sandbox: Sandbox, file: str, name: str) -> Callable[..., Any]:
    """Looked up when it is called, so that macros can call those of later files."""
    return lambda *arguments, **keywords: getattr(sandbox.get_template(file).module, name)(
        *arguments, **keywords
    )
