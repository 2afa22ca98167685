"""Splits CSV. pyarrow takes all that is plainly well-formed; it would pass over broken quotes, and knows no lines."""

import re
from collections import Counter
from collections.abc import Iterator
from functools import partial, reduce
from itertools import islice

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from pipetree.sources.text import headers
from pipetree.sources.text.buffer import (
    MAX_COLUMNS,
    Block,
    Buffer,
    Options,
    Unreadable,
    is_on,
    lines_in,
    mode_of,
)

MAX_FIELD, MAX_ROW = 16_000_000, 2**26
WORTH_PYARROW = 2000
"""Characters from which its speed makes up for its start."""
_QUOTING = "Close the quote, and double those inside a value; or set `options: {escape: …}` or `{quote: …}`"
_TOO_LONG = "a field is over the limit of 16 MB"
_LINE = re.compile(r"[^\r\n]*+(?:\r\n?|\n|\Z)")


class Dialect:
    def __init__(self, separator: str, options: Options) -> None:
        self.separator, self.quote, self.comment = (
            separator,
            options.get("quote", '"'),
            options.get("comment"),
        )
        self.mode, escape = mode_of(options), options.get("escape", self.quote)
        self._trims = [is_on(options, f"ignore{side}whitespace") for side in ("leading", "trailing")]
        self._marks = {self.comment, escape} - {None, self.quote}
        # Decoded text never holds a lone surrogate, so it stands for a character that is turned off.
        s, q, e = (re.escape(each or "\ud800") for each in (separator, self.quote, escape))
        lead, trail = (rf"[^\S\r\n{s}]*+" if trims else "" for trims in self._trims)
        self._escaped = re.compile(f"{q}({q})|{e}([{q}{e}])")
        quoted = f"{q}((?:[^{q}{e}]++|{q}{q}|{e}[{q}{e}]|(?!{q}){e})*+)"
        self._field = re.compile(rf"{lead}(?:{quoted}{q}{trail}|([^{s}\r\n]*+))({s}|\r\n?|\n|\Z)")
        self._unclosed = re.compile(rf"{lead}{quoted}\Z")
        whole = rf"(?<![^{s}\r\n]){q}[^{q}]*+(?:{q}{q}[^{q}]*+)*+{q}(?![^{s}\r\n])"
        self._all_quotes = re.compile(rf"(?:[^{q}]*+{whole})*+[^{q}]*+")
        self._well_formed = re.compile(rf"(?:(?:[^{q}\r\n]++|{whole}|(?<=[^{s}\r\n]){q})*+(?:[\r\n]++|\Z))*+")

    def quickly(self, text: str, width: int) -> tuple[pa.Table, int] | None:
        """The rows up to the first that is unfinished, and where they end."""
        if (
            len(text) < WORTH_PYARROW
            or any(self._trims)
            or any(mark and mark in text for mark in self._marks)
        ):
            return None
        if not self._all_quotes.fullmatch(text):
            text = text[: _end_of(self._well_formed, text)]
        names = list(map(str, range(width)))
        try:
            # After a line break, so that a first U+FEFF stays.
            return pyarrow.csv.read_csv(
                pa.py_buffer(b"\n" + text.encode()),
                pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=4 * len(text) + 1),
                pyarrow.csv.ParseOptions(
                    delimiter=self.separator, quote_char=self.quote or False, newlines_in_values=True
                ),
                pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), check_utf8=False),
            ), len(text)
        except ValueError:
            return None

    def rows(self, text: str, line: int, is_whole: bool) -> Iterator[tuple[int, list[str], int]]:
        """Each with its line and its end. A blank one has no fields."""
        at = 0
        while at < len(text):
            is_comment = self.comment and text.startswith(self.comment, at)
            if not (
                found := ([], _end_of(_LINE, text, at)) if is_comment else self._row(text, at, line, is_whole)
            ):
                return
            row, end = found
            yield line, row if "".join(row).strip(" \t") else [], end
            line, at = line + lines_in(text[at:end], end - at), end

    def _row(self, text: str, at: int, line: int, is_whole: bool) -> tuple[list[str], int] | None:
        """None if it goes on beyond the text."""
        row = []
        for field in self._field.finditer(text, at):
            quoted, bare, ending = field.groups()
            if quoted is not None:
                row.append(self._escaped.sub(r"\1\2", quoted))
            elif not (self.quote and bare.startswith(self.quote)):
                row.append(bare.rstrip() if self._trims[1] else bare)
            elif not is_whole and self._unclosed.match(text, field.start()):
                return None
            elif self.mode == "FAILFAST":
                raise Unreadable(f"the quoting is broken. {_QUOTING}", line)
            else:
                row.append(bare if self.quote in bare[1:] else bare[1:])
            if ending != self.separator:
                break
        return row, field.end()


def csv_blocks(
    buffer: Buffer, options: Options, notes: Counter[str], names: list[str] | None
) -> Iterator[Block]:
    """A file whose `names` are given has no header, and its older rows may lack the last columns."""
    for _ in range(int(options.get("skip_rows", 0))):
        if not (text := _whole_lines(buffer, 0)):
            break
        buffer.drop(_end_of(_LINE, text))
    dialect, may_be_short = Dialect(*headers.separator_of(buffer, options)), names is not None
    names, first_line = (names, 0) if names else _header(buffer, dialect, options)
    header, last, count, done = [name.strip() for name in names], None, 0, 0
    names, nulls = headers.distinct(names, notes), pa.array(["", options.get("nullvalue", "")])
    while text := _whole_lines(buffer, done):
        is_whole = buffer.is_whole
        table, end = dialect.quickly(text, len(names)) or (None, 0)
        if not end:
            rows = list(dialect.rows(text, buffer.line, is_whole))
            end, fields = rows[-1][2] if rows else 0, [each[:2] for each in rows if each[1]]
            table = _evened(fields, len(names), first_line, dialect.mode, may_be_short, notes)
        line_of = partial(_line_of, dialect, text, buffer.line, is_whole, len(names))
        done = 0 if end else len(text)
        buffer.drop(end)
        table = _without_blank_rows(table)
        if first_line and header[1:] and (again := _index_of(table, header)) >= 0:
            raise Unreadable("the header is repeated here; remove this line", line_of(again))
        for column in table.columns if len(text) > MAX_FIELD else ():
            if (long := pc.index(pc.greater(pc.utf8_length(column), MAX_FIELD), True).as_py()) >= 0:
                raise Unreadable(_TOO_LONG, line_of(long))
        columns = [pc.if_else(pc.is_in(each, nulls), None, each) for each in table.columns]
        if len(table):
            last, count = Block(pa.table(columns, names), line_of), count + len(table)
            yield last
    if last is None:
        yield Block(pa.table([pa.nulls(0, pa.string())] * len(names), names), lambda row: first_line)
    elif count > 1 and not is_on(options, "only_data"):
        headers.check_last([each[-1].as_py() for each in last.rows.columns], last)


def _whole_lines(buffer: Buffer, too_short: int) -> str:
    """More than `too_short` characters, unless the file ends. A last CR may yet be followed by its LF."""
    while not buffer.is_whole:
        if (end := max(buffer.text.rfind("\n"), buffer.text.rfind("\r", 0, -1)) + 1) > too_short:
            return buffer.text[:end]
        if len(buffer.text) >= MAX_ROW:
            raise Unreadable(
                f"{_TOO_LONG}, a row is over 64 MB, or a quote is left open. {_QUOTING}", buffer.line
            )
        buffer.fill()
    return buffer.text


def _header(buffer: Buffer, dialect: Dialect, options: Options) -> tuple[list[str], int]:
    text, top = "", list[tuple[int, list[str], int]]()
    while not top:
        if buffer.is_whole and text == buffer.text:
            raise Unreadable("it is empty, without even a header")
        text = _whole_lines(buffer, len(text))
        rows = (each for each in dialect.rows(text, buffer.line, buffer.is_whole) if each[1])
        top = list(islice(rows, headers.SAMPLE_ROWS))
    line, first, end = top[0]
    if len(first) > MAX_COLUMNS:
        raise Unreadable(f"it has more than the limit of {MAX_COLUMNS:,} columns", line)
    has_header = is_on(options, "header", default=True)
    headers.check_top([each[:2] for each in top if len(each[1]) == len(first)], has_header, options)
    buffer.drop(end if has_header else 0)
    return first if has_header else [f"_c{index}" for index in range(len(first))], line


def _evened(
    rows: list[tuple[int, list[str]]],
    width: int,
    first_line: int,
    mode: str,
    may_be_short: bool,
    notes: Counter[str],
) -> pa.Table:
    kept = []
    for line, row in rows:
        if len(row) > width or (len(row) < width and not may_be_short):
            if mode == "FAILFAST":
                found = f"this row has {len(row)} field(s), and {f'line {first_line}' if first_line else 'model.json'}"
                remedy = f"Mend it, or set the separator with `options: {{sep: …}}`. {headers.TITLE}"
                raise Unreadable(f"{found} has {width}. {remedy}", line)
            notes[f"{{}} malformed row(s) {'cut or padded' if mode == 'PERMISSIVE' else 'dropped'}"] += 1
            if mode == "DROPMALFORMED":
                continue
        kept.append(row[:width] + [""] * (width - len(row)))
    columns = zip(*kept, strict=True) if kept else [()] * width
    return pa.table([pa.array(each, pa.string()) for each in columns], list(map(str, range(width))))


def _without_blank_rows(table: pa.Table) -> pa.Table:
    filled = (pc.not_equal(pc.utf8_trim(each, " \t"), "") for each in table.columns)
    first = next(filled)
    return table if pc.all(first).as_py() else table.filter(reduce(pc.or_, filled, first))


def _index_of(table: pa.Table, row: list[str]) -> int:
    same = (
        pc.equal(pc.utf8_trim(each, " \ufeff"), value) for each, value in zip(table.columns, row, strict=True)
    )
    first = next(same)
    return int(pc.index(reduce(pc.and_, same, first), True).as_py()) if pc.any(first).as_py() else -1


def _line_of(dialect: Dialect, text: str, line: int, is_whole: bool, width: int, index: int) -> int:
    rows = dialect.rows(text, line, is_whole)
    kept = (at for at, row, _ in rows if row and (len(row) == width or dialect.mode != "DROPMALFORMED"))
    return next(islice(kept, index, None))


def _end_of(pattern: re.Pattern[str], text: str, at: int = 0) -> int:
    found = pattern.match(text, at)
    return found.end() if found else at
