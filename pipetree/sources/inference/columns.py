"""Sets a block's values against what is known of their column, and rules out the types that they do not fit."""

import json
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Mapping
from itertools import accumulate, chain, repeat
from types import NoneType
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from pipetree.delta.names import folded
from pipetree.sources.inference.values import HINTS, PLAIN, TIMES, Column, Values, matching
from pipetree.sources.text.buffer import MAX_COLUMNS

MAX_DEPTH = 20
NESTED = {"struct": dict, "map": dict, "array": list}

Path = tuple[str, ...]
Typed = tuple[pa.Array, list[int]]
"""With text for each leaf; and the indexes of the values that do not fit."""


class Typist:
    """Values are a pyarrow array of text, or a list of JSON's values."""

    def __init__(self, values: Values, kinds: list[str], choices: set[tuple[Path, str]]) -> None:
        self._values, self._kinds, self._choices = values, kinds, choices

    def fields(
        self, given: Mapping[str, Any], size: int, column: Column, path: Path = ()
    ) -> tuple[dict[str, pa.Array], dict[int, str]]:
        """All that are present so far, and for each value that does not fit the name of its field."""
        names, arrays, unfit = {folded(name): name for name in given}, {}, dict[int, str]()
        for key, name in names.items():
            if key not in column.parts or not column.parts[key].is_present:
                # In the file's order and spelling.
                column.parts[key] = part = column.parts.pop(key, None) or Column(name, [*self._kinds])
                part.name, part.is_present = name, True
        for key, part in column.parts.items():
            if part.is_present:
                values = given[names[key]] if key in names else [None] * size
                arrays[part.name], indexes = self._typed(values, part, (*path, key))
                unfit |= dict.fromkeys(indexes, names.get(key, key))
        return arrays, unfit

    def _typed(self, values: Any, column: Column, path: Path) -> Typed:
        if isinstance(values, list):
            types = set(map(type, values)) - {NoneType}
        else:
            types = {str} if values.null_count < len(values) else set()
        if types and len(path) > MAX_DEPTH + 1:
            raise RecursionError
        texts = None
        while True:
            kind, typed = column.kinds[0], None
            if kind in NESTED:
                typed = self._nested(values, types, kind, column, path)
            elif kind == "string" or column.is_declared or not types & {dict, list}:
                texts = _texts(values, types) if texts is None else texts
                typed = self._leaves(texts, types, kind, column)
            if typed and (column.is_declared or not typed[1]):
                column.has_values |= bool(types)
                self._choices.update([(path, kind)] if types else ())
                return typed
            column.kinds.pop(0)
            column.parts = {} if kind in NESTED else column.parts

    def _leaves(self, texts: pa.Array, types: set[type], kind: str, column: Column) -> Typed | None:
        if kind == "string" or not types:
            return texts, []
        if kind in HINTS:
            return (texts, []) if _takes_hint(texts, kind, column) else None
        if not column.is_declared:
            is_quoted = (
                not self._values.is_csv and str in types and kind != column.given and kind not in TIMES
            )
            # Most types are ruled out by the first few values.
            if is_quoted or self._values.normal(texts[:16].drop_null(), kind, column).null_count:
                return None
        normal = self._values.normal(texts, kind, column)
        if normal.null_count == texts.null_count:
            return normal, []
        return normal, pc.indices_nonzero(pc.xor(normal.is_null(), texts.is_null())).to_pylist()

    def _nested(self, values: Any, types: set[type], kind: str, column: Column, path: Path) -> Typed | None:
        if types - {NESTED[kind]} and not column.is_declared:
            return None
        values = values if isinstance(values, list) else values.to_pylist()
        held = [each if type(each) is NESTED[kind] else None for each in values]
        if kind == "struct" and column.is_declared:
            held = [
                each if len(column.parts.keys() & map(folded, each or ())) == len(each or ()) else None
                for each in held
            ]
        unfit = [index for index, each in enumerate(held) if each is None and values[index] is not None]
        if kind != "struct":
            return self._collections(held, unfit, kind, column, path)
        given = fields_of([each or {} for each in held])
        if given is None or len(column.parts) > MAX_COLUMNS:
            return None
        arrays, inner = self.fields(given, len(held), column, path)
        if not arrays:
            return _texts(held, types), unfit
        mask = pa.array([each is None for each in held], pa.bool_())
        return pa.StructArray.from_arrays(list(arrays.values()), list(arrays), mask=mask), [*unfit, *inner]

    def _collections(self, held: list[Any], unfit: list[int], kind: str, column: Column, path: Path) -> Typed:
        ends, filled = list(accumulate(len(each or ()) for each in held)), list(filter(None, held))
        starts = [None if each is None else end - len(each) for each, end in zip(held, ends, strict=True)]
        arrays = []
        parts = (
            {"item": filled}
            if kind == "array"
            else {"key": filled, "value": [each.values() for each in filled]}
        )
        for key, lists in parts.items():
            part = column.parts.setdefault(key, Column(key, [*self._kinds]))
            array, indexes = self._typed(list(chain.from_iterable(lists)), part, (*path, key))
            arrays.append(array.fill_null("") if key == "key" else array)
            unfit += [bisect_right(ends, index) for index in indexes]
        offsets = pa.array([*starts, ends[-1] if ends else 0], pa.int32())
        array = (pa.ListArray if kind == "array" else pa.MapArray).from_arrays(offsets, *arrays)
        return array, unfit


def fields_of(objects: list[dict[str, Any]]) -> dict[str, Any] | None:
    """None if they are no records: their keys are too many, or one has two that are the same name."""
    spellings = defaultdict(list)
    for key in dict.fromkeys(chain.from_iterable(objects)):
        spellings[folded(key)].append(key)
    if len(spellings) > MAX_COLUMNS:
        return None
    if any(keys[1:] for keys in spellings.values()):
        respelled = [{spellings[folded(key)][0]: value for key, value in each.items()} for each in objects]
        if list(map(len, respelled)) != list(map(len, objects)):
            return None
        objects = respelled
    return {key: list(map(dict.get, objects, repeat(key))) for key, *_ in spellings.values()}


def as_written(value: Any, is_inside: bool = False) -> str:
    if isinstance(value, dict):
        return (
            "{"
            + ",".join(f"{as_written(key, True)}:{as_written(each, True)}" for key, each in value.items())
            + "}"
        )
    if isinstance(value, list):
        return "[" + ",".join(as_written(each, True) for each in value) + "]"
    if isinstance(value, bytes):
        return value.decode()
    return value if isinstance(value, str) and not is_inside else json.dumps(value, ensure_ascii=False)


def _takes_hint(texts: pa.Array, option: str, column: Column) -> bool:
    trimmed = pc.utf8_trim_whitespace(texts.drop_null())
    odd = trimmed.filter(pc.invert(matching(trimmed, PLAIN)))
    is_one_word = option == "nullValue" and len(odd.unique()) == 1 and 2 * len(odd) < len(trimmed)
    if not (is_one_word or pc.all(matching(odd, HINTS[option]), min_count=0).as_py()):
        return False
    if len(odd):
        column.examples.setdefault(option, odd[0].as_py())
    return True


def _texts(values: Any, types: set[type]) -> pa.Array:
    if not isinstance(values, list):
        return values
    if types == {bool}:
        return pa.array(values, pa.bool_()).cast(pa.string())
    if not types <= {str, bytes}:
        values = [None if each is None else as_written(each) for each in values]
    return pa.array(values, pa.string())
