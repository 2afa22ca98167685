"""JSON as objects whose numbers are the bytes that were written. pyarrow would round them, and take text for times."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from typing import Any

from pipetree.sources.text.buffer import Block, Buffer, Options, Unreadable, lines_in, mode_of

MAX_VALUE = 2**27
_GAP = re.compile(r"\s*+([,\[\]]?)\s*+")
# From where we are and the mark that comes next, to where that leads. A value may stand only at the first three.
_TOP, _FIRST, _NEXT, _AFTER = "top", "first", "next", "after"
_STEPS = {(_TOP, "["): _FIRST, (_FIRST, "]"): _TOP, (_AFTER, "]"): _TOP, (_AFTER, ","): _NEXT}


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(found := dict(pairs)) < len(pairs):
        raise Unreadable(
            f"an object has the key {Counter(key for key, _ in pairs).most_common(1)[0][0]!r} twice"
        )
    return found


def json_blocks(buffer: Buffer, options: Options, notes: Counter[str]) -> Iterator[Block]:
    numbers: dict[str, Any] = dict.fromkeys(("parse_int", "parse_float", "parse_constant"), str.encode)
    decode = json.JSONDecoder(object_pairs_hook=_object, **numbers).raw_decode
    place, path, count, first = _TOP, options.get("records"), 0, None
    is_strict = mode_of(options) == "FAILFAST"
    while True:
        text, at, rows, starts = buffer.text, 0, list[Any](), list[int]()
        while (gap := _GAP.match(text, at)) and (gap[1] or gap.end() < len(text)):
            start = gap.start(1)
            if (place, gap[1]) in _STEPS:
                place, at = _STEPS[place, gap[1]], gap.end()
                continue
            try:
                if place == _AFTER:
                    raise json.JSONDecodeError("Expecting ',' delimiter", text, start)
                value, end = decode(text, start)
                found = _under(value, path) if path else [value]
                if type(value) is not dict:
                    raise Unreadable("a value is not an object")
            except (ValueError, RecursionError) as error:
                reached = getattr(error, "pos", start)
                is_fatal = is_strict or "`records`" in str(error)
                may_go_on = isinstance(error, json.JSONDecodeError) or not is_fatal
                if may_go_on and not buffer.is_whole and text.find("\n", reached) < 0:
                    break
                if is_fatal:
                    cause = "it is nested too deeply" if isinstance(error, RecursionError) else error.args[0]
                    message = f"malformed JSON: {getattr(error, 'msg', cause)}. Write one object per line, or one array"
                    raise Unreadable(message, buffer.line + lines_in(text, reached)) from None
                notes["{} malformed line(s) dropped"] += 1
                found, end, place = [], text.find("\n", start) + 1 or len(text), _TOP
            rows += found
            starts += [start] * len(found)
            at, place = end, _TOP if place == _TOP else _AFTER
            # Most files go on with an object on each line, which needs none of the above.
            with suppress(ValueError, RecursionError):
                while place == _TOP and not path and text.startswith(("\n{", "\r\n{"), at):
                    value, at = decode(text, start := text.index("{", at))
                    rows.append(value)
                    starts.append(start)
        count, first = count + len(rows), first or (rows[:1] if place == _TOP else None)
        if rows:
            yield Block(rows, partial(_line_of, text, buffer.line, starts))
        buffer.drop(at if text[at:].strip() else len(text))
        if buffer.is_whole:
            break
        if len(buffer.text) >= MAX_VALUE:
            raise Unreadable(
                "a value is malformed, or over the limit of 128 MB; write one object per line", buffer.line
            )
        buffer.fill()
    if place != _TOP:
        raise Unreadable("malformed JSON: the array is never closed", buffer.line)
    if count == 1 and first and not path and len(paths := list(_arrays_in(first[0]))) == 1:
        notes[
            f"a lone object is one row. For a row from each item, set `options: {{records: {paths[0]}}}`"
        ] = 1


def _under(value: Any, path: str) -> list[Any]:
    for key in path.split("."):
        if not isinstance(value, dict) or key not in value:
            raise Unreadable(f"there is no key {key!r}, which `records` names")
        value = value[key]
    found = value if isinstance(value, list) else [value]
    if not all(isinstance(each, dict) for each in found):
        raise Unreadable("what `records` names is not an array of objects")
    return found


def _arrays_in(value: dict[str, Any]) -> Iterator[str]:
    for key, each in value.items():
        if isinstance(each, dict):
            yield from (f"{key}.{path}" for path in _arrays_in(each))
        elif isinstance(each, list) and each and isinstance(each[0], dict):
            yield key


def _line_of(text: str, line: int, starts: list[int], index: int) -> int:
    return line + lines_in(text, starts[index])
