"""Adds the files that `include` names to the main one, as if all were one document."""

import glob
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pipetree.config.document import Document, KeyPath, Mapping, read_document
from pipetree.config.validation import describe
from pipetree.errors import Code, PipetreeError

INCLUDE, UNIT_TESTS = "include", "unit_tests"
MAX_FILES = 20_000

_BY_NAME = ("systems", "vars", UNIT_TESTS)
_OF_THE_MAIN_FILE = ("engine", "defaults", INCLUDE)


def is_layer(key: str, value: Any) -> bool:
    if key in ("defaults", "systems", "notifications") or not isinstance(value, dict):
        return False
    return isinstance(value.get("tables"), dict) if key in ("vars", "engine") else "tables" in value


def read_project_files(path: Path) -> Document:
    document = read_document(path)
    patterns = document.root.get(INCLUDE) if isinstance(document.root, dict) else None
    if patterns is not None and not isinstance(patterns, dict):
        del document.root[INCLUDE]
        for file in _files(document, patterns):
            other = read_document(file, document)
            document.size, document.values = other.size, other.values
            document.problems += other.problems
            _add(document, other)
    return document


def _files(document: Document, patterns: Any) -> Iterator[Path]:
    folder, seen = document.path.parent, {os.path.realpath(document.path)}
    for index, pattern in enumerate(patterns if isinstance(patterns, list) else [patterns]):
        line = patterns.lines[index] if hasattr(patterns, "lines") else document.root.lines[INCLUDE]
        place = f"{document.path}:{line}: {INCLUDE}"
        if not isinstance(pattern, str) or "\0" in pattern:
            raise PipetreeError(
                Code.INVALID_VALUE, f"expected a path or a pattern, found {describe(pattern)}", place
            )
        matches = (folder / name for name in sorted(glob.iglob(pattern, root_dir=folder, recursive=True)))
        if not (files := list(filter(Path.is_file, matches))):
            raise PipetreeError(
                Code.FILE_UNREADABLE, f"no file in {folder.absolute()} matches {pattern!r}", place
            )
        for file in files:
            if (real := os.path.realpath(file)) not in seen:
                seen.add(real)
                if len(seen) > MAX_FILES:
                    raise PipetreeError(Code.OVER_LIMIT, f"over the limit of {MAX_FILES:,} files", place)
                yield file


def _add(document: Document, other: Document) -> None:
    def problem(code: Code, keys: KeyPath, message: str) -> None:
        other.error(code, keys, message)
        document.problems.append(other.problems.pop())

    def put(into: Mapping, given: Mapping, keys: KeyPath, depth: int) -> None:
        """`depth` levels below the last key, the two files may each add to one mapping."""
        key = str(keys[-1])
        if into.get(key) is None:
            into[key], into.lines[key], into.files[key] = given[key], given.lines[key], other.path
        elif depth and isinstance(into[key], Mapping) and isinstance(given[key], Mapping | None):
            # An alias may stand for the same mapping elsewhere.
            into[key] = _copy_of(into[key])
            for inner in given[key] or ():
                put(into[key], given[key], (*keys, inner), depth - 1)
        else:
            first = f"{document.file(keys)}:{document.line(keys)}"
            problem(Code.REPEATED_KEY, keys, f"{key!r} is declared twice: here, and at {first}")

    if other.root is None:
        return
    if not isinstance(other.root, Mapping):
        return problem(
            Code.INVALID_VALUE, (), f"expected a mapping of layers or systems, found {describe(other.root)}"
        )
    for key, value in other.root.items():
        if is_layer(key, value):
            put(document.root, other.root, (key,), 2)
        elif key in _OF_THE_MAIN_FILE:
            problem(Code.UNKNOWN_KEY, (key,), f"`{key}` belongs in {document.path.name}")
        elif key in _BY_NAME:
            put(document.root, other.root, (key,), 1)
        elif not (key.startswith("x-") or (key in document.root and not isinstance(value, dict))):
            put(document.root, other.root, (key,), 2)


def _copy_of(mapping: Mapping) -> Mapping:
    if mapping.files:
        return mapping
    copy = Mapping()
    copy.update(mapping)
    copy.lines, copy.anchored = dict(mapping.lines), mapping.anchored
    return copy
