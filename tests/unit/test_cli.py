import json
import re
import subprocess
import sys

import pytest

from pipetree import api
from pipetree.errors import Code
from pipetree_fakes import FakeAdapter, Fault
from tests.helpers import ROOT, SHOP, cli, process


@pytest.fixture
def engine(monkeypatch):
    """Stands in for Spark; `engine(*faults)` sets what fails."""

    def use(*faults):
        fake = FakeAdapter(*faults)
        monkeypatch.setattr(api, "default_adapter", lambda: fake)
        return fake

    return use


def test_progress_goes_to_stderr_and_the_digest_to_stdout(folder, engine):
    engine(Fault("t.a", ValueError("bad \x1b[31mvalue")))
    folder.graph(a="", b="a", c="")
    result = folder.cli("run")
    assert result.exit_code == 1
    assert "t.c started" in result.stderr
    assert "started" not in result.stdout
    assert re.search(r"t\.a +failed +1 .*ValueError: bad \\x1b\[31mvalue", result.stdout)
    assert "1 succeeded, 1 failed, 1 upstream_failed" in result.stdout
    assert "Traceback" not in result.output
    engine(Fault("t.a", ValueError()))
    assert "Traceback" in folder.cli("run", "--verbose").stderr


def test_json_is_alone_on_stdout_and_lists_skipped_tables(folder, engine):
    engine()
    folder.graph(a="", b="")
    result = folder.cli("run", "--json", "--select", "a")
    digest = json.loads(result.stdout)
    assert (result.exit_code, digest["exit_code"], type(digest["execution_id"])) == (0, 0, int)
    assert {fqn: table["status"] for fqn, table in digest["tables"].items()} == {
        "t.a": "succeeded",
        "t.b": "skipped",
    }
    keys = {"status", "attempts", "duration_ms", "rows_written", "notes", "error_type", "error_message"}
    assert keys <= digest["tables"]["t.a"].keys()


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        ("--select a,d", "a d"),
        ("--select b --with-dependents", "b c"),
        ("--select b --with-ancestors", "a b"),
        ("--select d --with-dependents --with-ancestors", "a b c d"),
        ("--tag x", "a c"),
        ("--select a,b --tag x,y", "a b"),
        ("--select c --with-ancestors --exclude-tag y", "a c d"),
    ],
)
def test_selection_flags(folder, engine, flags, expected):
    engine()
    b, c = {"depends_on": ["a"], "tags": ["y"]}, {"depends_on": ["b", "d"], "tags": ["x"]}
    folder.pipeline({"t.a": {"tags": ["x"]}, "t.b": b, "t.c": c, "t.d": {}})
    tables = json.loads(folder.cli("run", "--json", *flags.split()).stdout)["tables"]
    assert (
        sorted(fqn[2:] for fqn, table in tables.items() if table["status"] != "skipped") == expected.split()
    )


def test_a_refusal_starts_no_engine(folder, engine):
    fake = engine()
    folder.graph(a="b", b="a")
    result = folder.cli("run", "--json")
    assert (result.exit_code, json.loads(result.stdout)["error"]["code"], fake.engine.runs) == (
        1,
        "PT2003",
        [],
    )
    assert result.stderr.startswith("error: PT2003")


@pytest.mark.parametrize("flags", ["--nope", "--max-workers 0", "--config nowhere.yaml"])
def test_wrong_usage_is_exit_2(folder, flags):
    folder.graph(a="")
    assert folder.cli("run", *flags.split()).exit_code == 2


def test_version():
    assert re.fullmatch(r"pipetree \d+\.\d+\.\d+\n", cli("--version").stdout)


@pytest.mark.parametrize("arguments", [["--help"], ["validate"]])
def test_no_pyspark_is_imported(arguments):
    command = [sys.executable, "-X", "importtime", "-m", "pipetree", *arguments]
    imports = subprocess.run(command, cwd=SHOP, capture_output=True, text=True, check=True).stderr
    assert "pipetree.cli.main" in imports
    assert not re.search(r"\| +(pyspark|py4j|delta)\b", imports)


def test_without_java_it_says_what_to_install(folder):
    result = process("run", "--config", folder.graph(a=""), PATH=str(folder.path), JAVA_HOME="")
    assert result.returncode == 1
    assert re.fullmatch(r"error: PT4002 .*openjdk-17.*\n", result.stderr)


def test_the_docs_list_every_code_and_no_other():
    listed = re.findall(r"^\| (PT\d{4}) \|", (ROOT / "docs" / "errors.md").read_text(), re.MULTILINE)
    assert listed == sorted(Code)


def test_a_character_that_the_locale_lacks_is_escaped(folder):
    folder.pipeline({"t.a": {"sql": "SELECT 'Tromsø' AS city"}})
    result = process("compile", cwd=folder.path, PYTHONIOENCODING="ascii")
    assert (result.returncode, r"Troms\xf8" in result.stdout) == (0, True)
