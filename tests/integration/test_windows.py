"""`window`, by example. `test_changes.py` sets it against a model."""

from datetime import UTC, date, datetime

import pytest

from tests.integration.lake import clock_at

WINDOW = {"window": {"column": "day", "last": "2d"}}


def night(lake, day, rows, around=None, keys=WINDOW, **options):
    sql = "SELECT id, make_date(2026, 1, n) AS day, '${window_from} ${window_to}' AS span "
    sql += f"FROM VALUES {rows} AS v(id, n)"
    lake.pipeline({"t.a": {"sql": sql, **keys}})
    return lake.run(around, runtime=clock_at(datetime(2026, 1, day, 3, tzinfo=UTC)), **options).results["t.a"]


def test_a_window_replaces_its_days_and_a_resumed_run_keeps_it(lake):
    first = night(lake, 5, "(1, 1), (2, 4), (3, 5), (4, NULL)")
    assert (first.work, lake.rows("span")[0]) == ("full", ("0001-01-01 9999-12-31",))

    def no_commit(name, call, *arguments):
        assert name == "collect"
        return call(*arguments)

    assert night(lake, 6, "(5, 6)", no_commit).status == "failed"
    resumed = night(lake, 9, "(0, 2), (5, 6), (6, 20)", resume=True)
    assert (resumed.work, resumed.work_reason) == ("incremental", "the window from 2026-01-05")
    assert lake.rows("id") == [(1,), (2,), (5,), (6,)]
    night(lake, 9, "(7, 1), (8, 2), (9, NULL)", window_from="2026-01-01", window_to=date(2026, 1, 1))
    assert lake.rows("id, span")[-1] == (7, "2026-01-01 2026-01-01")
    assert night(lake, 10, "(9, 9)").work_reason == "the window from 2026-01-06"
    assert lake.rows("id") == [(2,), (7,), (9,)]


@pytest.mark.engines("sail", soak=["spark", "connect"])
def test_a_key_that_moves_into_the_window_leaves_its_old_place(lake):
    keys = WINDOW | {"business_key": ["id"], "unknown_member": True, "checks": [{"unique": ["id"]}]}
    night(lake, 5, "(1, 1), (2, 2), (3, 5)", keys=keys)
    result = night(lake, 6, "(1, 6), (4, 6)", keys=keys)
    assert (result.error_message, lake.versions()) == (None, 2)
    assert lake.rows("id, day(day)") == [(-1, None), (1, 6), (2, 2), (4, 6)]


@pytest.mark.engines("sail")
def test_a_column_that_is_no_date_is_refused(lake):
    assert (
        "needs a date or a timestamp"
        in night(lake, 5, "(1, 1)", keys={"window": {"column": "id", "last": "1d"}}).error_message
    )
