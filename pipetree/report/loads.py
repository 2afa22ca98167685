"""A table's loads, as `history --table` shows them."""

from datetime import UTC, datetime
from typing import Any

from pipetree.load.journal import Journal
from pipetree.load.log import Version
from pipetree.load.positions import Position, patched, summary
from pipetree.load.record import Load
from pipetree.report.text import brief, columns


def loads_json(journal: Journal) -> list[dict[str, Any]]:
    """The newest first."""
    found = [
        _entry(load, patched(taken, load.undo or {})["position"], taken["position"])
        for load, taken in journal.timeline()
    ]
    if pending := journal.pending:
        found.insert(0, _entry(pending.load, journal.taken["position"], pending.end) | {"pending": True})
    return found


def loads_text(loads: list[dict[str, Any]]) -> str:
    def cell(value: object) -> str:
        return "-" if value is None else brief(str(value), width=60)

    def change(load: dict[str, Any], what: str) -> str:
        before, after = cell(load[f"{what}_before"]), cell(load[f"{what}_after"])
        return after if before == after else f"{before} → {after}"

    rows = [
        (
            cell(load["execution_id"]),
            load["at"][:19].replace("T", " "),
            load["kind"] + (", pending" if load["pending"] else ""),
            change(load, "version"),
            "-" if load["rows_written"] is None else f"{load['rows_written']:,}",
            change(load, "position"),
            (load["fingerprint"] or "-")[:8],
            ", ".join(
                f"{fqn}@{each['version'] if each else '?'}" for fqn, each in (load["parents"] or {}).items()
            ),
        )
        for load in loads
    ]
    header = ("run", "started (UTC)", "kind", "version", "rows", "source", "code", "parents")
    latest = next((load["new_rows_at"] for load in loads if load["new_rows_at"]), None)
    ending = f"\n\nNew rows last came at {latest[:19].replace('T', ' ')} UTC." if latest else ""
    return columns([header, *rows], right=[4]) + ending


def utc(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).isoformat(timespec="milliseconds")


def _entry(load: Load, start: Position, end: Position) -> dict[str, Any]:
    origin, stored = load.origin, load.after or load.before
    return {
        "execution_id": load.execution_id,
        "kind": load.kind,
        "pending": False,
        "at": utc(load.at),
        "table_id": stored and stored.table_id,
        "version_before": load.before and load.before.number,
        "version_after": load.after and load.after.number,
        "position_before": summary(start),
        "position_after": summary(end),
        "rows_written": load.rows_written,
        "new_rows_at": load.new_rows_at and utc(load.new_rows_at),
        "parents": origin and {fqn: _version(each) for fqn, each in origin.parents.items()},
        "fingerprint": origin and origin.fingerprint,
        "time_zone": origin and origin.time_zone,
        "note": load.note,
        "work": load.work,
    }


def _version(version: Version | None) -> dict[str, object] | None:
    return version and {"table_id": version.table_id, "version": version.number}
