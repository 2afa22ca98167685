"""Run records and locks, on real files."""

import json
import shutil

import pytest

from pipetree import PipetreeError, api, run_pipeline
from pipetree.executor.events import RunStarted
from pipetree.storage.files import LocalFiles
from pipetree.storage.records import FileStore
from pipetree_fakes import FakeAdapter, Fault, SimulatedCrash
from pipetree_fakes.table import State
from tests.helpers import ROOT, statuses


@pytest.fixture
def fake(folder, monkeypatch):
    """Its first write of t.b fails."""
    fake = FakeAdapter(Fault("t.b", ValueError("bad"), at="after"))
    fake.store = FileStore(LocalFiles(), str(folder.path / "_pipetree"))
    fake.lock_folder = str(folder.path / "_pipetree/locks")
    monkeypatch.setattr(api, "default_adapter", lambda: fake)
    folder.graph("append", a="", b="a", c="b", d="")
    return fake


def refusal(folder, **options):
    with pytest.raises(PipetreeError) as raised:
        run_pipeline(folder.config, **options)
    return str(raised.value)


def test_a_failed_run_ends_with_the_command_that_finishes_it(folder, fake):
    folder.write("logic/t_c.sql", "SELECT ${day}")
    failed = folder.cli("run", "--var", "day=7", "--init", "--exclude", "d")
    *_, resume, execution_id = failed.stdout.split()
    finished = folder.cli("run", resume, execution_id, "--json")
    digest, run = json.loads(finished.stdout), fake.engine.runs[-1].run
    assert f"resuming run {execution_id}, started 20" in finished.stderr
    assert [table["status"] for table in digest["tables"].values()] == [
        "succeeded",
        "skipped",
        "succeeded",
        "succeeded",
    ]
    assert (digest["execution_id"], run.init, run.project.pipeline.logic["t.c"].text) == (
        int(execution_id),
        True,
        "SELECT 7",
    )
    assert [call.operation for fqn in ("t.a", "t.b") for call in fake.calls(fqn)] == [
        "write",
        "write",
        "delete",
        "write",
    ]
    again = folder.cli("run", "--resume")
    assert (again.exit_code, "nothing is left to do" in again.stderr, len(fake.calls("t.b"))) == (0, True, 3)


@pytest.mark.parametrize("flags", ["--init", "--select a", "--var a=1", "--all", "--tag x", "nonsense"])
def test_what_resume_reuses_cannot_be_given_again(folder, fake, flags):
    assert folder.cli("run", "--resume", *flags.split()).exit_code == 2


def test_resume_is_refused_without_a_record_or_after_a_later_write(folder, fake):
    assert "PT4008 no run is recorded" in refusal(folder, resume=True)
    run_pipeline(folder.config, execution_id=1, select="a+")
    run_pipeline(folder.config, execution_id=2, select="d")
    assert "The latest are 2, 1" in refusal(folder, resume=5)
    run_pipeline(folder.config, execution_id=3, select="c")
    assert "the later run 3 has written t.c" in refusal(folder, resume=1)
    # As if it had been killed just after its commit.
    fake.store.remove("results/00000003_3")
    assert "the later run 3 has written t.c" in refusal(folder, resume=1)
    fake.store.remove("runs", "00000003_3")
    assert run_pipeline(folder.config, resume=1).succeeded


def test_a_damaged_record_is_refused_wherever_the_damage_is(folder, fake):
    run_pipeline(folder.config)
    for file in (folder.path / "_pipetree").glob("r*/**/*.json"):
        whole = file.read_bytes()
        for damaged in [whole[:cut] for cut in range(0, len(whole), 17)] + [
            b"\xff\0",
            whole.replace(b"e", b"a"),
            whole[:40] + whole[40:].replace(b"1", b"2"),
        ]:
            file.write_bytes(damaged)
            assert refusal(folder, resume=True).startswith(f"PT4005 {file}: this record is damaged")
        file.write_bytes(whole.replace(b'"format": 1', b'"format": 2'))
        assert "a newer pipetree" in refusal(folder, resume=True)
        file.write_bytes(whole)


def test_a_run_recorded_in_format_1_is_resumed(folder, fake):
    shutil.copytree(ROOT / "tests/fixtures/format1/_pipetree", folder.path / "_pipetree")
    fake.engine.faults.clear()
    fake.stored("t.a").commit(State(fake.batch("t.a", 7)), 0)
    digest = run_pipeline(folder.config, resume=True)
    assert (digest.execution_id, statuses(digest)["d"], digest.results["t.a"].rows_written) == (
        7,
        "skipped",
        3,
    )
    assert (fake.calls("t.a"), len(fake.rows("t.c"))) == ([], 3)


def test_an_id_is_above_the_last_even_if_the_clock_is_behind(folder, fake):
    run_pipeline(folder.config, execution_id=991231235959999)
    assert run_pipeline(folder.config).execution_id == 991231235960000


def test_a_held_lock_names_its_run_and_leaves_other_tables_free(folder, fake):
    other, seen = FakeAdapter(), []
    other.store, other.lock_folder = fake.store, fake.lock_folder

    def meanwhile(event):
        if isinstance(event, RunStarted):
            seen.append(refusal(folder, adapter=other))
            seen.append(run_pipeline(folder.config, adapter=other, select="d").succeeded)

    run_pipeline(folder.config, execution_id=7, select="a", observer=meanwhile)
    assert (seen[0].startswith("PT4007 run 7 (process "), "holds t.a." in seen[0], seen[1]) == (
        True,
        True,
        True,
    )
    assert run_pipeline(folder.config, adapter=other).succeeded


def test_a_run_that_cannot_record_its_start_writes_nothing(folder, fake):
    folder.write("_pipetree/runs", "a file")
    assert (refusal(folder)[:6], fake.calls("t.a")) == ("PT4006", [])


def test_a_run_log_that_cannot_be_written_only_warns(folder, fake, caplog):
    fake.write_run_log = lambda digest: 1 / 0
    assert run_pipeline(folder.config, select="a").succeeded
    assert "the run log was not written" in caplog.text


def test_a_crash_at_every_step_of_a_resume(folder):
    folder.graph("append", a="", b="a", c="b")
    project, crashes = folder.load(), 0
    for step in range(30):
        fake = FakeAdapter(Fault("t.b", ValueError(), at="late"), seed=step)
        options = {"adapter": fake, "runtime": fake.runtime}
        run_pipeline(project, **options)
        fake.runtime.crash_after(step)
        try:
            run_pipeline(project, resume=True, **options)
        except SimulatedCrash:
            crashes += 1
        fake.heal()
        digest = run_pipeline(project, resume=True, **options)
        assert (digest.succeeded, fake.violations(digest)) == (True, [])
    assert 5 < crashes < 30
