"""`validate --schemas` and `run --check-schemas`."""

import re

from tests.helpers import cli

CHAIN = {
    "t.a": {
        "sql": "SELECT 1 AS id, 'x' AS v",
        "strategy": "scd2",
        "business_key": ["id"],
        "surrogate_key": "sk",
    },
    "t.b": {"py": "result = spark.read.table('t.a').where('_is_current').select('sk', 'id', 'v')"},
    "u.b": {
        "sql": "SELECT t.b.*, b.id + 1 AS n FROM t.b",
        "checks": [{"references": {"column": "id", "table": "a"}}],
    },
    "u.d": {"sql": "SELECT sk, v FROM u.b"},
}


def validate(lake, tables):
    lake.pipeline(tables, engine={"warehouse": "warehouse"})
    return lake.cli("validate", "--schemas")


def test_on_an_empty_warehouse_nothing_is_written(lake):
    assert validate(lake, CHAIN).exit_code == 0
    broken = {
        "t.a": CHAIN["t.a"],
        "u.d": {"sql": "SELECT gone FROM u.b"},
        "u.e": {"sql": "SELECT * FROM u.d"},
        "u.keyless": {"sql": "SELECT v FROM u.b", "strategy": "scd1", "business_key": ["id"]},
        "u.peeks": {"py": "result = spark.range(spark.table('t.a').first().id)"},
    }
    result = validate(lake, CHAIN | broken)
    errors = sorted(line for line in result.stderr.splitlines() if line.startswith("error"))
    assert (result.exit_code, len(errors), lake.warehouse.exists()) == (1, 2, False)
    assert "PT5003 u.keyless: the batch has no column 'id'" in errors[0]
    assert re.match("error: PT5012 u.d: .*gone", errors[1])
    assert "u.e is not checked" in result.stderr
    assert "u.peeks is not checked" in result.stderr


def test_drift_that_the_policy_refuses_stops_a_checked_run_before_any_table(lake):
    child = {"sql": "SELECT * FROM t.a", "strategy": "append", "schema_policy": "fail"}
    lake.pipeline({"t.a": {}, "t.b": child})
    lake.run()
    assert (
        "PT5004 t.b: 'more' is new"
        in validate(lake, {"t.a": {"sql": "SELECT 1 AS id, 2 AS more"}, "t.b": child}).stderr
    )
    assert (lake.cli("run", "--check-schemas").exit_code, lake.versions()) == (1, 1)
    assert (lake.cli("run", "--check-schemas", "--init").exit_code, lake.versions()) == (0, 2)


def test_the_starter_project_runs(lake):
    cli("init", lake.path)
    for command in (["validate", "--schemas"], ["run"], ["test"]):
        result = lake.cli(*command)
        assert result.exit_code == 0, result.output
    assert lake.rows("city, amount, currency", "gold.sales") == [("Oslo", 200, "EUR"), ("Rome", 45, "EUR")]
