import pytest

from pipetree.graph.python_reads import python_reads
from pipetree.graph.sql_reads import sql_reads


@pytest.mark.parametrize(
    ("sql", "tables"),
    [
        ("SELECT * FROM a.x JOIN Cat.B.Y USING (id)", "a.x b.y"),
        ("SELECT (SELECT 1 FROM a.x), id IN (SELECT id FROM `a`.`y`) FROM z", "a.x a.y z"),
        ("SELECT 'FROM a.x' -- FROM a.y\n/* JOIN a.z */ FROM a.w", "a.w"),
        ("WITH x AS (SELECT * FROM x) SELECT * FROM x JOIN a.x", "x a.x"),
        ("WITH x AS (SELECT 1), y AS (SELECT * FROM x) SELECT * FROM y", ""),
        ("WITH y AS (SELECT * FROM x), x AS (SELECT 1) SELECT * FROM y", "x"),
        ("SELECT * FROM (WITH x AS (SELECT 1) SELECT * FROM x) JOIN x", "x"),
        ("WITH RECURSIVE x AS (SELECT 1 UNION ALL SELECT * FROM x) SELECT * FROM x", ""),
        ("SELECT * FROM range(3), explode(array(1)), VALUES (1) AS v(a)", ""),
        ("SELECT * FROM delta.`/data/x` JOIN parquet.`s3://b/y`", ""),
        ("SELECT * FROM a.x LATERAL VIEW explode(items) e AS item", "a.x"),
        ("SELECT /*+ BROADCAST(y) */ * FROM a.x y", "a.x"),
        ("SELECT * FROM a.x VERSION AS OF 3", "a.x"),
        ("SELECT * FROM IDENTIFIER('a.x')", "a.x"),
        ("SELECT * FROM IDENTIFIER('a' || '.' 'x') JOIN IDENTIFIER(concat('a.', 'y'))", "a.x a.y"),
        ("TABLE a.x", "a.x"),
        ("WITH c AS (TABLE x) TABLE c UNION ALL TABLE a.y", "x a.y"),
        ("SELECT DISTINCT table FROM a.x WHERE id IN (TABLE a.y)", "a.x a.y"),
        ("FROM a.x |> SET n = (SELECT max(n) FROM a.y), m = 2 |> DROP k, `l` |> OFFSET 1", "a.x a.y"),
        ("SELECT * FROM (FROM a.x |> UNION ALL TABLE a.y |> EXCEPT SELECT * FROM a.z)", "a.x a.y a.z"),
        ("SELECT v:a.b::int FROM a.x", "a.x"),
        ("CREATE TEMP VIEW v AS SELECT * FROM a.x; SELECT * FROM v;", "a.x"),
    ],
)
def test_sql(sql, tables):
    reads = sql_reads(sql)
    assert (set(reads.tables()), reads.unreadable + reads.unparsable) == (set(tables.split()), [])


@pytest.mark.parametrize(
    ("source", "tables"),
    [
        ("spark.table('a.x'); spark.read.table('a.y'); spark.readStream.table('a.z')", "a.x a.y a.z"),
        ("spark.read.option('versionAsOf', 1).table(tableName='a.x')", "a.x"),
        ("DeltaTable.forName(spark, 'a.x')", "a.x"),
        ("spark.sql('SELECT * FROM a.x ' 'JOIN ' + 'a.y')", "a.x a.y"),
        ("LAYER = 'a'\nspark.table(f'{LAYER}.x')", "a.x"),
        ("df.createOrReplaceTempView('x')\nspark.sql('SELECT * FROM x')", ""),
        ("spark.sql('SELECT * FROM {f}', f=spark.table('a.x'))", "a.x"),
        ("# spark.table('a.x')\n'spark.table(\"a.y\")'\nreport.table('a.z')", ""),
    ],
)
def test_python(source, tables):
    reads = python_reads(source)
    assert (set(reads.tables()), reads.unreadable) == (set(tables.split()), [])


@pytest.mark.parametrize(
    ("kind", "text"),
    [
        ("py", "x = 1\nresult = spark.table(input())"),
        ("py", "n = 'a'\nn = 'b'; spark.table(n)"),
        ("py", "x = 1\nresult = ("),
        ("sql", "SELECT *\nFROM IDENTIFIER(current_schema() || '.a')"),
    ],
)
def test_what_cannot_be_read_is_an_error_under_auto_and_otherwise_a_warning(folder, caplog, kind, text):
    folder.pipeline({"t.a": {kind: text, "depends_on": "auto"}})
    refusal = folder.refusal()
    assert refusal.code == "PT2004"
    assert f"t_a.{kind}:2" in str(refusal)
    assert "depends_on" in str(refusal)
    folder.pipeline({"t.a": {kind: text}})
    folder.load()
    assert "PT2004" in caplog.text


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT *\n\nFROM ((a",
        "SELECT 1,\n\n'open\nFROM a",
        "CREATE TEMP VIEW v\nAS SELECT 1;\nSELECT FROM WHERE",
    ],
)
def test_sql_that_does_not_parse_says_so_with_its_line(folder, sql):
    folder.pipeline({"t.a": {"sql": sql, "depends_on": "auto"}})
    said = str(folder.refusal())
    assert ("t_a.sql:3: the SQL does not parse" in said, "parents" in said) == (True, False)


@pytest.mark.parametrize(
    ("sql", "said"),
    [
        (
            "\nSET spark.sql.ansi.enabled = false;\nSELECT 1",
            "'SET spark.sql.ansi.enabled =' is followed by another",
        ),
        ("CREATE TEMP VIEW v AS SELECT 1;\nSELECT 1; SELECT 2", "'SELECT 1' is followed by another"),
        ("-- shared\nCREATE GLOBAL TEMP VIEW v AS SELECT 1; SELECT 1", "is followed by another"),
        ("CREATE TEMP VIEW v AS SELECT 1;\nDROP TABLE a.b", "does not end with a query"),
        ("\nCREATE TEMP VIEW v AS SELECT 1", "does not end with a query"),
        ("CREATE TEMP VIEW v AS SELECT 1;\nCREATE OR REPLACE TEMP VIEW V AS SELECT 2; TABLE v", "made twice"),
        ("\nCREATE TEMP VIEW v; SELECT 1", "needs a plain name"),
    ],
)
def test_validate_refuses_any_other_statement(folder, sql, said):
    folder.pipeline({"t.a": {"sql": sql, "depends_on": []}})
    refusal = folder.refusal()
    assert (refusal.code, "t_a.sql:2" in str(refusal), said in str(refusal)) == ("PT1016", True, True)


def test_a_view_hides_a_table_and_brings_its_own_parents(folder):
    view = "CREATE TEMP VIEW b (n COMMENT 'a, (b') COMMENT ';' AS -- ;\n TABLE t.a /* ; */;;\nSELECT ';' FROM b;\n"
    folder.pipeline({"t.a": {}, "t.b": {}, "t.c": {"sql": view, "depends_on": "auto"}})
    assert folder.load().tree.parents["t.c"] == ("t.a",)


def test_parents_are_found_whatever_their_case_and_a_table_may_read_itself(folder):
    folder.pipeline({"t.a": {}, "u.b": {}, "t.c": {"sql": "SELECT * FROM T.A, b, t.c, outside.d"}})
    assert set(folder.load().tree.parents["t.c"]) == {"t.a", "u.b"}


def test_a_bare_name_that_two_tables_share_is_refused(folder):
    folder.pipeline({"t.a": {}, "u.a": {}, "t.c": {"depends_on": ["a"]}})
    assert "could be t.a or u.a" in str(folder.refusal())


def test_a_list_that_omits_what_the_logic_reads_warns(folder, caplog):
    folder.pipeline({"t.a": {}, "t.b": {"sql": "SELECT * FROM t.a", "depends_on": []}})
    assert folder.load().tree.parents["t.b"] == ()
    assert "reads t.a, which this list omits" in caplog.text


def test_a_cycle_is_shown_with_its_path(folder):
    folder.graph(a="c", b="a", c="b", d="")
    refusal = folder.refusal()
    assert refusal.code == "PT2003"
    assert "t.a -> t.b -> t.c -> t.a" in str(refusal)
