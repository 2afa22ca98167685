"""YAML as plain data that remembers its lines.

Scalars stay text, so that `no`, `on` and `007` are names where a name is wanted; the models convert
those that should be numbers or booleans. The tree is built from parser events, without recursion,
so that the limits apply before any work that a large or deep file would multiply.
"""

import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import yaml

from pipetree.errors import Code, PipetreeError, Problem

MAX_BYTES = 10_000_000
MAX_DEPTH = 32
MAX_VALUES = 1_000_000
"""Keys and values, with every alias counted as a copy."""

KeyPath = tuple[str | int, ...]

_NULLS = frozenset({"", "~", "null", "Null", "NULL"})
_Parser = getattr(yaml, "CSafeLoader", yaml.SafeLoader)


class Unquoted(str):
    """A scalar written without quotes, which YAML itself might have read as a number or boolean."""


class Mapping(dict[str, Any]):
    def __init__(self) -> None:
        self.files: dict[str | int, Path] = {}
        """Of the keys that stand in another file than the mapping itself."""
        self.lines: dict[str | int, int] = {}
        self.anchored = False


class Sequence(list[Any]):
    def __init__(self) -> None:
        self.lines: dict[str | int, int] = {}
        self.anchored = False


@dataclass
class Document:
    """A parsed file, and what has been found wrong with it so far."""

    path: Path
    root: Any = None
    problems: list[Problem] = field(default_factory=list)
    warnings: list[Problem] = field(default_factory=list)
    size: int = 0
    values: int = 0
    """These two count the files that were read before it too."""

    def file(self, keys: KeyPath) -> Path:
        node, file = self.root, self.path
        for key in keys:
            if not isinstance(node, Mapping) or key not in node:
                break
            node, file = node[str(key)], node.files.get(key, file)
        return file

    def from_the_top(self, keys: KeyPath, path: str) -> str:
        """A path that is written at these keys, as the main file would write it."""
        folder = os.path.relpath(self.file(keys).parent, self.path.parent)
        return path if folder == "." or path.startswith("~") else os.path.normpath(os.path.join(folder, path))

    def line(self, keys: KeyPath) -> int:
        """The line of the deepest of `keys` that is in the file."""
        node, line = self.root, 1
        for key in keys:
            if key not in getattr(node, "lines", ()):
                break
            node, line = node[key], node.lines[key]
        return line

    def place(self, keys: KeyPath) -> str:
        dotted = "".join(f"[{key}]" if isinstance(key, int) else f".{key}" for key in keys).removeprefix(".")
        return f"{self.file(keys)}:{self.line(keys)}" + (f": {dotted}" if dotted else "")

    def error(self, code: Code, keys: KeyPath, message: str) -> None:
        self.problems.append(Problem(code, message, self.place(keys)))

    def warn(self, code: Code, keys: KeyPath, message: str) -> None:
        self.warnings.append(Problem(code, message, self.place(keys)))


def read_limited(path: Path, limit: int) -> bytes:
    """A file's bytes; raises `OSError` as `open` does, and `PipetreeError` past `limit`."""
    with path.open("rb") as file:
        content = file.read(limit + 1)
    if len(content) > limit:
        raise PipetreeError(Code.OVER_LIMIT, f"the file is over the limit of {limit:,} bytes", str(path))
    return content


def read_document(path: Path, after: Document | None = None) -> Document:
    """The limits hold for the sum with `after`."""
    try:
        content = read_limited(path, MAX_BYTES)
    except OSError as error:
        raise PipetreeError(Code.FILE_UNREADABLE, f"cannot read it: {error.strerror}", str(path)) from None
    document = Document(
        path, size=len(content) + (after.size if after else 0), values=after.values if after else 0
    )
    if document.size > MAX_BYTES:
        raise PipetreeError(
            Code.OVER_LIMIT, f"with it the files are over the limit of {MAX_BYTES:,} bytes", str(path)
        )
    builder = _Builder(document)
    try:
        for event in yaml.parse(content, Loader=_Parser):
            builder.take(event)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        message = f"not valid YAML: {error.problem}"
        if error.context and error.context_mark:
            message += f" ({error.context} at line {error.context_mark.line + 1})"
        if b"\t" in b"".join(content.splitlines()[line - 1 : line]):
            message += ". The line holds a tab; YAML is indented with spaces"
        raise PipetreeError(Code.YAML_SYNTAX, message, f"{path}:{line}") from None
    except yaml.reader.ReaderError as error:
        line = content.count(b"\n", 0, error.position) + 1
        message = f"not UTF-8 text ({error.reason}). Save the file with the encoding UTF-8"
        raise PipetreeError(Code.FILE_UNREADABLE, message, f"{path}:{line}") from None
    return document


@dataclass
class _Open:
    """A mapping or list whose end has not been read yet."""

    node: Mapping | Sequence
    line: int
    anchor: str | None
    values_before: int
    height: int = 1
    key: str | None = None
    key_line: int = 0
    merged: list[Mapping] = field(default_factory=list)


class _Builder:
    def __init__(self, document: Document) -> None:
        self._document = document
        self._open: list[_Open] = []
        self._anchors: dict[str | None, tuple[Any, int, int]] = {}

    def take(self, event: Any) -> None:
        line = event.start_mark.line + 1
        if isinstance(event, yaml.ScalarEvent):
            self._scalar(event, line)
        elif isinstance(event, yaml.CollectionStartEvent):
            self._check_tag(event.tag, line)
            node = Mapping() if isinstance(event, yaml.MappingStartEvent) else Sequence()
            node.anchored = event.anchor is not None
            self._open.append(_Open(node, line, event.anchor, self._document.values))
            self._count(1, 0, line)
        elif isinstance(event, yaml.CollectionEndEvent):
            self._close(self._open.pop())
        elif isinstance(event, yaml.AliasEvent):
            if event.anchor not in self._anchors:
                raise self._refusal(
                    Code.YAML_SYNTAX, f"no anchor &{event.anchor} ends before this alias", line
                )
            value, size, height = self._anchors[event.anchor]
            self._count(size, height, line)
            self._add(value, height, line)

    def _scalar(self, event: Any, line: int) -> None:
        self._check_tag(event.tag, line)
        value = Unquoted(event.value) if event.implicit[0] else event.value
        # Long text counts for more, or a few aliases of it would escape the limit.
        size = 1 + len(value) // 100
        if event.anchor:
            self._anchors[event.anchor] = (value, size, 0)
        self._count(size, 0, line)
        self._add(value, 0, line)

    def _close(self, done: _Open) -> None:
        if isinstance(done.node, Mapping):
            for inherited in done.merged:
                for key, value in inherited.items():
                    done.node.setdefault(key, value)
                    done.node.lines.setdefault(key, inherited.lines[key])
        if done.anchor:
            self._anchors[done.anchor] = (done.node, self._document.values - done.values_before, done.height)
        self._add(done.node, done.height, done.line)

    def _add(self, value: Any, height: int, line: int) -> None:
        parent = self._open[-1] if self._open else None
        if parent and isinstance(parent.node, Mapping) and parent.key is None:
            if not isinstance(value, str):
                raise self._refusal(Code.YAML_SYNTAX, "a key must be text, not a list or mapping", line)
            parent.key, parent.key_line = str(value), line
            return
        if isinstance(value, Unquoted) and value in _NULLS:
            value = None
        if parent is None:
            if value is not None and self._document.root is not None:
                raise self._refusal(Code.YAML_SYNTAX, "a second YAML document begins; remove its `---`", line)
            if value is not None:
                self._document.root = value
            return
        parent.height = max(parent.height, height + 1)
        if isinstance(parent.node, Sequence):
            parent.node.lines[len(parent.node)] = line
            parent.node.append(value)
        else:
            self._set(parent, parent.node, str(parent.key), value)
            parent.key = None

    def _set(self, parent: _Open, node: Mapping, key: str, value: Any) -> None:
        if key == "<<":
            inherited = value if isinstance(value, Sequence) else [value]
            if not all(isinstance(each, Mapping) for each in inherited):
                raise self._refusal(Code.YAML_SYNTAX, "`<<` takes mappings", parent.key_line)
            parent.merged += inherited
        elif key in node:
            keys = ".".join(outer.key for outer in self._open if outer.key is not None)
            message = f"{key!r} is repeated: it is on line {node.lines[key]} and on line {parent.key_line}"
            place = f"{self._document.path}:{parent.key_line}: {keys}"
            self._document.problems.append(Problem(Code.REPEATED_KEY, message, place))
        else:
            node[key], node.lines[key] = value, parent.key_line

    def _count(self, size: int, height: int, line: int) -> None:
        self._document.values += size
        if self._document.values > MAX_VALUES:
            message = f"over the limit of {MAX_VALUES:,} keys and values, with aliases expanded"
            raise self._refusal(Code.OVER_LIMIT, message, line)
        if len(self._open) + height > MAX_DEPTH:
            raise self._refusal(Code.OVER_LIMIT, f"nested deeper than the limit of {MAX_DEPTH} levels", line)

    def _check_tag(self, tag: str | None, line: int) -> None:
        standard = ("str", "int", "float", "bool", "map", "seq")
        if tag and tag.removeprefix("tag:yaml.org,2002:") not in standard:
            raise self._refusal(
                Code.YAML_SYNTAX, f"the YAML tag {tag} is not supported; quote the value", line
            )

    def _refusal(self, code: Code, message: str, line: int) -> PipetreeError:
        return PipetreeError(code, message, f"{self._document.path}:{line}")
