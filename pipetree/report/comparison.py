"""How an environment's tables differ from production's: as data, as text and as Markdown."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from pipetree.report.text import brief, columns

Values = Mapping[str, str | None]


class Example(NamedTuple):
    change: str
    key: Values
    production: Values
    environment: Values
    """Of a changed row, each side has only the columns that differ."""


@dataclass
class Comparison:
    key: Sequence[str] = ()
    is_new: bool = False
    production_moved_on: bool = False
    added: int = 0
    removed: int = 0
    changed: int = 0
    rows_in_production: int = 0
    rows_in_environment: int = 0
    """These two count closed versions and deleted rows too."""
    columns_added: dict[str, str] = field(default_factory=dict)
    columns_removed: dict[str, str] = field(default_factory=dict)
    columns_renamed: dict[str, str] = field(default_factory=dict)
    types_changed: dict[str, tuple[str, str]] = field(default_factory=dict)
    changes_by_column: dict[str, int] = field(default_factory=dict)
    examples: list[Example] = field(default_factory=list)


Comparisons = Mapping[str, Comparison]
_HEADER = ("table", "added", "removed", "changed", "stored rows", "")
_NOTHING = "No table of the environment is selected, so there is nothing to compare."


def comparisons_json(found: Comparisons) -> dict[str, object]:
    return {
        "tables": {
            fqn: vars(each) | {"examples": [example._asdict() for example in each.examples]}
            for fqn, each in found.items()
        }
    }


def comparisons_text(found: Comparisons) -> str:
    parts = [columns([_HEADER, *(_summary(*each) for each in found.items())], right=(1, 2, 3, 4))]
    for fqn, each in found.items():
        if lines := [
            *_remarks(each),
            *("  ".join(filter(None, _cells(example))) for example in each.examples),
        ]:
            parts.append("\n  ".join([fqn, *map(_on_one_line, lines)]))
    return "\n\n".join(parts) if found else _NOTHING


def comparisons_markdown(found: Comparisons) -> str:
    parts = [_table(_HEADER, [_summary(*each) for each in found.items()])]
    for fqn, each in found.items():
        if (remarks := list(_remarks(each))) or each.examples:
            parts += [f"### {_escaped(fqn)}", "\n".join(f"- {_escaped(line)}" for line in remarks)]
            parts += (
                [_table(("row", "key", "values"), list(map(_cells, each.examples)))] if each.examples else []
            )
    return "\n\n".join(filter(None, parts)) if found else _NOTHING


def _summary(fqn: str, found: Comparison) -> tuple[str, ...]:
    before, after = found.rows_in_production, found.rows_in_environment
    marks = {"new": found.is_new, "production has moved on; see run --fresh": found.production_moved_on}
    return (
        fqn,
        *(f"{count:,}" for count in (found.added, found.removed, found.changed)),
        f"{after:,}" if before == after else f"{before:,} → {after:,}",
        "; ".join(mark for mark, holds in marks.items() if holds),
    )


def _remarks(found: Comparison) -> Iterator[str]:
    yield from (f"column added: {name} {kind}" for name, kind in found.columns_added.items())
    yield from (f"column removed: {name} {kind}" for name, kind in found.columns_removed.items())
    yield from (f"column renamed: {old} → {new}" for old, new in found.columns_renamed.items())
    yield from (f"type changed: {name} {old} → {new}" for name, (old, new) in found.types_changed.items())
    yield from (f"{name} changed in {count:,} row(s)" for name, count in found.changes_by_column.items())


def _cells(example: Example) -> tuple[str, str, str]:
    old, new = example.production, example.environment
    if example.change == "changed":
        values = ", ".join(f"{name}: {shown(old[name])} → {shown(new[name])}" for name in new)
    else:
        values = row_text(old or new)
    return example.change, row_text(example.key), values


def row_text(values: Values) -> str:
    return ", ".join(f"{name}={shown(value)}" for name, value in values.items())


def shown(value: str | None) -> str:
    """In quotes where it could be taken for another value."""
    if value is None:
        return "NULL"
    is_plain = (
        value and value == value.strip() and value != "NULL" and value.isprintable() and "," not in value
    )
    return brief(value if is_plain else repr(value), width=80)


def _on_one_line(text: str) -> str:
    return brief(text, lines=20, width=600)


def _table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    lines = [header, ["---"] * len(header), *(list(map(_escaped, row)) for row in rows)]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def _escaped(text: str) -> str:
    """GitHub would also make links and mentions of an escaped `@`, `#` or URL, which a joiner breaks up."""
    text = re.sub(r"[\\`*\[\]<>|~&$!]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", _on_one_line(text))
    return re.sub(r"[@#]|:(?=\S)|(?<=www)\.", r"\g<0>&#8288;", text)
