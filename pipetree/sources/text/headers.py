"""What stands around a CSV file's data: its separator, its header, and a spreadsheet's title, units and totals."""

import re
from collections import Counter

from pipetree.delta.names import folded
from pipetree.sources.text.buffer import Block, Buffer, Options, Unreadable, is_on

MISSING = r"(?i:#?n/?a|#[a-z/0]+[!?]|null|none|nil|nan|\\n|-+|\?|\.|missing|unknown)"
LOCAL_TIME = (
    r"(\d{1,2}[-/. ](\d{1,2}|[A-Za-z]{3,9})[-/. ]\d\d(\d\d)?|\d{4}[-/.]\d{1,2}[-/.]\d{1,2}"
    r"|([A-Za-z]{3,9},? ){1,2}\d{1,2}(,? \d{4}| \d\d:.*))(,?[ T]\d.*)?"
)
SAMPLE_ROWS = 21
TITLE = "If lines stand above the header, set `options: {skip_rows: N}`"
UNNAMED = "\0"
"""Begins the name of a column that the header leaves blank. It is loaded only if it has values."""

_SEPARATORS = ",;\t|"
_ONLY_DATA = "Remove it; or, if it is data, set `options: {only_data: true}`"
_TOTAL = re.compile(r"\s*((grand |sub-?)?totals?|sum):?\s*", re.IGNORECASE)
_LOOKS = {
    "": f"|{MISSING}",
    "time": rf"\d{{4}}-\d\d-\d\d.*|{LOCAL_TIME}",
    "number": r"[-+]?[.,]?\d[\d.,]*",
    "flag": "(?i:true|false)",
    "address": r"[^@\s]+@[^@\s]+|https?://\S+",
}


def separator_of(buffer: Buffer, options: Options) -> tuple[str, Options]:
    """With the options that the first lines call for."""
    separator = options.get("sep") or options.get("delimiter")
    if hint := re.match(r"sep=(.)(\r\n?|\n)", buffer.text):
        separator = separator or hint[1]
        buffer.drop(hint.end())
    # Quoted text may hold any separator.
    lines = re.split(r"\r\n?|\n", re.sub(r'"[^"]*"?', "q", buffer.text[:20_000]))
    lines = [each for each in lines if each.strip(f"{_SEPARATORS} ") and each[0] != options.get("comment")][
        :20
    ]
    separator = (separator or _guess(lines)).replace(r"\t", "\t")
    # Typed by hand, with a space after each separator.
    is_spaced = lines and 0 < lines[0].count(f"{separator} ") == lines[0].count(separator)
    return separator, {"ignoreleadingwhitespace": "true", **options} if is_spaced else options


def _guess(lines: list[str]) -> str:
    found = [each for each in _SEPARATORS if lines and each in lines[0]]
    if not found and len(lines) > 2 and any(all(each in line for line in lines[-2:]) for each in _SEPARATORS):
        raise Unreadable(
            f"the first line has no separator, but later ones do. {TITLE}; for one column, set `sep`", 1
        )
    # The sample may end inside its last line.
    even = [
        each for each in found if len({line.count(each) for line in lines[: max(2, len(lines) - 1)]}) == 1
    ]
    if found[1:] and len(even) != 1:
        raise Unreadable(
            f"the separator could be {' or '.join(map(repr, found))}; set `options: {{sep: …}}`", 1
        )
    return even[0] if found[1:] else found[0] if found else ","


def check_top(top: list[tuple[int, list[str]]], has_header: bool, options: Options) -> None:
    null = options.get("nullvalue")
    looks = [["" if value == null else _look(value) for value in row] for _, row in top]
    if has_header:
        (line, names), below = top[0], [row for _, row in top[1:]]
        if "header" not in options and _is_data(names, looks, below):
            raise Unreadable(
                "this looks like data, not a header; set `options: {header: false}`, or true", line
            )
        named, next_row = (
            sum(map(bool, map(str.strip, names))),
            [each for each in (looks[1:2] or [[]])[0] if each],
        )
        if names[0].strip() and 2 * named <= len(next_row) and not set(next_row) & _LOOKS.keys():
            raise Unreadable(f"this looks like a title, not a header. {TITLE}", line)
    first, *others = looks[has_header:] or [[]]
    if "number" not in first and not is_on(options, "only_data"):
        for look, column in zip(first, zip(*others, strict=True), strict=False):
            if look and column.count("number") > 1 and set(column) <= {"", "number"}:
                raise Unreadable(f"this looks like a row of units. {_ONLY_DATA}", top[has_header][0])


def check_last(row: list[str | None], block: Block) -> None:
    label, *figures = list(filter(None, row)) or [""]
    if _TOTAL.fullmatch(label) and all(_look(each) == "number" for each in figures):
        raise Unreadable(f"this looks like a row of totals. {_ONLY_DATA}", block.line_of(len(block.rows) - 1))


def distinct(header: list[str], notes: Counter[str]) -> list[str]:
    names, taken = [], Counter[str]()
    given = {folded(name.strip()) for name in header}
    for index, name in enumerate(map(str.strip, header)):
        new = name or f"{UNNAMED}_c{index}"
        while name and taken[folded(name)] and (new == name or folded(new) in given):
            taken[folded(name)] += 1
            new = f"{name}_{taken[folded(name)]}"
        taken[folded(new)] += 1
        if name and new != name:
            notes[f"the header repeats {name!r}, so one is loaded as {new!r}"] = 1
        names.append(new)
    return names


def _is_data(names: list[str], looks: list[list[str]], below: list[list[str]]) -> bool:
    """Some cell looks like its column, and none that heads numbers or times looks otherwise."""
    votes = []
    for index, (name, look) in enumerate(zip(names, looks[0], strict=True)):
        column, values = {row[index] for row in looks[1:]} - {""}, [row[index] for row in below]
        if look == "number" and _is_year(name) and not any(map(_is_year, values)):
            votes.append(False)
        elif look and len(column) == 1 and column != {"text"}:
            votes.append(column == {look})
        elif look == "text" and name in values and names not in below:
            votes.append(True)
    return all(votes) if votes else looks[0][0] == "number"


def _is_year(text: str) -> bool:
    return bool(re.fullmatch(r"\s*(19|20)\d\d\s*", text))


def _look(value: str) -> str:
    """A code such as A-17 looks like its shape."""
    value = value.strip()[:200]
    known = next((look for look, pattern in _LOOKS.items() if re.fullmatch(pattern, value)), None)
    shape = re.sub(r"\d+", "9", value)
    return known if known is not None else shape if "9" in shape and " " not in shape else "text"
