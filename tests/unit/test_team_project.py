"""Several files, templates, views, lineage and queries, as far as no engine is needed."""

import json

import pytest

from pipetree import run_pipeline
from pipetree.config import document
from pipetree_fakes import FakeAdapter

MAIN = "include: ['models/**/*.yaml']\ndefaults: {strategy: replace}\nt: {tables: {a: {logic: a.sql}}}\n"


def several(folder, **files):
    folder.write("a.sql", "SELECT 1 AS id")
    folder.write("pipeline.yaml", MAIN)
    for name, text in files.items():
        folder.write(f"models/{name}/it.yaml", text)
        folder.write(f"models/{name}/b.sql", "SELECT * FROM t.a")


def test_a_layer_spans_files_and_paths_start_at_their_own(folder):
    several(
        folder,
        one="t: {tables: {b: {logic: b.sql}}}\nsystems: {s: {type: csv, path: '../${x}/{object}.csv'}}",
        two="t: {tables: {c: {source: {system: s, object: o}, strategy: append}}}\nvars: {x: in}",
        empty="",
    )
    project = folder.load()
    assert project.tree.parents == {"t.a": (), "t.b": ("t.a",), "t.c": ()}
    assert (project.pipeline.systems["s"].path, project.pipeline.tables["t.c"].strategy) == (
        "models/in/{object}.csv",
        "append",
    )


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("t:\n  tables:\n    b: {logic: b.sql, strategy: nope}", ["one/it.yaml:3: t.tables.b.strategy"]),
        ("\nt: {tables: {a: {logic: b.sql}}}", ["one/it.yaml:2", "declared twice", "pipeline.yaml:3"]),
        (
            "u: {tables: {A: {logic: b.sql, table_schema: t}}}",
            ["one/it.yaml:1", "on line 3 of", "pipeline.yaml"],
        ),
        ("t: {tables: {b: {logic: a.sql}}}", ["models/one/a.sql does not exist"]),
        ("engine: {type: sail}", ["`engine` belongs in pipeline.yaml"]),
        ("include: more.yaml", ["`include` belongs in"]),
        ("- a list", ["expected a mapping"]),
        ("t: [", ["one/it.yaml:2", "not valid YAML"]),
    ],
)
def test_an_error_names_the_included_file(folder, text, said):
    several(folder, one=text)
    assert [each for each in said if each not in str(folder.refusal())] == [], folder.refusal()


def test_a_pattern_must_match_and_the_limits_hold_for_the_sum(folder, monkeypatch):
    several(folder)
    assert "matches 'models/**/*.yaml'" in str(folder.refusal())
    several(folder, one="x-a: [1, 2, 3, 4, 5]", two="x-a: [1, 2, 3, 4, 5]")
    monkeypatch.setattr(document, "MAX_VALUES", 28)
    assert "two/it.yaml" in str(folder.refusal())
    monkeypatch.setattr(document, "MAX_BYTES", len(MAIN) + 5)
    assert "one/it.yaml: with it the files are over" in str(folder.refusal())


def test_a_layer_may_still_be_called_include(folder):
    folder.pipeline({"include.a": {}})
    assert list(folder.load().pipeline.tables) == ["include.a"]


def template(folder, text, **macros):
    folder.write("b.sql.j2", text)
    for name, body in macros.items():
        folder.write(f"macros/{name}.sql", body)
    source = {"source": {"system": "s", "object": "o"}}
    folder.pipeline(
        {"t.a": source, "t.b": {"logic": "b.sql.j2"}},
        systems={"s": {"type": "csv", "path": "a"}},
        vars={"n": 2, "off": False, "who": "O'Neil"},
    )


def test_a_template_has_tables_variables_and_macros(folder):
    text = (
        "SELECT {% for i in range(var('n')) %}{{ outer(i) }}, {% endfor %}'{{ var('who') }}', {{ var('none', 7) }}"
        "{% if var('off') %}, never{% endif %} FROM {{ ref('A') }} JOIN {{ source('s', 'o') }} x"
    )
    template(
        folder,
        text,
        a="{% macro outer(i) %}{{ inner(i) }}{% endmacro %}",
        z="{% macro inner(i) %}c{{ i }}{% endmacro %}",
    )
    (compiled,) = json.loads(folder.cli("compile", "--select", "b", "--json").stdout)
    assert (compiled["sql"], compiled["depends_on"]) == (
        r"SELECT c0, c1, 'O\'Neil', 7 FROM t.a JOIN t.a x",
        ["t.a"],
    )


DOUBLING = "{% set n = namespace(v=START) %}{% for i in range(60) %}{% set n.v = STEP %}{% endfor %}{{ n.v }}"


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("SELECT\n{{ nope }}", "b.sql.j2:2: 'nope' is undefined"),
        ("\n\n{{ ref('aa') }}", "b.sql.j2:3: no table is named 'aa'. Did you mean 'a'?"),
        ("{{ source('s', 'p') }}", "no table loads 's.p'. Did you mean 's.o'?"),
        ("{{ var('whom') }}", "PT1014"),
        ("\n{% for %}", "b.sql.j2:2"),
        ("\n{{ broken() }}", "m.sql:2: 'missing' is undefined"),
        ("{{ config(materialized='table') }}", "settings stand in the YAML file"),
        ("{% include '/etc/hostname' %}", "takes in no other"),
        ("{{ ''.__class__.__mro__ }}", "unsafe"),
        ("{# only this #}", "gives no SQL"),
        ("{% for a in range(99999) %}{% for b in range(99999) %}{% endfor %}{% endfor %}", "PT1011"),
        ("{% set all = [1] %}{% for a in all %}{% do all.append(1) %}{% endfor %}", "PT1011"),
        (
            "{% macro m(n) %}{% if n %}{{ m(n - 1) }}{{ m(n - 1) }}{% endif %}{% endmacro %}{{ m(40) }}",
            "PT1011",
        ),
        ("{% macro m() %}{{ m() }}{% endmacro %}{{ m() }}", "PT1011"),
        (DOUBLING.replace("START", "'a'").replace("STEP", "n.v ~ n.v"), "PT1011"),
        (DOUBLING.replace("START", "[1]").replace("STEP", "[n.v, n.v]"), "PT1011"),
        (DOUBLING.replace("START", "3").replace("STEP", "n.v * n.v"), "PT1011"),
        (DOUBLING.replace("START", "'aa'").replace("STEP", "n.v.replace('a', n.v)"), "PT1011"),
        ("{{ 'a' * 10 ** 12 }}", "PT1011"),
        ("{{ 9 ** (9 ** 9) }}", "PT1011"),
        ("{{ 'a' | center(999999999999) }}", "PT1011"),
        ("{{ '%999999999999s' % 'a' }}", "PT1011"),
    ],
)
def test_a_wrong_template_is_refused_with_its_line(folder, text, said):
    template(folder, text, m="{% macro broken() %}\n{{ missing }}{% endmacro %}")
    assert said in str(folder.refusal())


def test_plain_sql_with_jinja_is_told_to_change_its_name(folder):
    folder.pipeline({"t.a": {"sql": "SELECT '{{ a }}' -- {% b %}"}})
    folder.load()
    folder.pipeline({"t.a": {"sql": "SELECT '\n' FROM {{ ref('a') }}"}})
    assert "holds Jinja on line 2. Rename it to t_a.sql.j2" in str(folder.refusal())


VIEW = {"strategy": "view", "sql": "SELECT id FROM t.a"}


def test_a_run_knows_only_stored_tables_and_a_selection_passes_through_views(folder, caplog):
    folder.pipeline({"t.a": {}, "t.v": VIEW, "t.b": {"sql": "SELECT * FROM t.v"}, "t.c": {}})
    assert [each["name"] for each in json.loads(folder.cli("ls", "--select", "+b", "--json").stdout)] == [
        "t.a",
        "t.v",
        "t.b",
    ]
    assert [each["name"] for each in json.loads(folder.cli("plan", "--select", "v+", "--json").stdout)] == [
        "t.b"
    ]
    assert "Every invariant held" in folder.cli("simulate", "--runs", 20).stdout
    caplog.clear()
    run_pipeline(folder.config, adapter=FakeAdapter(), select="b c")
    assert list(run_pipeline(folder.config, adapter=FakeAdapter(), select="a").results) == [
        "t.a",
        "t.c",
        "t.b",
    ]
    assert caplog.messages == [
        "dependents are left behind, and keep their older rows and _execution_id: t.b. --with-dependents adds them"
    ]


@pytest.mark.parametrize(
    ("view", "reader", "said"),
    [
        ({"checks": [{"unique": "id"}]}, {}, "so it has no `checks`"),
        ({"sql": "SELECT * FROM t.v"}, {}, "reads neither itself"),
        ({"sql": "SELECT * FROM t.b"}, {"sql": "SELECT * FROM t.v"}, "form a cycle"),
        ({"sql": "SELECT (1"}, {}, "so a view cannot be used"),
        ({}, {"checks": [{"references": {"column": "id", "table": "v"}}]}, "only logic can read"),
        (
            {"sql": "SELECT id FROM t.a LIMIT 1"},
            {"sql": "SELECT * FROM t.v", "incremental": {"by": "id"}},
            "LIMIT",
        ),
    ],
)
def test_what_a_view_cannot_do_is_refused(folder, view, reader, said):
    folder.pipeline({"t.a": {}, "t.v": VIEW | view, "t.b": reader})
    assert said in str(folder.refusal())


def test_a_template_that_cannot_be_compiled_for_its_view_shows_the_rendered_line(folder):
    folder.write("b.sql.j2", "{# first #}\nSELECT {{ 'a b ' * 2 }}FROM t.v")
    folder.pipeline({"t.a": {"sql": "SELECT 1 AS id"}, "t.v": VIEW, "t.b": {"logic": "b.sql.j2"}})
    assert "The line reads 'SELECT a b a b FROM t.v'" in str(folder.refusal())


def test_views_that_double_each_other_are_refused(folder):
    views = {
        f"t.v{n + 1}": VIEW | {"sql": f"SELECT * FROM t.v{n} UNION ALL SELECT * FROM t.v{n}"}
        for n in range(40)
    }
    folder.pipeline({"t.v0": {}} | views)
    assert "Store one of them" in str(folder.refusal())


TRACED = {
    "raw.a": {"source": {"system": "s", "object": "a"}},
    "raw.b": {"source": {"system": "s", "object": "b"}},
    "t.view": {
        "strategy": "view",
        "sql": "WITH s AS (SELECT * FROM raw.a) SELECT id, x + y AS total FROM s WHERE z",
    },
    "t.star": {"sql": "SELECT * EXCEPT (id), 1 AS one FROM t.view"},
    "t.both": {"sql": "SELECT id, which, b.n FROM raw.a FULL JOIN raw.b b USING (id)"},
    "t.py": {"py": "result = spark.table('t.star')"},
    "t.last": {
        "sql": "SELECT item AS v, (SELECT max(x) FROM other.o) AS top FROM t.py LATERAL VIEW explode(items) e AS item"
    },
}


@pytest.mark.parametrize(
    ("column", "upstream", "downstream", "unknown"),
    [
        ("star.total", ["t.view.total", "raw.a.x", "raw.a.y"], [], ([], ["t.py"])),
        ("raw.a.x", [], ["t.view.total", "t.star.total"], ([], ["t.both", "t.py"])),
        ("t.both.ID", ["raw.a.id", "raw.b.id"], [], ([], [])),
        ("both.which", [], [], (["t.both"], [])),
        ("last.v", ["t.py.items"], [], (["t.py"], [])),
        ("last.top", ["other.o.x"], [], ([], [])),
    ],
)
def test_lineage_follows_what_it_can_read_and_guesses_nothing(folder, column, upstream, downstream, unknown):
    folder.pipeline(TRACED, systems={"s": {"type": "csv", "path": "x"}})
    found = json.loads(folder.cli("lineage", column, "--json").stdout)
    assert [found[key] for key in ("upstream", "downstream", "unknown_upstream", "unknown_downstream")] == [
        upstream,
        downstream,
        *unknown,
    ]
    assert "Did you mean 'total'?" in folder.cli("lineage", "star.totl").stderr
    assert "unknown: t.py has Python logic" in folder.cli("lineage", "last.v").stdout


@pytest.mark.parametrize(
    "statement",
    [
        "DROP TABLE t.a",
        "SELECT 1; DELETE FROM t.a",
        "WITH x AS (SELECT 1) DELETE FROM t.a",
        "WITH x AS (SELECT 1) INSERT INTO t.a SELECT * FROM x",
        "FROM t.a INSERT OVERWRITE TABLE t.a SELECT 1",
        "CREATE TEMP VIEW v AS SELECT 1; SELECT * FROM v",
        "SET a = 1",
        "SELECT (",
        "",
    ],
)
def test_sql_refuses_anything_but_a_query(folder, statement):
    folder.pipeline({"t.a": {}})
    assert "PT3009" in folder.cli("sql", statement).stderr
