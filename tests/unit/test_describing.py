import json

import jsonschema
import pytest
import yaml

from pipetree.config.schema import json_schema
from pipetree.graph.redirect import redirected
from tests.helpers import ROOT, SHOP, cli

HOSTILE = '"]; click t0 <script>alert(1)</script> *bold* _it_ \x1b[31m'


def compiled(folder, sql, *flags, **variables):
    folder.pipeline({"t.a": {"sql": sql}}, vars=variables)
    return json.loads(folder.cli("compile", "--json", *flags).stdout)


def test_variables_fill_sql_and_the_flag_wins(folder):
    sql = "SELECT ${n}, '${env:HOME}' -- ${unknown}"
    assert compiled(folder, sql, "--var", "n=a=b", n=1)[0]["sql"] == "SELECT a=b, '${env:HOME}' -- ${unknown}"


def test_between_quotes_a_variable_stays_text(folder):
    (table,) = compiled(folder, "SELECT '-- ${v}' AS `${v}`", v="it's \\ `")
    assert table["sql"] == r"SELECT '-- it\'s \\ `' AS `it's \ ```"


def test_an_unknown_variable_names_its_line(folder):
    message = compiled(folder, "SELECT 1,\n'${regoin}'", region="x")["error"]["message"]
    assert "t_a.sql:2: no variable is named 'regoin'. Did you mean 'region'?" in message


def test_variables_that_multiply_are_refused(folder):
    assert compiled(folder, "SELECT " + "${v}" * 200, v="x" * 100_000)["error"]["code"] == "PT1011"


def test_parents_come_from_variables_references_and_quarantines(folder):
    checks = [{"references": {"column": "id", "table": "b"}}]
    py = "spark.table(f\"{vars['layer']}.a_quarantine\")"
    quarantining = {"checks": [{"not_null": "id", "on_fail": "quarantine"}]}
    folder.pipeline(
        {"t.a": quarantining, "t.b": {}, "t.c": {"py": py, "checks": checks}}, vars={"layer": "t"}
    )
    assert json.loads(folder.cli("ls", "--json", "--select", "c").stdout)[0]["parents"] == ["t.a", "t.b"]


def test_compile_prints_yaml():
    tables = list(yaml.safe_load_all(cli("compile", "--config", SHOP / "pipeline.yaml").stdout))
    assert (len(tables), tables[0]["system"]["type"]) == (10, "csv")
    assert any("SELECT" in table.get("sql", "") for table in tables)


def test_tags_are_counted():
    assert "web         3" in cli("validate", "--list-tags", "--config", SHOP / "pipeline.yaml").stdout


@pytest.mark.parametrize("form", ["text", "mermaid", "html"])
def test_a_graph_marks_the_unselected_and_keeps_text_as_text(folder, form):
    folder.pipeline({"t.end": {"description": HOSTILE}, "t.b": {"depends_on": ["end"]}})
    drawn = folder.cli("graph", "--format", form, "--select", "end").stdout
    assert "not selected" in drawn.rpartition("</style>")[2]
    assert not any(raw in drawn for raw in ("<script>", '"];', "\x1b"))
    assert form != "mermaid" or ("t0 --> t1" in drawn and "*" not in drawn and " _it" not in drawn)


def test_init_writes_a_valid_project_and_overwrites_nothing(tmp_path):
    config = tmp_path / "new project" / "pipeline.yaml"
    assert cli("init", config.parent).exit_code == 0
    assert cli("validate", "--config", config).stderr == ""
    config.write_text("mine")
    assert ("PT1015" in cli("init", config.parent).stderr, config.read_text()) == (True, "mine")


def test_the_json_schema_is_current_and_tells_good_from_bad():
    shipped = json.loads((ROOT / "pipetree/config/pipeline.schema.json").read_text())
    assert shipped == json_schema(), "run: make schema"
    for folder in [ROOT / "pipetree/starter", ROOT / "tests/fixtures/pipetree_meta", SHOP]:
        text = (folder / "pipeline.yaml").read_text()
        jsonschema.validate(yaml.safe_load(text), shipped)
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(yaml.safe_load(text.replace("scd2", "scd3")), shipped)


def test_a_query_is_redirected_in_place():
    sql = "SELECT a.x.id, 'a.x' FROM A.X JOIN `a`.`x` y JOIN b.x z"
    assert redirected(sql, {"a.x": "v"}) == "SELECT `x`.id, 'a.x' FROM v AS `X` JOIN v y JOIN b.x z"
