"""The model against worked examples, so that it and the engine cannot be wrong together."""

import pytest

from pipetree_fakes.model import Event, Rules, rows_after


def batches(text):
    """`a@1 b@2 | -@3` is two runs; `-` deletes, and `?` is NULL."""
    return [
        [
            Event({"v": None if v == "?" else v, "seq": int(seq)}, v == "-")
            for v, seq in (e.split("@") for e in run.split())
        ]
        for run in text.split("|")
    ]


@pytest.mark.parametrize(
    ("events", "versions"),
    [
        ("a@10 | c@30 | b@20", [("a", 10, 20), ("b", 20, 30), ("c", 30, None)]),
        ("a@10 a@30", [("a", 10, None)]),
        ("a@10 a@30 | b@20", [("a", 10, 20), ("b", 20, 30), ("a", 30, None)]),
        ("q@9 -@6 | p@4 p@2", [("p", 2, 6), ("-", 6, 9), ("q", 9, None)]),
        ("?@1 m@2 ?@3", [(None, 1, 2), ("m", 2, 3), (None, 3, None)]),
    ],
)
def test_any_order_versions(events, versions):
    rows = rows_after(Rules("scd2", ("seq",), any_order=True), batches(events))
    assert [(row.values["v"], row.valid_from, row.valid_to) for row in rows] == versions


@pytest.mark.parametrize(
    ("mode", "events", "stored"),
    [
        ("soft", "a@2 | b@1", [("a", 2, False)]),
        ("soft", "b@2 | a@2", [("a", 2, False)]),
        ("soft", "a@1 | -@3 | -@5 | b@4", [("a", 5, True)]),
        ("soft", "-@1", []),
        ("hard", "a@1 | -@3 | b@2", [("b", 2, False)]),
        ("ignore", "a@1 | -@3 b@2", [("b", 2, False)]),
    ],
)
def test_scd1(mode, events, stored):
    rows = rows_after(Rules("scd1", ("seq",), mode), batches(events))
    assert [(row.values["v"], row.values["seq"], row.is_deleted) for row in rows] == stored


def test_a_late_scd2_row_gets_an_empty_interval_unless_it_says_nothing_new():
    rows = rows_after(Rules("scd2", ("seq",)), batches("a@1 | c@5 | b@3 | b@4 | -@2"))
    assert sorted((row.values["v"], row.valid_from, row.valid_to) for row in rows) == [
        ("a", 0, 1),
        ("b", 1, 1),
        ("c", 1, None),
    ]
