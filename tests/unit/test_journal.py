"""A table's record of loads, and what runs keep of their variables, on real files."""

import json

import pytest

from pipetree import PipetreeError, run_pipeline
from pipetree.load.journal import Journal
from pipetree.masking import masked
from pipetree.storage.records import folder_store
from pipetree_fakes import FakeAdapter, Fault

STREAM = {"t.a": {"source": {"system": "s", "object": "o"}, "strategy": "append"}}


def on_files(folder, *faults, **options):
    fake = FakeAdapter(*faults, **options)
    fake.store = folder_store(folder.path / "records")
    return fake


def test_the_last_200_runs_are_kept_and_a_file_is_listed_at_most_twice(folder):
    folder.pipeline(STREAM, systems={"s": {"type": "storage_stream", "path": "in"}})
    project, fake = folder.load(), on_files(folder, rows=2)
    runs = [run_pipeline(project, adapter=fake, runtime=fake.runtime).execution_id for _ in range(205)]
    (record,) = (folder.path / "records/tables/t.a").iterdir()
    assert [record.read_text().count(f'"{number}.csv"') for number in (0, 100, 409)] == [1, 2, 2]
    timeline = list(Journal(fake.store, "t.a", fake.runtime.now).read(None).timeline())
    assert [load.execution_id for load, _ in timeline][:200] == runs[:4:-1]
    assert len(timeline[199][1]["position"]["files"]["in/2026"]) == 12


@pytest.mark.parametrize(
    "keys",
    [{"url": "jdbc:x", "password": "${word}"}, {"url": "jdbc:x://host;password=${word}"}],
    ids=["as a key", "in a URL"],
)
def test_a_variable_that_is_a_password_is_not_recorded_and_is_given_again(folder, keys):
    source = {"source": {"system": "s", "object": "${name}"}}
    folder.pipeline({"t.a": source}, systems={"s": {"type": "jdbc", **keys}})
    fake = on_files(folder, Fault("t.a", ValueError()))
    run_pipeline(folder.config, adapter=fake, vars={"word": "hunter-2", "name": "items"})
    (start,) = (folder.path / "records/runs").iterdir()
    assert json.loads(start.read_text())["body"]["vars"] == {"name": "items"}
    with pytest.raises(PipetreeError, match="give them again: --var word="):
        run_pipeline(folder.config, adapter=fake, resume=True)
    assert masked("--var word=") == "--var word="
    with pytest.raises(PipetreeError, match="leave out name"):
        run_pipeline(folder.config, adapter=fake, resume=True, vars={"word": "hunter-2", "name": "other"})
    assert run_pipeline(folder.config, adapter=fake, resume=True, vars={"word": "hunter-2"}).succeeded
    assert not [file for file in (folder.path / "records").rglob("*.json") if "hunter" in file.read_text()]


def test_an_edge_from_a_delta_source_that_would_close_a_circle_is_left_out(folder):
    tables = {"t.a": {"source": {"system": "s", "object": "t.b"}}, "t.b": {"sql": "SELECT * FROM t.a"}}
    folder.pipeline(tables, systems={"s": {"type": "delta"}})
    result = folder.cli("validate")
    assert (result.exit_code, "PT2003" in result.stderr) == (0, True)
    assert {fqn: list(parents) for fqn, parents in folder.load().tree.parents.items()} == {
        "t.a": [],
        "t.b": ["t.a"],
    }
