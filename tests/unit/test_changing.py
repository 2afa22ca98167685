"""What environments, renames, unit tests and `validate --strict` refuse before any engine starts."""

import pytest

from pipetree import PipetreeError, run_pipeline
from pipetree.graph.redirect import redirected
from pipetree.graph.scripts import without_layout
from pipetree_fakes import FakeAdapter


@pytest.mark.parametrize(
    ("name", "said"),
    [
        ("pr-1", "is not a name"),
        ("", "is not a name"),
        ("../x", "is not a name"),
        ("DEV", "collides with the declared schema t__dev"),
        ("dev__x", "collides with the declared schema t__dev"),
        ("t", "collides with the declared schema t"),
    ],
)
def test_an_environment_needs_a_name_of_its_own(folder, name, said):
    folder.pipeline({"t.a": {}, "t__dev.a": {}})
    assert said in folder.cli("run", "--env", name).stderr
    assert folder.load(env="devel").pipeline.environment == "devel"


def test_an_adapter_without_environments_never_writes_production_in_their_place(folder):
    folder.pipeline({"t.a": {}})
    with pytest.raises(PipetreeError, match="no environments"):
        run_pipeline(folder.config, adapter=(fake := FakeAdapter()), env="dev")
    assert fake.rows("t.a") == []


@pytest.mark.parametrize(
    "arguments",
    [
        "run --fresh",
        "diff",
        "plan --rows --env dev",
        "plan --format markdown",
        "prune --yes",
        "test --unit --rebuild",
    ],
)
def test_flags_that_make_no_sense_are_wrong_usage(folder, arguments):
    folder.pipeline({"t.a": {}})
    assert folder.cli(*arguments.split()).exit_code == 2


@pytest.mark.parametrize(
    ("keys", "said"),
    [
        ({"renamed_from": "b"}, "write schema.table"),
        ({"renamed_from": "T.b"}, "t.b is still declared"),
        ({"renamed_from": "t.old"}, "is the old name of t.b too"),
        ({"columns": {"x": {"renamed_from": "y"}, "y": {"renamed_from": "x"}}}, "part of another rename"),
        ({"columns": {"x": {"renamed_form": "y"}}}, "Did you mean 'renamed_from'?"),
    ],
)
def test_a_rename_must_be_safe_to_leave_in_the_file(folder, keys, said):
    folder.pipeline({"t.b": {"renamed_from": "t.old"}, "t.a": keys})
    assert said in str(folder.refusal())


@pytest.mark.parametrize(
    ("keys", "said"),
    [
        (
            {"sql": "SELECT *\nFROM t.peple"},
            "t_b.sql:2: no table is named 't.peple'. Did you mean 't.people'?",
        ),
        ({"py": "result = spark.table('t.folk')"}, "It is now t.people"),
        ({"sql": "SELECT (1 FROM", "depends_on": []}, "does not parse"),
        ({"merge": {"snapshot": True}}, "has no effect"),
    ],
)
def test_strict_validation_refuses_what_a_plain_one_lets_pass(folder, keys, said):
    outside = {"sql": "SELECT * FROM other.x, lake.t.y"}
    folder.pipeline({"t.people": outside | {"renamed_from": "t.folk"}, "t.b": keys})
    strict = folder.cli("validate", "--strict")
    assert (folder.cli("validate").exit_code, strict.exit_code, strict.stderr.count("error:")) == (0, 1, 1)
    assert said in strict.stderr


@pytest.mark.parametrize(
    ("test", "said"),
    [
        ("{table: t.bb, runs: [{expect: []}]}", "x.table: no table is named 't.bb'. Did you mean 't.b'"),
        ("{table: b, runs: [{given: {t.aa: []}, expect: []}]}", "reads no 't.aa'. Did you mean 't.a'?"),
        ("{table: b, runs: [{expect: []}]}", "the first run needs rows for t.a"),
        ("{table: b, runs: [{given: {a: [{id: 1}]}}]}", "checks nothing"),
        ("{table: b, runs: [{given: {a: [{city: a}, {citty: b}]}, expect: []}]}", "other rows have 'city'"),
        (
            "{table: b, types: {a: {citty: int}}, runs: [{given: {a: [{city: 1}]}, expect: []}]}",
            "Did you mean 'city'?",
        ),
        ("{table: b, runs: [{given: {a: a.xlsx}, expect: []}]}", "CSV, JSON or Parquet"),
        ("{table: b, runs: [{given: {a: [1]}, expect: []}]}", "each a mapping"),
        ("{table: b, runs: [{given: {a: []}, expect_error: broken}]}", "is no error code"),
        ("{table: b, runs: [{given: {a: []}, expects: []}]}", "Did you mean 'expect'"),
    ],
)
def test_a_wrong_unit_test_gets_its_line_and_stops_no_run(folder, test, said):
    folder.pipeline({"t.a": {}, "t.b": {"sql": "SELECT * FROM t.a"}})
    text = folder.config.read_text() + f"unit_tests:\n  x: {test}"
    folder.config.write_text(text)
    result = folder.cli("validate")
    assert (said in result.stderr, f"yaml:{len(text.splitlines())}: unit_tests.x" in result.stderr) == (
        True,
        True,
    ), result.stderr
    assert folder.cli("plan").exit_code == 0


def test_a_layer_may_still_be_called_unit_tests(folder):
    folder.pipeline({"unit_tests.a": {}})
    assert "no unit tests" in folder.cli("test", "--unit").stdout


@pytest.mark.parametrize(
    ("sql", "wanted"),
    [
        ("SELECT main.t.a.id FROM main.t.a", "SELECT `a`.id FROM v AS `a`"),
        ("SELECT * FROM other.t.a, t.a x", "SELECT * FROM other.t.a, v x"),
        ("SELECT * FROM IDENTIFIER(concat('t', '.a')) WHERE (1)", "SELECT * FROM v AS `a` WHERE (1)"),
        ("INSERT INTO t.a SELECT * FROM t.a", "INSERT INTO t.a SELECT * FROM v AS `a`"),
        ("SELECT * FROM t.a VERSION AS OF 1", "SELECT * FROM t.a VERSION AS OF 1"),
    ],
)
def test_only_reads_of_the_table_itself_are_redirected(sql, wanted):
    assert redirected(sql, {"t.a": "v"}, "main") == wanted


@pytest.mark.parametrize(
    ("one", "other", "is_same"),
    [
        ("SELECT a FROM t GROUP BY a", "select a\n  from t -- why\n group   by a ;", True),
        ("SELECT 'a -- b'", "SELECT 'a -- c'", False),
        ("SELECT 'select'", "SELECT 'SELECT'", False),
        ("SELECT 1 AS date", "SELECT 1 AS Date", False),
        ("SELECT a b", "SELECT ab", False),
        ("SELECT 'unclosed", "SELECT 'Unclosed", False),
    ],
)
def test_comments_and_layout_are_no_change(one, other, is_same):
    assert (without_layout(one) == without_layout(other)) == is_same
