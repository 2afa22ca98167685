"""Tells the units and totals of a spreadsheet from data. Loaded, they would turn numbers into text, or double sums."""

import re

Row = dict[str, str]
"""Without its NULLs."""

SAMPLE_ROWS = 20

_NUMBER = re.compile(r"\s*[-+]?\d[\d.,]*\s*")
_TOTAL = re.compile(r"\s*((grand |sub-?)?totals?|sum):?\s*", re.IGNORECASE)


def is_units(first: Row, following: list[Row]) -> bool:
    """It has no number, and has text where the following rows have only numbers."""
    columns = ([row[name] for row in following if name in row] for name in first)
    return not any(map(_NUMBER.fullmatch, first.values())) and any(
        len(values) > 1 and all(map(_NUMBER.fullmatch, values)) for values in columns
    )


def is_totals(last: Row) -> bool:
    label, *figures = last.values() or [""]
    return bool(_TOTAL.fullmatch(label)) and all(map(_NUMBER.fullmatch, figures))
