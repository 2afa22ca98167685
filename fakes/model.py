"""The rules of `docs/merging.md` for one key, in plain Python. Real engines are held to it.

It shares no code with `pipetree.merge`. Runs are numbered, and a run's number stands for its stamps.
"""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

Values = Mapping[str, Any]
Rank = tuple[Any, ...]


@dataclass(frozen=True)
class Rules:
    strategy: str
    sequence_by: tuple[str, ...] = ()
    delete_mode: str = "soft"
    ignore_columns: tuple[str, ...] = ()
    any_order: bool = False
    snapshot: bool = False


class Event(NamedTuple):
    values: Values
    """Without the key. A column that the batch lacks is not in here."""
    is_delete: bool = False


@dataclass
class Row:
    values: dict[str, Any]
    inserted: int
    updated: int
    is_deleted: bool = False
    is_current: bool = True
    valid_from: Any = None
    valid_to: Any = None
    deleted_at: Rank = field(default=(), compare=False)


def rows_after(rules: Rules, batches: Sequence[Sequence[Event]]) -> list[Row]:
    """What is stored for a key whose events in run `n` were `batches[n]`."""
    if rules.any_order and rules.strategy == "scd2":
        return _versions_of(rules, [event for batch in batches for event in batch])
    rows: list[Row] = []
    for run, batch in enumerate(batches):
        if events := [event for event in batch if not (event.is_delete and rules.delete_mode == "ignore")]:
            winner = max(events, key=lambda event: _precedence(rules, event, event.values))
            (_scd1 if rules.strategy == "scd1" else _scd2)(rules, rows, winner, run)
        elif rules.snapshot and rules.delete_mode != "ignore":
            _vanish(rules, rows, run)
    return rows


def _rank(values: Values, columns: Iterable[str]) -> Rank:
    """NULL is lowest, and NaN is highest and equal to itself."""
    return tuple(
        (0,) if value is None else (2,) if isinstance(value, float) and math.isnan(value) else (1, value)
        for value in map(values.get, columns)
    )


def _precedence(rules: Rules, event: Event, columns: Iterable[str]) -> Rank:
    return _rank(event.values, rules.sequence_by), event.is_delete, _rank(event.values, sorted(columns))


def _differ(stored: Values, given: Values, leaving_out: Sequence[str] = ()) -> bool:
    columns = [name for name in given if name not in leaving_out]
    return _rank(stored, columns) != _rank(given, columns)


def _scd1(rules: Rules, rows: list[Row], event: Event, run: int) -> None:
    if not rows:
        if rules.any_order or not event.is_delete:
            rows.append(Row(dict(event.values), run, run, event.is_delete))
        return
    (row,) = rows
    given = event.values
    if rules.any_order:
        if _precedence(rules, event, given) < _precedence(rules, Event(row.values, row.is_deleted), given):
            return
    else:
        is_back = rules.snapshot and row.is_deleted and not event.is_delete
        if _rank(given, rules.sequence_by) < _rank(row.values, rules.sequence_by) and not is_back:
            return
        if event.is_delete:
            given = {name: given[name] for name in rules.sequence_by}
    if event.is_delete and rules.delete_mode == "hard":
        rows.clear()
        return
    if event.is_delete != row.is_deleted or _differ(row.values, given, rules.ignore_columns):
        row.updated = run
    row.values.update(given)
    row.is_deleted = event.is_delete


def _scd2(rules: Rules, rows: list[Row], event: Event, run: int) -> None:
    """`rows` has the latest version last."""
    given, sequence = event.values, _rank(event.values, rules.sequence_by)
    opened = Row({**(rows[-1].values if rows else {}), **given}, run, run, valid_from=run)
    if not rows:
        rows += [] if event.is_delete else [opened]
        return
    latest = rows[-1]
    is_back = rules.snapshot and latest.is_deleted and not event.is_delete
    if sequence < max(_rank(latest.values, rules.sequence_by), latest.deleted_at) and not is_back:
        if not event.is_delete and not set(rules.sequence_by) & set(rules.ignore_columns):
            _store_late(rules, rows, given, run)
    elif event.is_delete:
        if latest.is_current:
            _close(latest, run, deleted=True)
        latest.deleted_at = sequence
    elif latest.is_deleted:
        rows.append(opened)
    elif _differ(latest.values, given, rules.ignore_columns):
        _close(latest, run, deleted=False)
        rows.append(opened)
    else:
        latest.values.update(given)


def _store_late(rules: Rules, rows: list[Row], given: Values, run: int) -> None:
    def at(row: Row) -> Rank:
        return _rank(row.values, rules.sequence_by)

    def equals(row: Row) -> bool:
        return not _differ(row.values, given, rules.sequence_by + rules.ignore_columns)

    sequence = _rank(given, rules.sequence_by)
    versions = sorted(rows, key=lambda row: (at(row), row.inserted))
    earlier = [row for row in versions if at(row) <= sequence]
    later = versions[len(earlier) :]
    deletes = [(max(at(row), row.deleted_at), row.inserted) for row in rows if row.is_deleted]
    in_force = earlier[-1] if earlier else None
    is_gone = in_force and any(
        when[0] <= sequence and when >= (at(in_force), in_force.inserted) for when in deletes
    )
    if (in_force and not is_gone and equals(in_force)) or any(
        equals(row) for row in rows if at(row) == sequence
    ):
        return
    instant = later[0].valid_from if later else rows[-1].valid_to
    values = {**(in_force.values if in_force else {}), **given}
    rows.insert(0, Row(values, run, run, False, False, instant, instant))


def _close(row: Row, run: int, *, deleted: bool) -> None:
    row.is_current, row.is_deleted, row.valid_to, row.updated = False, deleted, run, run


def _vanish(rules: Rules, rows: list[Row], run: int) -> None:
    if not rows or rows[-1].is_deleted:
        return
    if rules.strategy == "scd2":
        _close(rows[-1], run, deleted=True)
    elif rules.delete_mode == "hard":
        rows.clear()
    else:
        rows[-1] = replace(rows[-1], is_deleted=True, updated=run)


def _versions_of(rules: Rules, events: list[Event]) -> list[Row]:
    """scd2 under `any_order`. The result depends on no run, so its stamps are all 0."""
    columns = sorted({name for event in events for name in event.values})

    def precedence(event: Event) -> Rank:
        values = [(name in event.values, _rank(event.values, [name])) for name in columns]
        return _rank(event.values, rules.sequence_by), event.is_delete, values

    winners = {_rank(event.values, rules.sequence_by): event for event in sorted(events, key=precedence)}
    rows: list[Row] = []
    for event in winners.values():
        last, start = rows[-1] if rows else None, event.values[rules.sequence_by[0]]
        untracked = rules.sequence_by + rules.ignore_columns
        if (
            last
            and last.is_deleted == event.is_delete
            and (event.is_delete or not _differ(last.values, event.values, untracked))
        ):
            last.values.update(event.values)
            continue
        if last:
            last.is_current, last.valid_to = False, start
        values = {**(last.values if last else {}), **event.values}
        rows.append(Row(values, 0, 0, event.is_delete, not event.is_delete, start))
    return rows
