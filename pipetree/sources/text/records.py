"""A file's bytes as records: mappings from names to text, or in JSON to nested values."""

import bz2
import csv
import gzip
import io
import json
import re
import zlib
from collections.abc import Iterator, Mapping
from itertools import chain, islice
from typing import Any

from pipetree.sources.text import margins

MAX_FIELD = 16_000_000
_SEPARATORS = ",;\t|"
_SAMPLE = 20_000
_TITLE = "If lines stand above the header, set `options: {skip_rows: N}`"

Options = Mapping[str, str]
"""With keys in lower case."""
Records = Iterator[tuple[int, dict[str, Any] | list[str]]]
"""Each with its line. A list names columns."""


class Unreadable(ValueError):
    def __init__(self, message: str, line: int | None = None) -> None:
        super().__init__(message, line)


class Bare(str):
    """A number or boolean of JSON, as it was written."""


def is_on(options: Options, key: str, default: bool = False) -> bool:
    return options.get(key, str(default)).lower() == "true"


def records(file_format: str, name: str, content: bytes, options: Options) -> Records:
    encoding = options.get("encoding", "UTF-8")
    remedy = "Set `options: {encoding: …}`: cp1252 for Excel's CSV, utf-16 for its Unicode text"
    try:
        content = gzip.decompress(content) if name.endswith(".gz") else content
        content = bz2.decompress(content) if name.endswith(".bz2") else content
        text = content.decode(encoding).removeprefix("\ufeff")
    except UnicodeDecodeError as error:
        raise Unreadable(
            f"the bytes are not {encoding}. {remedy}", content.count(b"\n", 0, error.start) + 1
        ) from None
    except (OSError, EOFError, ValueError, zlib.error) as error:
        raise Unreadable(f"it cannot be unpacked: {error}") from None
    if "\0" in text[:100]:
        raise Unreadable(f"the bytes are not {encoding} text. {remedy}", 1)
    if file_format == "json":
        return _json(text, options)
    return _csv(text, options) if is_on(options, "only_data") else _without_margins(_csv(text, options))


def _without_margins(found: Iterator[tuple[int, Any]]) -> Records:
    remedy = "Remove it; or, if it is data, set `options: {only_data: true}`"
    yield next(found)
    top = list(islice(found, margins.SAMPLE_ROWS))
    if top and margins.is_units(top[0][1], [row for _, row in top[1:]]):
        raise Unreadable(f"this looks like a row of units. {remedy}", top[0][0])
    for line, row in chain(top, found):
        yield line, row
    if top[1:] and margins.is_totals(row):
        raise Unreadable(f"this looks like a row of totals. {remedy}", line)


def _csv(text: str, options: Options) -> Records:
    stream, skipped = io.StringIO(text, newline=""), int(options.get("skip_rows", 0))
    text = "".join(islice(stream, skipped, None)) if skipped else text
    separator = options.get("sep") or options.get("delimiter")
    if hint := re.match(r"sep=(.)(\r\n?|\n)", text):
        separator, text, skipped = separator or hint[1], text[hint.end() :], skipped + 1
    separator = (separator or _separator(text[:_SAMPLE], options)).replace(r"\t", "\t")
    top = re.sub(r'"[^"]*"', "q", text[:_SAMPLE]).lstrip().partition("\n")[0]
    if 0 < top.count(f"{separator} ") == top.count(separator):
        # Typed by hand, with a space after each separator.
        options = {"ignoreleadingwhitespace": "true", **options}
    rows, mode = _rows(text, separator, options, skipped), options.get("mode", "FAILFAST").upper()
    nulls, trim = ("", options.get("nullvalue")), is_on(options, "ignoretrailingwhitespace")
    first = next(rows, None)
    if first is None:
        raise Unreadable("it is empty, without even a header")
    has_header = is_on(options, "header", default=True)
    names = _header(*first, options) if has_header else [f"_c{index}" for index in range(len(first[1]))]
    yield first[0], [name for name in names if name]
    for line, row in rows if has_header else _rows(text, separator, options, skipped):
        if len(row) != len(names):
            if mode == "FAILFAST":
                found = f"this row has {len(row)} field(s), and line {first[0]} has {len(names)}"
                raise Unreadable(
                    f"{found}. Mend it, or set the separator with `options: {{sep: …}}`. {_TITLE}", line
                )
            if mode == "DROPMALFORMED":
                continue
        if has_header and row == first[1] and len(row) > 1:
            raise Unreadable("the header is repeated here; remove this line", line)
        if not names[-1] and any(value for name, value in zip(names, row, strict=False) if not name):
            raise Unreadable(f"a value stands in a column that line {first[0]} gives no name. {_TITLE}", line)
        values = map(str.rstrip, row) if trim else row
        yield (
            line,
            {name: value for name, value in zip(names, values, strict=False) if value not in nulls and name},
        )


def _rows(text: str, separator: str, options: Options, skipped: int) -> Iterator[tuple[int, list[str]]]:
    csv.field_size_limit(max(MAX_FIELD, csv.field_size_limit()))
    quote, escape, comment = options.get("quote", '"'), options.get("escape"), options.get("comment")
    line = 0

    def lines() -> Iterator[str]:
        for number, each in enumerate(io.StringIO(text, newline="")):
            # Only where a row begins: inside quotes it is text.
            yield "\n" if comment and number == line and each.startswith(comment) else each

    reader = csv.reader(
        lines(),
        delimiter=separator,
        quotechar=quote or None,
        quoting=csv.QUOTE_MINIMAL if quote else csv.QUOTE_NONE,
        escapechar=None if escape == quote else escape,
        skipinitialspace=is_on(options, "ignoreleadingwhitespace"),
        strict=True,
    )
    try:
        for row in reader:
            if any(map(str.strip, row)):
                yield skipped + line + 1, row
            line = reader.line_num
    except csv.Error as error:
        remedy = (
            "Close the quote, and double those inside a value; or set `options: {escape: …}` or `{quote: …}`"
        )
        raise Unreadable(f"the quoting is broken ({error}). {remedy}", skipped + line + 1) from None


def _separator(sample: str, options: Options) -> str:
    comment = options.get("comment") or "\0"
    # Quoted text may hold any separator.
    unquoted = re.sub(r'"[^"]*"', "q", sample).splitlines()
    lines = [line for line in unquoted if line.strip(f"{_SEPARATORS} ") and not line.startswith(comment)][:20]
    in_header = [each for each in _SEPARATORS if lines and each in lines[0]]
    if len(in_header) == 1:
        return in_header[0]
    if not in_header:
        if len(lines) > 2 and any(all(each in line for line in lines[-2:]) for each in _SEPARATORS):
            message = (
                f"the first line has no separator, but later ones do. {_TITLE}; for one column, set `sep`"
            )
            raise Unreadable(message, 1)
        return ","
    even = [each for each in in_header if len({line.count(each) for line in lines}) == 1]
    try:
        if len(even) < 2:
            return csv.Sniffer().sniff("\n".join(lines), "".join(even or in_header)).delimiter
    except csv.Error:
        pass
    raise Unreadable(
        f"the separator could be {' or '.join(map(repr, in_header))}; set `options: {{sep: …}}`", 1
    )


def _header(line: int, row: list[str], options: Options) -> list[str]:
    names = [name.strip() for name in row]
    if names[1:] and not names[0] and all(names[1:]):
        # An index, as pandas and R write it.
        names[0] = "_c0"
    named = [name.lower() for name in names if name]
    if not all(names[: len(named)]):
        raise Unreadable(f"column {names.index('') + 1} of the header has no name. {_TITLE}", line)
    if len(set(named)) < len(named):
        twice = next(name for name in named if named.count(name) > 1)
        raise Unreadable(f"the header names {twice!r} twice. Rename one. {_TITLE}", line)
    if "header" not in options and re.fullmatch(r"[-\d.]+", names[0]):
        raise Unreadable("this looks like data, not a header; set `options: {header: false}`, or true", line)
    return names


def _json(text: str, options: Options) -> Records:
    decoder = json.JSONDecoder(
        parse_int=Bare, parse_float=Bare, parse_constant=Bare, object_pairs_hook=_object
    )
    space, strict = re.compile(r"\s*"), options.get("mode", "FAILFAST").upper() == "FAILFAST"
    at, counted, line = 0, 0, 1
    while (at := space.match(text, at).end()) < len(text):  # type: ignore[union-attr]
        line, counted = line + text.count("\n", counted, at), at
        try:
            value, end = decoder.raw_decode(text, at)
            found = value if isinstance(value, list) else [value]
            if not all(isinstance(each, dict) for each in found):
                raise Unreadable("a value is not an object")
        except (ValueError, RecursionError) as error:
            if strict:
                cause = (
                    "it is nested too deeply"
                    if isinstance(error, RecursionError)
                    else getattr(error, "msg", error.args[0])
                )
                message = f"malformed JSON: {cause}. Write one object per line, or one array of them"
                raise Unreadable(message, getattr(error, "lineno", line)) from None
            found, end = [], text.find("\n", at) % (len(text) + 1)
        at = end
        for each in found:
            yield line, each


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    names = [name.lower() for name, _ in pairs]
    if len(set(names)) < len(names):
        raise Unreadable(
            f"an object has the key {next(name for name in names if names.count(name) > 1)!r} twice"
        )
    return dict(pairs)
