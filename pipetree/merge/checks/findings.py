"""What the marks of `marks.py` come to."""

from collections.abc import Mapping
from dataclasses import dataclass

from pyspark.sql import DataFrame

from pipetree.config.checks import Check
from pipetree.config.tables import Table
from pipetree.engines.base import Engine
from pipetree.merge.checks.marks import Reader, positional, with_failures

_SHOWN_ROWS = 3


@dataclass(frozen=True)
class Finding:
    check: Check
    breach: str | None
    """None where it passed."""

    def __str__(self) -> str:
        return f"check {self.check.name}: {self.breach or 'passed'}"


def counters(table: Table) -> dict[str, str]:
    """Aggregates over marked rows, which `findings` needs."""
    failed = {f"failed_{index}": f"count(failed_{index})" for index in range(len(table.checks))}
    return {"checked": "count_if(checked)", **failed} if failed else {}


def findings(engine: Engine, table: Table, rows: DataFrame, counts: Mapping[str, int]) -> list[Finding]:
    found = []
    for index, check in enumerate(table.checks):
        breach, marks = None, f"failed_{index}"
        if bounds := check.row_count:
            count = counts["checked"]
            if count < (bounds.min or 0) or (bounds.max is not None and count > bounds.max):
                breach = f"there are {count} row(s)"
        elif counts[marks]:
            some = (
                rows.where(f"{marks} IS NOT NULL").select(marks).distinct().orderBy(marks).limit(_SHOWN_ROWS)
            )
            shown = ", ".join(f"({row[0]})" for row in engine.collect(some))
            breach = f"{counts[marks]} row(s) fail, such as {shown}"
        found.append(Finding(check, breach))
    return found


def findings_in(engine: Engine, table: Table, rows: DataFrame, read: Reader) -> list[Finding]:
    """Of rows that are not marked yet, and that all count."""
    marked = with_failures(positional(rows, table), rows.schema, table, "true", read)
    (counts,) = engine.collect(
        marked.selectExpr(*(f"{sql} AS {name}" for name, sql in counters(table).items()))
    )
    return findings(engine, table, marked, counts.asDict())
