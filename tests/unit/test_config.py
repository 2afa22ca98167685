import pytest

TABLE = "bronze:\n  tables:\n    a:\n      logic: a.sql\n      strategy: replace\n"


@pytest.fixture(autouse=True)
def logic(folder):
    folder.write("a.sql", "SELECT 1")


@pytest.mark.parametrize(
    ("text", "code", "said"),
    [
        ("bronze: [", "PT1002", "not valid YAML"),
        ("bronze:\n\ttables: {}", "PT1002", "holds a tab"),
        (TABLE + "---\n" + TABLE, "PT1002", "second YAML document"),
        ("x: !!python/object/apply:os.getcwd []", "PT1002", "tag"),
        ("x: *nowhere", "PT1002", "no anchor &nowhere"),
        ("", "PT1012", "found nothing"),
        ("- a", "PT1012", "found a list"),
        ("systems: {}", "PT1012", "declares no tables"),
        (TABLE + "      strategy: append\n", "PT1003", "on line 5 and on line 6"),
        (TABLE + "      tag: [x]\n", "PT1004", ":6: bronze.tables.a.tag: unknown key. Did you mean 'tags'?"),
        (TABLE.replace("tables", "tabels"), "PT1004", "Did you mean 'tables'?"),
        (TABLE + "  b:\n    strategy: append\n", "PT1004", "indent it under `tables`"),
        (TABLE.replace("      strategy: replace\n", ""), "PT1005", "`strategy` is required"),
        (TABLE.replace("replace", "scd"), "PT1006", "Did you mean 'scd2' or 'scd1'?"),
        (TABLE + "      tags: [Daily]\n", "PT1006", "is not a tag"),
        (TABLE + "      tags: [a, a]\n", "PT1006", "listed twice"),
        (TABLE.replace(" a:", " a-b:"), "PT1006", "'a-b' is not a name"),
        (TABLE + "systems: {s: {type: cvs, path: x}}", "PT1006", "Did you mean 'csv'?"),
        (TABLE.replace("replace", "scd1"), "PT1007", "needs a `business_key`"),
        (TABLE.replace("      logic: a.sql\n", ""), "PT1007", "exactly one of"),
        (TABLE.replace("logic: a.sql", "source: {system: x, object: y}"), "PT1008", "no system is named 'x'"),
        (TABLE.replace("a.sql", "gone.sql"), "PT1009", "gone.sql does not exist"),
        (TABLE.replace("a.sql", "a.txt"), "PT1009", "must end in .sql or .py"),
        (TABLE + TABLE.replace("bronze", "BRONZE"), "PT1010", "already declared on line 3"),
        ("x: " + "[" * 40 + "]" * 40, "PT1011", "limit of 32 levels"),
        (
            TABLE + "      merge: {any_order: true}\n      surrogate_key: sk\n",
            "PT1007",
            "needs the strategy scd1",
        ),
        (
            TABLE + "      checks: [{not_nul: [a]}]\n",
            "PT1004",
            "checks[0].not_nul: unknown key. Did you mean 'not_null'?",
        ),
        (TABLE + "      checks: [{not_null: [a], unique: [a]}]\n", "PT1006", "exactly one of"),
        (TABLE + "      checks: [{not_null: []}]\n", "PT1006", "the list is empty"),
        (TABLE + "      checks: [{unique: [a], on_fail: drop}]\n", "PT1006", "allows only"),
        (TABLE + "      checks: [{row_count: {}}]\n", "PT1006", "needs `min` or `max`"),
        (TABLE + "      checks: [{references: {column: a, table: b}}]\n", "PT2001", "no table is named 'b'"),
        (TABLE + "vars: {day: 1}\nsystems: {s: {type: csv, path: '${dya}'}}", "PT1014", ":7: systems.s.path"),
        (TABLE + "      depends_on: [nope]\n", "PT2001", "no table is named 'nope'"),
    ],
)
def test_a_broken_file_is_refused_with_its_cause(folder, text, code, said):
    folder.write("pipeline.yaml", text)
    refusal = folder.refusal()
    assert (refusal.code, said in str(refusal), "pipeline.yaml" in str(refusal)) == (code, True, True), (
        refusal
    )


def test_all_problems_come_in_one_go(folder):
    folder.write("pipeline.yaml", TABLE + "    b: {logic: b.sql, strategy: replace}\n    c: {strategy: x}\n")
    assert sorted(problem.code for problem in folder.refusal().problems) == ["PT1006", "PT1009"]


def test_names_that_yaml_would_convert_stay_text(folder):
    table = "{logic: a.sql, strategy: scd1, business_key: [on, 007]}"
    folder.write("pipeline.yaml", f"bronze:\n  tables:\n    no: {table}\n    007: {table}\n")
    tables = folder.load().pipeline.tables
    assert list(tables) == ["bronze.no", "bronze.007"]
    assert tables["bronze.no"].business_key == ("on", "007")


def test_anchors_can_be_overridden(folder):
    folder.write(
        "pipeline.yaml", TABLE.replace(" a:", " a: &base") + "    b: {<<: *base, strategy: append}\n"
    )
    table = folder.load().pipeline.tables["bronze.b"]
    assert (table.logic, table.strategy) == ("a.sql", "append")


def test_aliases_that_multiply_are_refused(folder):
    lines = ["x0: &x0 [a, a]", *(f"x{n}: &x{n} [{f'*x{n - 1}, ' * 9}]" for n in range(1, 12))]
    folder.write("pipeline.yaml", "\n".join(lines))
    assert "aliases expanded" in str(folder.refusal())


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_byte_order_mark_and_windows_line_ends_change_nothing(folder, encoding):
    folder.write("pipeline.yaml", TABLE.replace("\n", "\r\n").encode(encoding))
    assert list(folder.load().pipeline.tables) == ["bronze.a"]


@pytest.mark.parametrize("name", ["pipeline.yaml", "a.sql"])
def test_bytes_that_are_not_utf8_are_refused(folder, name):
    folder.write("pipeline.yaml", TABLE)
    folder.write(name, (folder.path / name).read_bytes() + "\n# café".encode("cp1252"))
    assert "not UTF-8" in str(folder.refusal())


def test_table_schema_replaces_the_layer_in_the_fqn(folder):
    folder.write("pipeline.yaml", TABLE + "      table_schema: raw\n")
    table = folder.load().pipeline.tables["raw.a"]
    assert (table.layer, table.name) == ("bronze", "a")


def test_the_warehouse_is_beside_the_file_and_the_option_beside_the_caller(
    folder, monkeypatch, tmp_path_factory
):
    from pipetree.graph.project import load_project

    folder.write("pipeline.yaml", TABLE)
    monkeypatch.chdir(elsewhere := tmp_path_factory.mktemp("elsewhere"))
    assert folder.load().pipeline.warehouse == str(folder.path / "spark-warehouse")
    assert load_project(folder.config, warehouse="w").pipeline.warehouse == str(elsewhere / "w")


def test_unknown_keys_outside_a_table_only_warn(folder, caplog):
    folder.write("pipeline.yaml", TABLE + "  owner: me\ndefaults: {colour: red, system_columns: [a]}\n")
    folder.load()
    assert [record.getMessage().split(": ")[1] for record in caplog.records] == [
        "defaults.colour",
        "bronze.owner",
    ]
