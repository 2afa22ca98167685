import json
import textwrap
from xml.etree import ElementTree

import pytest

from tests.helpers import process

TABLES = """
systems: {files: {type: csv, path: nowhere.csv, options: {sep: ";"}}}
vars: {unit: EUR}
raw:
  tables:
    people: {source: {system: files, object: people}, strategy: scd2, business_key: id}
silver:
  tables:
    people:
      logic: people.sql
      strategy: scd2
      business_key: id
      surrogate_key: sk
      incremental: {new_rows_of: raw.people}
      checks: [{expect: id > 0}]
    prices: {logic: prices.py, strategy: replace, checks: [{references: {column: id, table: silver.people}}]}
unit_tests:
"""
PASSING = """
a_move_opens_a_version:
  table: silver.people
  runs:
    - given: {raw.people: [{id: 1, city: Oslo}]}
    - given: {raw.people: [{id: 1, city: Rome}]}
      expect: [{city: Oslo, _is_current: false, sk: 1}, {city: Rome, _is_current: true, sk: 2}]
    - given: {people: [{id: -1, city: Rome}]}
      expect_error: PT5011
values_keep_their_types:
  table: prices
  vars: {unit: "it's"}
  types: {raw.people: {id: bigint, labels: "map<string, int>"}}
  runs:
    - given:
        raw.people:
          - {id: 1, price: 0.1, at: 2026-03-29 03:30:00, code: 007, tags: [1, 2], labels: {a: 1}, s: {x: 1}}
          - {id: 2, price: 10, at: null, code: "${x}"}
          - {id: 3, _is_current: false}
        silver.people: [{id: 1}, {id: 2}]
      expect:
        - {id: 2, price: 10.2, code: "${x}", unit: "it's"}
        - {id: 1, price: 0.3, at: 2026-03-29T01:30:00Z, code: 007, unit: "it's",
           tags: [1, 2], labels: {a: 1}, s: {x: 1}}
a_source_is_read_with_its_options:
  table: raw.people
  runs:
    - {given: {source: people.csv}, expect: [{id: 1, city: Tromsø}]}
"""


def project(folder, tests):
    folder.write("people.sql", "SELECT id, city FROM raw.people")
    folder.write(
        "prices.py",
        """
        from pyspark.sql import functions as F
        people = spark.table("raw.people").where("_is_current")
        result = people.withColumn("price", F.expr("price + 0.2")).withColumn("unit", F.lit(vars["unit"]))
        """,
    )
    folder.write("people.csv", "id;city\n1;Tromsø\n")
    folder.write("pipeline.yaml", TABLES + textwrap.indent(textwrap.dedent(tests), "  "))


def line_of(folder, text):
    return next(
        number for number, line in enumerate(folder.config.read_text().split("\n"), 1) if text in line
    )


@pytest.mark.engines("spark", "sail", soak=["connect"])
def test_tables_are_tested_after_the_merge_and_nothing_is_stored(lake):
    lake.set_zone("Europe/Berlin")
    project(lake, PASSING)
    result = lake.cli("test", "--unit")
    assert (result.exit_code, result.stdout.split("\n")[-2]) == (0, "3 passed"), result.output
    assert not lake.warehouse.exists()
    assert [row[0] for row in lake.spark.sql("SHOW DATABASES").collect()] == ["default"]


FAILING = {
    "{given: {raw.people: [{id: 1, city: <a>}]}, expect: [{city: b}, {city: b}]}": (
        "missing     city=b  (2 times)\n  unexpected  city=<a>"
    ),
    "{given: {raw.people: [{id: 2, city: a}]}, expect: []}": "unexpected  sk=1, id=2",
    "{given: {raw.people: [{id: 3, city: a}]}, expect: [{citty: a}]}": "no column 'citty'. Did you mean 'city'?",
    "{given: {raw.people: [{id: 4, citty: a}]}, expect: []}": "no column 'citty' here. Did you mean 'city'?",
    "{given: {raw.people: [{id: 5, city: a}]}, expect: [{id: 5.4}]}": "'5.4' is no int",
    "{given: {raw.people: [{id: 6, city: a}]}, expect_error: PT5011}": "should have failed with PT5011",
    "{given: {raw.people: [{id: -7, city: a}]}, expect_error: PT5004}": "PT5011",
    "{given: {raw.people: []}, expect: []}": "list them in `types`",
}


def test_a_failure_shows_its_line_and_the_rows_that_differ(folder):
    project(
        folder,
        "".join(f"t{n}: {{table: silver.people, runs: [{run}]}}\n" for n, run in enumerate(FAILING))
        + PASSING,
    )
    arguments = ("--engine", "sail", "--select", "silver.people", "--json", "--junit", "out/report.xml")
    result = process("test", "--unit", *arguments, cwd=folder.path)
    *failed, passed = json.loads(result.stdout)["unit_tests"]
    assert (result.returncode, passed["status"]) == (1, "passed")
    for (run, said), each in zip(FAILING.items(), failed, strict=True):
        assert said in each["message"]
        assert f"pipeline.yaml:{line_of(folder, run)}: unit_tests.{each['test']}" in each["message"]
    suite = ElementTree.parse(folder.path / "out/report.xml").find("testsuite")
    assert (suite.get("tests"), suite.get("failures"), "city=<a>" in suite.find("testcase/failure").text) == (
        "9",
        "8",
        True,
    )
    assert not (folder.path / "spark-warehouse").exists()
