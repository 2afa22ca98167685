import json

import pytest

from tests.integration.test_drift import refused

pytestmark = pytest.mark.engines("spark", "sail", soak=["connect"])

ROWS = "(1, 'open', 5), (2, 'odd', -1), (3, NULL, NULL), (3, 'paid', 2), (NULL, 'odd', -9), (9, 'D', -9)"


def test_fail_writes_nothing_and_shows_rows_for_every_check(lake):
    checks = [
        {"not_null": ["status"]},
        {"unique": ["id"]},
        {"accepted_values": {"column": "status", "values": ["open", "paid"]}},
        {"expect": "amount >= 0"},
        {"row_count": {"min": 5}},
        {"accepted_values": {"column": "id", "values": [1, 2, 3]}},
    ]
    lake.table("scd1", "id, status, amount", checks=checks, merge={"delete_when": "status = 'D'"})
    assert refused(lake, ROWS).removeprefix("PT5011 ").split("; ") == [
        "check not_null(status): 1 row(s) fail, such as (id=3, status=NULL)",
        "check unique(id): 2 row(s) fail, such as (id=3)",
        "check accepted_values(status): 1 row(s) fail, such as (id=2, status=odd)",
        "check expect(amount >= 0): 1 row(s) fail, such as (id=2, amount=-1)",
        "check row_count(min 5): there are 4 row(s)",
    ]
    assert "no column 'nope'" in refused(lake.table("replace", checks=[{"not_null": "nope"}]), "(1, 'a')")


def test_rows_are_left_out_before_duplicates_are_and_do_not_count_as_missing(lake):
    checks = [{"expect": "v <> 'z'", "on_fail": "drop"}, {"expect": "v <> 'b'", "on_fail": "warn"}]
    lake.table("scd1", checks=checks, merge={"snapshot": True}).put("(1, 'a'), (2, 'a')")
    result = lake.put("(1, 'z'), (1, 'b'), (2, 'z')")
    assert lake.rows("id, v, _is_deleted") == [(1, "b", False), (2, "a", False)]
    assert [note.endswith("; dropped") for note in result.notes] == [True, False]


def test_a_row_is_quarantined_once_even_after_a_retry_and_whatever_its_type(lake):
    errors = [TimeoutError()]

    def fail_the_table_itself(name, call, *arguments):
        if name == "save" and arguments[1] == "t.a" and errors:
            raise errors.pop()
        return call(*arguments)

    lake.table("replace", checks=[{"expect": "id > 0", "on_fail": "quarantine"}])
    assert lake.put("(1, 7), (-1, 8)", around=fail_the_table_itself).attempts == 2
    lake.put("(1, 'a'), (-2, 'b')")
    assert lake.rows("id, v, _check", "t.a_quarantine") == [
        (-1, "8", "expect(id > 0)"),
        (-2, "b", "expect(id > 0)"),
    ]
    assert lake.rows() == [(1, "a")]


def test_references_and_the_test_command(lake):
    parent = {"sql": "SELECT 1 AS id, 'x' AS v", "business_key": ["id"], "unknown_member": True}
    parent["checks"] = [{"not_null": ["v"]}]
    child = {"sql": "SELECT * FROM VALUES (1, 1), (2, -1), (3, NULL), (4, 7) AS t(id, parent)"}
    reference = {"references": {"column": "parent", "table": "t.parent", "key": "id"}}
    lake.pipeline({"t.a": child | {"checks": [reference | {"on_fail": "warn"}]}, "t.parent": parent})
    assert lake.run().results["t.a"].notes == ("check references(parent): 1 row(s) fail, such as (parent=7)",)
    assert lake.cli("test").exit_code == 0
    lake.pipeline({"t.a": child | {"checks": [reference]}, "t.parent": parent, "t.new": parent})
    result = lake.cli("test", "--json")
    statuses = {each["table"]: each["status"] for each in json.loads(result.stdout)["checks"]}
    assert (result.exit_code, statuses) == (1, {"t.parent": "passed", "t.a": "failed", "t.new": "failed"})


@pytest.mark.parametrize("text", ["it's \\ ${env:HOME} -- \""])
def test_a_variable_reaches_sql_and_python_as_it_is(lake, text):
    lake.pipeline(
        {
            "t.a": {"sql": "SELECT '${v}' AS v"},
            "t.b": {"py": "result = spark.createDataFrame([(vars['v'],)], 'v string')"},
        }
    )
    lake.run(vars={"v": text})
    assert lake.rows("v") == lake.rows("v", "t.b") == [(text,)]
