import json
import os
import shlex
import subprocess
import sys

import pytest

from pipetree.graph.project import load_project
from pipetree_fakes import invariants
from pipetree_fakes.simulation import FAULT_KINDS, Simulation, Tally
from tests.helpers import SHOP, cli, process


def simulate(*arguments):
    return cli("simulate", "--config", SHOP / "pipeline.yaml", *arguments)


def test_what_if_gives_the_ordinary_digest_and_exit_0():
    result = simulate("--fail", "orders", "--json")
    digest = json.loads(result.stdout)
    assert (result.exit_code, digest["exit_code"]) == (0, 1)
    assert digest["tables"]["gold.daily_sales"]["status"] == "upstream_failed"
    assert "no SQL ran and no data was read" in simulate("--fail", "orders").stdout


def test_many_runs_are_counted_and_repeat_exactly():
    first, second, other = (simulate("--runs", 200, "--seed", seed, "--json").stdout for seed in (1, 1, 500))
    assert first == second != other
    tally = json.loads(first)
    assert (tally["clean"] + tally["recovered"] + tally["failed"], tally["violations"]) == (200, [])
    assert min(tally["clean"], tally["recovered"], tally["failed"]) > 0
    assert (tally["blockers"][0]["table"], tally["blockers"][0]["blocks"]) == ("bronze.customers", 5)


@pytest.mark.parametrize(
    ("flags", "kind"),
    [("--rate 0", "clean"), ("--rate 1", "failed"), ("--rate 1 --faults crash", "recovered")],
)
def test_the_rate_and_the_kinds_count(flags, kind):
    assert json.loads(simulate("--runs", 20, "--json", *flags.split()).stdout)[kind] == 20


@pytest.mark.parametrize(
    ("flags", "code", "said"),
    [
        ("--fail ordrs", 1, "Did you mean 'orders'"),
        ("--fail orders --select products", 1, "is not selected"),
        ("--faults throttle,flood", 2, "'throttle', 'conflict', 'timeout'"),
        ("--rate 1.5", 2, "between 0 and 1"),
        ("--rate nan", 2, "between 0 and 1"),
        ("--trace --runs 5", 2, "one run"),
    ],
)
def test_bad_input_is_refused_with_the_choices(flags, code, said):
    result = simulate(*flags.split())
    assert (result.exit_code, said in result.stderr) == (code, True), result.stderr


def test_a_violation_exits_1_with_a_command_that_replays_it(monkeypatch):
    def nothing_is_retried(seen):
        return (f"{table} was" for table, *_ in seen.retries)

    monkeypatch.setattr(invariants, "AT_THE_END", (nothing_is_retried,))
    result = simulate("--runs", 30, "--faults", "timeout,reset", "--rate", 0.02, "--tag", "daily", "--json")
    found = json.loads(result.stdout)["violations"][-1]
    replayed = cli(*shlex.split(found["replay"])[1:])
    assert (result.exit_code, replayed.exit_code) == (1, 1)
    assert f"VIOLATED nothing_is_retried: {found['witness']}" in replayed.stdout
    assert "write 1 raises" in replayed.stdout


def test_it_shows_progress_on_a_terminal_and_imports_no_spark():
    ours, theirs = os.openpty()
    program = (
        "import sys; sys.modules.update(pyspark=None, py4j=None, hypothesis=None, pytest=None)\n"
        "from pipetree.cli.main import main; main(['simulate', '--runs', '3'])"
    )
    result = subprocess.run([sys.executable, "-c", program], cwd=SHOP, stdout=subprocess.PIPE, stderr=theirs)
    assert (result.returncode, b"100%" in os.read(ours, 10_000)) == (0, True)
    os.close(ours)
    os.close(theirs)


def test_the_page_shows_the_run_under_faults_and_not_the_one_that_mends_it(tmp_path):
    simulate("--fail", "orders", "--live-html", tmp_path / "run.html")
    assert "simulated failure" in (tmp_path / "run.html").read_text()


def test_simulated_runs_log_nothing():
    assert simulate("--runs", 20, "--rate", 1).stderr == ""


def test_runs_shared_among_processes_add_up_to_those_of_one():
    project = load_project(SHOP / "pipeline.yaml")
    simulation, alone = Simulation(project, frozenset(project.pipeline.tables), 4, FAULT_KINDS, 0.1), Tally()
    for seed in range(7, 607):
        alone.add(seed, simulation.with_seed(seed))
    shared = process("simulate", "--config", SHOP / "pipeline.yaml", "--runs", 600, "--seed", 7, "--json")
    counts = json.loads(shared.stdout)
    assert len(simulation.shares(range(7, 607))) > 1
    assert [counts[key] for key in ("runs", "clean", "recovered", "failed")] == [
        600,
        alone.clean,
        alone.recovered,
        alone.failed,
    ]
    assert [tuple(each.values()) for each in counts["blockers"]] == alone.blockers(simulation, 5)
