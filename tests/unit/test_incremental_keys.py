"""What `validate` makes of `incremental`, `window` and `skip_unchanged`."""

import pytest

from pipetree.graph.basis import basis_of

E, P = "t.e", "t.p"
PARENTS = {E: {"strategy": "append"}, P: {}}
ACCEPTED = [
    "SELECT * FROM t.e",
    "TABLE t.e",
    "SELECT to_date(ts) AS day, sum(x) FROM t.e WHERE x > 0 GROUP BY 1 HAVING sum(x) > 1 ORDER BY 2",
    "SELECT day, count(*) AS n FROM t.e GROUP BY ALL",
    "WITH a(day, y) AS (SELECT CAST(ts AS date), x FROM t.e) SELECT * FROM (SELECT day, y FROM a) b",
    "CREATE TEMP VIEW a AS SELECT * FROM t.e; SELECT day FROM a",
    "SELECT day, name FROM t.e, t.p WHERE pid = id",
    "SELECT e.day, p.name FROM t.p p RIGHT JOIN t.e e USING (id)",
    "SELECT e.*, p.* FROM t.e e JOIN t.p p ON e.ts BETWEEN p.a AND p.b",
    "SELECT day, x FROM t.e UNION ALL SELECT d, y FROM t.p",
    "SELECT * FROM t.e UNION ALL SELECT * FROM t.p",
    "SELECT * FROM (SELECT *, row_number() OVER (PARTITION BY day, id ORDER BY x) AS n FROM t.e) WHERE n <= 10",
    "SELECT to_date(ts) AS day, rank() OVER w AS n FROM t.e GROUP BY 1, id "
    "WINDOW w AS (PARTITION BY TO_DATE(ts) ORDER BY sum(x))",
    "SELECT e.day, x / total FROM t.e e JOIN (SELECT day, sum(x) AS total FROM t.e GROUP BY day) s ON s.day = e.day",
    "SELECT day FROM t.e WHERE id IN (SELECT id FROM t.p)",
    "SELECT day, item FROM t.e LATERAL VIEW explode(items) i AS item",
    "SELECT s.day, 'today' AS label FROM t.e",
]
REFUSED = {
    "SELECT day FROM t.e ORDER BY x LIMIT 10": "LIMIT",
    "SELECT * FROM (SELECT day FROM t.e LIMIT 10)": "LIMIT",
    "(SELECT day FROM t.e) UNION ALL (SELECT day FROM t.e LIMIT 1)": "LIMIT",
    "SELECT max(day) AS day FROM t.e GROUP BY id": "the aggregate MAX(day), which is not in GROUP BY",
    "SELECT DATE '2026-01-01' AS day, count(*) FROM t.e": "an aggregate without GROUP BY",
    "SELECT day, sum(x) FROM t.e GROUP BY ROLLUP (day)": "ROLLUP",
    "SELECT day, sum(x) FROM t.e GROUP BY day, id WITH CUBE": "CUBE",
    "SELECT day, sum(x) OVER (ORDER BY day) FROM t.e": "the window SUM(x) OVER",
    "SELECT day, lag(x) OVER (PARTITION BY id ORDER BY day) FROM t.e": "PARTITION BY lacks the slice",
    "SELECT day FROM t.e QUALIFY row_number() OVER (PARTITION BY id ORDER BY ts) = 1": "PARTITION BY",
    "SELECT day FROM t.e WHERE x > (SELECT avg(x) FROM t.e)": "the subquery in WHERE",
    "WITH a AS (SELECT x FROM t.e) SELECT day, (SELECT max(x) FROM a) FROM t.e": "the subquery in SELECT",
    "SELECT a.day FROM t.e a JOIN t.e b ON a.id = b.id": "JOIN of t.e with itself",
    "SELECT a.day FROM t.e a JOIN t.e b ON a.day = date_add(b.day, 1)": "JOIN of t.e with itself",
    "SELECT day FROM t.e, (SELECT sum(x) AS total FROM t.e)": "t.e",
    "SELECT id, x FROM t.e": "no column 'day'",
    "SELECT explode(days) AS day FROM t.e": "EXPLODE",
    "SELECT * FROM t.e PIVOT (sum(x) FOR id IN (1, 2))": "PIVOT",
    "FROM t.e |> SET day = date_add(day, 1)": "|>",
    "SELECT * FROM IDENTIFIER('t.e')": "IDENTIFIER",
    "SELECT * FROM t.e VERSION AS OF 1": "earlier version",
    "SELECT * FROM t.a": "its own table",
    "SELECT * FROM e": "without a schema",
    "SELECT * FROM parquet.`/data/e`": "parquet files",
    "SELECT day FROM t.e WHERE day < current_date": "current_date",
    "SELECT day, now() FROM t.e": "now()",
    "SELECT day, unix_timestamp() FROM t.e": "unix_timestamp()",
    "SELECT day FROM t.e WHERE day >= DATE 'yesterday'": "'yesterday'",
    "SELECT day FROM t.e WHERE rand() < 0.5": "rand()",
    "SELECT day FROM t.e TABLESAMPLE (10 PERCENT)": "TABLESAMPLE",
    "SELECT day, my_udf(x) FROM t.e": "my_udf()",
    "SELECT day, '${env:HOME}' FROM t.e": "${",
}


def sliced(folder, sql):
    folder.pipeline({**PARENTS, "t.a": {"sql": sql, "incremental": {"by": ["day"]}}})


@pytest.mark.parametrize("sql", ACCEPTED)
def test_a_query_whose_slices_stand_alone_is_accepted(folder, sql):
    sliced(folder, sql)
    assert folder.load().pipeline.tables["t.a"].sliced_by == ("day",)


@pytest.mark.parametrize("sql", REFUSED)
def test_any_other_is_refused_by_its_clause(folder, sql):
    sliced(folder, sql)
    error = folder.refusal()
    assert (error.code, "incremental.by" in str(error)) == ("PT2006", True)
    assert REFUSED[sql] in str(error)


def test_ctes_that_double_are_refused_quickly(folder):
    steps = (f"c{n + 1} AS (SELECT day FROM c{n} UNION ALL SELECT day FROM c{n})" for n in range(60))
    sliced(folder, f"WITH c0 AS (SELECT day FROM t.e), {', '.join(steps)} SELECT day FROM c60")
    assert "more than 2,000" in str(folder.refusal())


NEW = {"sql": "SELECT * FROM t.e", "strategy": "append", "incremental": {"new_rows_of": "e"}}
FILES = {"system": "files", "object": "o"}


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"incremental": {}}, "exactly one of"),
        ({"incremental": {"by": "day"}, "strategy": "append"}, "needs the strategy replace"),
        ({"incremental": {"by": "day"}, "py": "result = 1"}, "SQL logic"),
        ({"incremental": {"by": "day"}, "window": {"column": "day", "last": "3d"}}, "exclude"),
        ({"window": {"column": "day", "last": "3d"}, "strategy": "append"}, "needs the strategy replace"),
        ({"window": {"column": "day", "last": "3"}}, "such as 3d"),
        ({"window": {"column": "day", "last": "0d"}}, "such as 3d"),
        ({"sql": "SELECT '${window_from}'"}, "no variable is named 'window_from'"),
        (NEW | {"strategy": "replace"}, "would throw the rest away"),
        (NEW | {"strategy": "scd1", "business_key": "id", "merge": {"snapshot": True}}, "merge.snapshot"),
        (NEW | {"sql": "SELECT * FROM t.p", "incremental": {"new_rows_of": "t.p"}}, "t.p is replaced whole"),
        (NEW | {"incremental": {"new_rows_of": "t.ee"}}, "Did you mean"),
        (NEW | {"sql": "SELECT * FROM t.p"}, "does not read t.e"),
        (NEW | {"sql": "SELECT * FROM IDENTIFIER('t.e')"}, "by its plain name"),
        ({"source": FILES | {"new_rows": True}, "strategy": "append"}, "type: delta"),
        ({"source": FILES, "strategy": "append", "incremental": {"new_rows_of": "e"}}, "needs `logic`"),
    ],
)
def test_keys_that_cannot_work_are_refused(folder, keys, words):
    folder.pipeline({**PARENTS, "t.a": keys}, systems={"files": {"type": "csv", "path": "a.csv"}})
    assert words in str(folder.refusal())


@pytest.mark.parametrize(
    ("sql", "words"),
    [
        ("SELECT id, sum(x) FROM t.e GROUP BY id", "aggregates"),
        ("SELECT * FROM t.e WHERE NOT _is_deleted", "a delete never reaches"),
    ],
)
def test_new_rows_that_are_aggregated_or_lose_their_deletes_get_a_warning(folder, caplog, sql, words):
    folder.pipeline({**PARENTS, "t.a": NEW | {"sql": sql}})
    assert folder.load().tree.parents["t.a"] == (E,)
    assert words in caplog.text
    assert "by:" in caplog.text


@pytest.mark.parametrize(
    ("code", "doubt"),
    [
        ("import helper\nresult = helper.rows(spark)", None),
        ("result = spark.table('t.e').withColumn('at', F.current_timestamp())", "current_timestamp"),
        ("result = spark.sql('SELECT rand() FROM t.e')", "rand"),
        ("import clock\nresult = spark.table('t.e')", "today"),
        ("result = spark.read.option('header', True).csv('a.csv')", "csv"),
        ("result = spark.read.format('jdbc').load()", "a database"),
        ("result = spark.table(name())", "only at run time"),
    ],
)
def test_deterministic_python_is_still_read_for_what_has_no_version(folder, code, doubt):
    folder.write("helper.py", "from pack import inner\ndef rows(spark):\n    return spark.table('t.p')")
    folder.write("pack/inner.py", "")
    folder.write("clock.py", "import datetime\nday = datetime.date.today()")
    folder.pipeline({**PARENTS, "t.a": {"py": code, "deterministic": True}})
    pipeline = folder.load().pipeline
    basis = basis_of(pipeline, pipeline.tables["t.a"])
    if doubt:
        assert doubt in basis.doubt
    else:
        assert (basis.doubt, basis.tables, sorted(basis.imports)) == (
            None,
            [P],
            ["0/helper.py", "0/pack/inner.py"],
        )


@pytest.mark.parametrize(
    ("arguments", "code", "words"),
    [
        (["--from", "2026-02-30"], 2, "--from"),
        (["--from", "2026-02-02", "--to", "2026-02-01"], 1, "lies after"),
        (["--from", "2026-02-02", "--init"], 1, "takes everything"),
        (["--to", "2026-02-02", "--select", "t.p"], 1, "none is selected"),
        (["--resume", "--force"], 2, "leave them out"),
    ],
)
def test_a_backfill_that_cannot_be_is_refused(folder, arguments, code, words):
    folder.pipeline({P: {}, "t.a": {"window": {"column": "day", "last": "3d"}}})
    result = folder.cli("run", *arguments)
    assert (result.exit_code, words in result.output) == (code, True), result.output
