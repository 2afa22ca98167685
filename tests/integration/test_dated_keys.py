"""Surrogate keys on an scd2 table whose versions are dated by their source."""

import itertools
import random

import pytest

MERGE = {"sequence_by": ["seq"], "any_order": True}
# For each business key: its first events, a late one, and then each version's start, with the start that its key had.
CASES = {
    "the start moves": ("10 a, 20 b", "5 a", {5: 10, 20: 20}),
    "the end moves": ("10 a, 30 b", "20 b", {10: 10, 20: 30}),
    "a new first version": ("10 a", "5 b", {5: None, 10: 10}),
    "a split": ("10 a, 30 a", "20 b", {10: 10, 20: None, 30: None}),
    "a join": ("10 a, 20 b, 30 a", "20 a!", {10: 10}),
    "a correction": ("10 a", "10 b", {10: 10}),
    "its first event goes to the version before": ("5 b, 10 a, 30 a", "10 b", {5: 5, 30: 10}),
}


def rows(events):
    """`!` makes an event win over another of its sequence."""
    return ", ".join(
        f"('{key}', {seq}, '{v[0]}', {len(v)})"
        for key, text in events
        for seq, v in map(str.split, text.split(", "))
    )


def test_a_version_keeps_its_key(lake):
    lake.table("scd2", "id, seq, v, a", merge=MERGE | {"ignore_columns": ["a"]}, surrogate_key="sk")
    lake.put(rows((key, case[0]) for key, case in CASES.items()))
    before = {key: (name, start) for name, start, key in lake.rows("id, _valid_from, sk")}
    result = lake.put(rows((key, case[1]) for key, case in CASES.items()))
    after = lake.rows("id, _valid_from, sk")
    found = {
        name: {start: before.get(key, (0, None))[1] for own, start, key in after if own == name}
        for name in CASES
    }
    assert found == {name: case[2] for name, case in CASES.items()}
    gone = sorted(before.keys() - {key for *_, key in after})
    assert (len(gone), f"values of sk are gone: {gone[0]}, {gone[1]}" in str(result.notes)) == (2, True)
    assert len({key for *_, key in after}) == len(after)


@pytest.mark.engines("sail", soak=["spark"])
def test_keys_change_no_version_and_follow_their_events_through_any_history(lake):
    draw, seen, owners = random.Random(0), set(), {}
    keyed = {"strategy": "scd2", "business_key": "id", "merge": MERGE | {"delete_when": "v = 'd'"}}
    sequences = {key: draw.sample(range(20), 8) for key in range(200)}
    for night in range(4):
        events = [
            (key, seq, draw.choice("aabd"))
            for key, own in sequences.items()
            for seq in own[2 * night : 2 * night + 2]
        ]
        sql = f"SELECT * FROM VALUES {', '.join(map(str, events))} AS e(id, seq, v)"
        lake.pipeline({"t.a": keyed | {"sql": sql, "surrogate_key": "sk"}, "t.plain": keyed | {"sql": sql}})
        assert lake.run().succeeded
        columns = "id, seq, v, _valid_from, _valid_to, _is_current, _is_deleted"
        assert lake.rows(columns) == lake.rows(columns, "t.plain")
        versions = lake.rows("id, _valid_from, _valid_to, sk")
        for key, start, end, surrogate in versions:
            # No event is corrected, so the version that now holds a stored one's start is its heir.
            inside = [
                each for each in owners.get(key, ()) if start <= each[0] and (end is None or each[0] < end)
            ]
            assert surrogate == min(inside)[1] if inside else surrogate not in seen
        assert len({row[3] for row in versions}) == len(versions)
        seen |= {row[3] for row in versions}
        owners = {
            key: [(row[1], row[3]) for row in own]
            for key, own in itertools.groupby(sorted(versions, key=lambda row: row[0]), lambda row: row[0])
        }
