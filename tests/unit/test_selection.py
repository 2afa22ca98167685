import json
import os

import pytest

from pipetree import PipetreeError, run_pipeline
from pipetree_fakes import FakeAdapter
from tests.helpers import SHOP, cli, process


def plan(*arguments):
    return cli("plan", "--config", SHOP / "pipeline.yaml", *arguments)


def test_a_name_is_its_whole_flow_and_each_table_has_its_wave_and_reason():
    assert [
        (each["name"], each["wave"], each["reason"])
        for each in json.loads(plan("product_views", "--json").stdout)
    ] == [
        ("bronze.visits", 1, "dependency"),
        ("silver.product_views", 2, "target"),
        ("gold.conversion", 3, "dependent"),
    ]
    assert {each["reason"] for each in json.loads(plan("--tag", "web", "--json").stdout)} == {"tag"}


def test_node_and_dry_run_are_other_words_for_select_and_plan():
    dry = cli("run", "--file", SHOP / "pipeline.yaml", "--dry-run", "--node", "conversion")
    assert dry.stdout == plan("--select", "+conversion").stdout
    assert "would run" in dry.stdout


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["--select", "orders ordres"], "PT3001 no table is named 'ordres'. Did you mean 'orders'"),
        (["--select", "orders,tag:dayly"], "Did you mean 'daily'?"),
        (["--tag", "daily,wbe"], "Did you mean 'web'?"),
        (["--select", "source:crm.customer"], "Did you mean 'crm.customers'?"),
        (["--select", "golf.*"], "no table matches 'golf.*'"),
        (["--select", "order?"], "no table is named"),
        (["--select", "customers"], "PT3002 'customers' could be bronze.customers or silver.customers"),
        (["--select", "orders gold.*,bronze.*"], "A comma intersects; a space unites"),
        (["--select", "orders", "--select", ""], "PT3003"),
        (["--tag", ""], "PT3001"),
        (["--exclude", "*"], "PT3003"),
        (["--select", "orders,"], "PT3006"),
        (["--select", "2+orders"], "PT3006"),
        (["--select", "tags:daily"], "Did you mean 'tag'?"),
        (["--select", "*+ " * 1001], "PT1011"),
        (["gold.*"], "need --select. The flows end in: gold.conversion and"),
    ],
)
def test_a_mistake_stops_the_command(arguments, said):
    result = plan(*arguments)
    assert (result.exit_code, result.stdout) == (1, "")
    assert said in result.stderr


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["--exclude", "ordres"], "an exclusion matches nothing"),
        (["--exclude-tag", "nope"], "an exclusion matches nothing"),
        (["--select", "orders,products,tag:daily"], "bronze.products: named, but removed"),
        (["--var", "nope=1"], "neither declared nor used"),
    ],
)
def test_what_only_warns(arguments, said):
    result = plan(*arguments)
    assert (result.exit_code, said in result.stderr) == (0, True)


@pytest.mark.parametrize(
    "flags", ["orders --all", "--node orders --select orders", "--var novalue", "--engine x"]
)
def test_wrong_usage(flags):
    assert plan(*flags.split()).exit_code == 2


def test_require_selection_refuses_several_flows(folder):
    folder.pipeline(
        {"t.a": {}, "t.b": {"depends_on": ["a"]}, "t.c": {}}, defaults={"require_selection": True}
    )
    for command in ("plan", "run"):
        assert "The flows end in: t.b, t.c" in folder.cli(command).stderr
    assert [folder.cli(*each.split()).exit_code for each in ("plan --all", "plan a", "ls")] == [0, 0, 0]


def test_from_python(folder):
    folder.graph(a="", b="a", c="b")
    digest = run_pipeline(folder.config, adapter=FakeAdapter(), select="a+", exclude=["b"])
    assert [str(result.status) for result in digest.results.values()] == ["succeeded", "skipped", "succeeded"]
    with pytest.raises(PipetreeError, match="PT3003"):
        run_pipeline(folder.config, adapter=FakeAdapter(), select=[])


def test_a_chain_of_10000_tables_hits_no_recursion_limit(folder):
    folder.write("a.sql", "SELECT 1")
    lines = [
        f"    t{n}: {{logic: a.sql, strategy: replace, depends_on: [t{max(0, n - 1)}]}}"
        for n in range(10_000)
    ]
    folder.write("pipeline.yaml", "\n".join(["t:", "  tables:", *lines]))
    assert "in 10000 wave(s)" in folder.cli("plan", "t5000").stdout
    assert folder.cli("graph", "--format", "html").exit_code == 0


def test_the_shell_completes_tables_and_tags():
    def completed(*words):
        line = {"COMP_WORDS": " ".join(["pipetree", *words]), "COMP_CWORD": str(len(words))}
        return process(cwd=SHOP, _PIPETREE_COMPLETE="bash_complete", **os.environ | line).stdout.split()

    assert completed("run", "--select", "orders,+gold.c") == ["plain,orders,+gold.conversion"]
    assert completed("ls", "--tag", "d") == ["plain,daily"]
