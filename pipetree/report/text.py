"""Text for a terminal or a log."""

import re
from collections.abc import Sequence

from pipetree.load.refresh import NOT_ASKED
from pipetree.masking import masked

# Escape sequences, and the marks that reorder text, would let a value redraw what stands around it.
_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    return _CONTROLS.sub(lambda found: ascii(found[0])[1:-1], masked(text))


def brief(message: str, lines: int = 2, width: int = 400) -> str:
    """The first lines of a message, as one."""
    kept = [line.strip() for line in masked(message).splitlines() if line.strip()]
    shown = [line if len(line) <= width else line[:width] + "…" for line in kept[:lines]]
    return " | ".join(shown) + (" …" if len(kept) > lines else "")


def duration(milliseconds: float) -> str:
    seconds = milliseconds / 1000
    return f"{seconds:.1f}s" if seconds < 120 else f"{seconds // 60:.0f}m{int(seconds % 60):02d}s"


def columns(rows: Sequence[Sequence[str]], right: Sequence[int] = ()) -> str:
    """Rows as aligned columns; those numbered in `right` are aligned right."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join(
        "  ".join(
            cell.rjust(width) if index in right else cell.ljust(width)
            for index, (cell, width) in enumerate(zip(row, widths, strict=True))
        ).rstrip()
        for row in rows
    )


def work_text(work: str | None, reason: str | None) -> str:
    """A table that asks for nothing else needs no reason for being loaded in full."""
    return ": ".join(filter(None, [work, None if reason == NOT_ASKED else reason and brief(reason)]))
