import pytest

AUDIT = ["_inserted_at", "_updated_at", "_is_deleted", "_execution_id", "_source_system"]


def test_replace_takes_the_batchs_rows_and_schema(lake):
    lake.table("replace").put("(1, 'a')")
    assert lake.put("(2.5), (3.5)", "price").rows_written == 2
    assert (lake.frame().columns, lake.versions()) == (["price", *AUDIT], 2)


def test_append_keeps_duplicates_and_null_keys(lake):
    lake.table("append", business_key=["id"]).put("(1, 'a')")
    lake.put("(1, 'a'), (NULL, 'b')")
    assert (lake.rows(), lake.versions()) == ([(1, "a"), (1, "a"), (None, "b")], 2)


def test_scd1_restamps_only_what_changed(lake):
    lake.table("scd1").put("(1, 'a'), (2, 'b')", execution_id=1)
    assert lake.put("(1, 'a'), (2, NULL), (3, 'c')", execution_id=2).rows_written == 2
    assert lake.rows("id, v, _execution_id, _updated_at > _inserted_at") == [
        (1, "a", 1, False),
        (2, None, 2, True),
        (3, "c", 2, False),
    ]
    assert lake.versions() == 2


def test_scd2_closes_a_version_where_the_next_opens(lake):
    lake.table("scd2").put("(1, 'a'), (2, 'b')")
    lake.put("(1, 'z'), (2, 'b')")
    old, new, other = lake.rows("id, v, _is_current, _valid_from, _valid_to")
    assert (old[:3], new[:3], other[:3]) == ((1, "a", False), (1, "z", True), (2, "b", True))
    assert (old[4], new[4], lake.versions()) == (new[3], None, 2)
    assert lake.frame().columns == ["id", "v", *AUDIT, "_valid_from", "_valid_to", "_is_current"]


def test_null_keys_and_duplicates_are_dropped_with_notes(lake):
    lake.table("scd1", "a, b, seq, v", business_key=["a", "b"], merge={"sequence_by": ["seq"]})
    result = lake.put(
        "(NULL, NULL, 1, 'x'), (1, NULL, 2, 'new'), (1, NULL, NULL, 'z'), (1, 1, 1, 'p'), (1, 1, 1, 'q')"
    )
    assert result.notes == ("1 NULL-key row(s) dropped", "2 duplicate row(s) dropped")
    lake.put("(1, CAST(NULL AS int), 1, 'older')")
    assert lake.rows() == [(1, 1, 1, "q"), (1, None, 2, "new")]


@pytest.mark.parametrize("strategy", ["append", "scd1", "scd2"])
def test_init_starts_afresh_and_keeps_the_old_version(lake, strategy):
    lake.table(strategy).put("(1, 'a')")
    lake.put("(2, 'b', true)", "id, v, more", init=True)
    assert (lake.rows("id, more"), lake.rows(versionAsOf=0)) == ([(2, True)], [(1, "a")])


def test_a_new_session_finds_stored_tables(lake):
    lake.pipeline({"t.a": {"strategy": "append"}, "u.b": {"py": "result = spark.table('T.A')"}})
    lake.run()
    lake.forget()
    assert lake.run().succeeded
    assert lake.rows("id", "u.b") == [(1,), (1,)]
