from decimal import Decimal

import pytest


def refused(lake, batch, columns=None, **options):
    """The error of a batch that must fail before any write."""
    before = lake.versions()
    result = lake.attempt(batch, columns, **options)
    assert (result.status, result.attempts, lake.versions()) == ("failed", 1, before)
    return result.error_message


def types(lake):
    return dict(lake.frame().dtypes)


@pytest.mark.parametrize("strategy", ["append", "scd1"])
def test_evolve_adds_widens_and_keeps_columns(lake, strategy):
    lake.table(strategy, "id, n, price, gone, wide").put("(1, 1, 1.5, 'kept', 5L)")
    result = lake.put("(2, 3000000000L, 100.25, 1, 'x')", "ID, n, price, wide, new")
    assert [note.split()[:2] for note in result.notes] == [
        ["schema:", repr(name)] for name in ("n", "price", "gone", "wide", "new")
    ]
    assert lake.rows("id, n, price, gone, wide, new") == [
        (1, 1, Decimal("1.50"), "kept", 5, None),
        (2, 3000000000, Decimal("100.25"), None, 1, "x"),
    ]
    assert (types(lake)["wide"], types(lake)["price"]) == ("bigint", "decimal(5,2)")


def test_nested_values_compare_by_value_and_fields_match_by_name(lake):
    lake.table("scd2", "id, m, s").put("(1, map('a', 1, 'b', 2), named_struct('x', 1, 'y', 2))")
    assert lake.put("(1, map('b', 2, 'a', 1), named_struct('y', 2, 'x', 1))").rows_written == 0
    assert lake.put("(1, map('b', 2, 'a', 1), named_struct('y', 2, 'z', 3, 'x', 1))").rows_written == 2
    assert lake.rows("s.x, s.y, s.z") == [(1, 2, 3), (1, 2, None)]


def test_a_lossy_retype_names_the_column_and_the_way_out(lake):
    lake.table("scd1", "id, n").put("(1, 9007199254740993L)")
    for value in ("1.5D", "'1'"):
        message = refused(lake, f"(1, {value})")
        assert "'n'" in message
        assert "--init" in message


def test_fail_refuses_any_difference_but_nullability_and_case(lake):
    lake.table("append", schema_policy="fail").put("(1, 'a')")
    lake.put("(NULL, 'b'), (2, NULL)", "ID, V")
    assert "'more' is new" in refused(lake, "(1, 'a', 2)", "id, v, more")
    assert "'v' is missing" in refused(lake, "(1)", "id")


def test_ignore_writes_the_tables_columns_and_never_truncates(lake):
    lake.table("scd1", "id, n", schema_policy="ignore").put("(1, 1)")
    lake.put("(1, 7.0D, 'x')", "id, n, more")
    assert (lake.rows(), "more" in types(lake)) == ([(1, 7)], False)
    for value in ("7.9D", "3000000000L", "'007'", "array(1)"):
        assert "a value of 'n' does not fit the table's int" in refused(lake, f"(1, {value})")


def test_a_timestamp_without_a_zone_can_be_added(lake):
    lake.table("scd1").put("(1, 'a')")
    lake.put("(1, 'a', TIMESTAMP_NTZ '2026-01-02 03:04:05')", "id, v, seen")
    assert lake.rows("CAST(seen AS string)") == [("2026-01-02 03:04:05",)]


@pytest.mark.parametrize("merge", [{}, {"any_order": True}])
def test_odd_column_names_stay_names(lake, merge):
    columns = "`select`, `a.b`, `back``tick`, `it's`, `é`, `Order Date`, deleted, op"
    keys = {"sequence_by": ["a.b"], "ignore_columns": ["é"], "delete_when": "`it's` = 'D'", **merge}
    lake.table("scd2", columns, business_key=["select", "back`tick"], merge=keys)
    assert "'Order Date' is stored as 'Order_Date'" in lake.put("(1, 1, 1, 'U', 1, 1, 1, 1)").notes[0]
    lake.put("(1, 2L, 1, 'U', 2, 2, 2, 2, 'new')", columns + ', `"q"`')
    lake.put("(1, 3, 1, 'D', 2, 2, 2, 2)")
    assert lake.rows('Order_Date, `"q"`, _is_current')[:2] == [(1, None, False), (2, "new", False)]


def test_a_missing_key_or_sequence_column_is_named(lake):
    lake.table("scd1", business_key=["idd"])
    assert "no column 'idd', which `business_key` names. Did you mean 'id'?" in refused(lake, "(1, 'a')")
    lake.table("scd2", merge={"sequence_by": ["seq"]})
    assert "no column 'seq', which `sequence_by` names" in refused(lake, "(1, 'a')")
    lake.table("scd2", merge={"delete_when": "nope = 1"})
    assert "`delete_when`" in refused(lake, "(1, 'a')")
    lake.table("scd2", merge={"sequence_by": ["v"], "any_order": True})
    assert "1 row(s) have a NULL in 'v'" in refused(lake, "(1, 'a'), (2, NULL)")


def test_a_changed_strategy_key_or_order_needs_init(lake):
    lake.table("scd2", merge={"sequence_by": ["v"]}).put("(1, 'a')")
    for strategy, keys, said in [
        ("scd1", {}, "strategy"),
        ("replace", {}, "strategy"),
        ("scd2", {"business_key": ["v"]}, "business_key"),
        ("scd2", {"merge": {"sequence_by": ["v"], "any_order": True}}, "any_order"),
    ]:
        message = refused(lake.table(strategy, **keys), "(1, 'b')")
        assert f"`{said}:" in message
        assert "--init" in message
    assert lake.put("(1, 'b')", init=True).notes == ("previous version: 0",)
    assert lake.put("(1, 'c')").rows_written == 1


@pytest.mark.engines("spark")
def test_events_keep_their_values_when_the_tables_columns_are_reordered(lake):
    lake.table("scd2", "id, seq, v, w", merge={"sequence_by": ["seq"], "any_order": True}).put(
        "(1, 2, 'v2', 'w2')"
    )
    lake.spark.sql("ALTER TABLE t.a ALTER COLUMN w FIRST")
    lake.put("(1, 1, 'v1', 'w1')")
    lake.put("(1, 3, 'v3', 'w3')")
    assert lake.rows() == [(1, n, f"v{n}", f"w{n}") for n in (1, 2, 3)]
