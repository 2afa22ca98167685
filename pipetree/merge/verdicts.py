"""What the marks of `checks.py` come to."""

from collections.abc import Mapping
from dataclasses import dataclass

from pyspark.sql import DataFrame

from pipetree.adapters.engine import Engine
from pipetree.config.checks import Check
from pipetree.config.tables import Merge, Table
from pipetree.merge.checks import positional, with_failures
from pipetree.merge.drift import shape_of
from pipetree.merge.member import is_stored_member
from pipetree.merge.sql import all_of
from pipetree.merge.target import Target

_SHOWN_ROWS = 3


@dataclass(frozen=True)
class Verdict:
    check: Check
    finding: str | None
    """None where it passed."""

    def __str__(self) -> str:
        return f"check {self.check.name}: {self.finding or 'passed'}"


def counters(table: Table) -> dict[str, str]:
    """Aggregates over marked rows, which `verdicts` needs."""
    failed = {f"failed_{index}": f"count(failed_{index})" for index in range(len(table.checks))}
    return {"checked": "count_if(checked)", **failed} if failed else {}


def verdicts(engine: Engine, table: Table, rows: DataFrame, counts: Mapping[str, int]) -> list[Verdict]:
    found = []
    for index, check in enumerate(table.checks):
        finding, marks = None, f"failed_{index}"
        if bounds := check.row_count:
            count = counts["checked"]
            if count < (bounds.min or 0) or (bounds.max is not None and count > bounds.max):
                finding = f"there are {count} row(s)"
        elif counts[marks]:
            some = (
                rows.where(f"{marks} IS NOT NULL").select(marks).distinct().orderBy(marks).limit(_SHOWN_ROWS)
            )
            shown = ", ".join(f"({row[0]})" for row in engine.collect(some))
            finding = f"{counts[marks]} row(s) fail, such as {shown}"
        found.append(Verdict(check, finding))
    return found


def check_stored(target: Target) -> list[Verdict]:
    """On the current, undeleted rows, without the unknown member."""
    table, stored = target.table.model_copy(update={"merge": Merge()}), target.stored()
    live = [
        sql
        for name, sql in (("_is_deleted", "NOT _is_deleted"), ("_is_current", "_is_current"))
        if name in stored.columns
    ]
    if table.unknown_member:
        shape = shape_of(table.model_copy(update={"surrogate_key": None}), stored.schema, None)
        live.append(f"NOT {is_stored_member(shape)}")
    rows = with_failures(
        positional(stored.where(all_of(live)), table), stored.schema, table, "true", target.other
    )
    (counts,) = target.engine.collect(
        rows.selectExpr(*(f"{sql} AS {name}" for name, sql in counters(table).items()))
    )
    return verdicts(target.engine, table, rows, counts.asDict())
