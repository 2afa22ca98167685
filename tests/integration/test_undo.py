import json

import pytest
from deltalake import DeltaTable

from pipetree import PipetreeError
from pipetree.delta.shelf import DeltaShelf
from tests.integration.test_changing import done
from tests.integration.test_drifting_apart import DIMENSION, STREAM, arrive, ids

pytestmark = pytest.mark.engines("sail", soak=["spark", "connect"])
FROM_STREAM = {"source": {"system": "s", "object": "items"}, "strategy": "append"}


def refusal(lake, *arguments):
    before, result = lake.versions(), lake.cli("undo", *arguments, "--yes")
    assert (result.exit_code, lake.versions()) == (1, before), result.output
    return result.stderr


def test_runs_are_undone_one_by_one_back_to_the_first_and_no_key_returns(lake):
    lake.source(STREAM, **DIMENSION)
    keys = set()
    for number in (1, 2):
        arrive(lake, number)
        lake.load_source(logged=True)
    keys |= set(lake.rows("sk"))
    lake.load_source(init=True)
    keys |= set(lake.rows("sk"))
    lake.load_source()
    assert ("Nothing was changed" in done(lake.cli("undo")), len(keys)) == (True, 4)
    done(lake.cli("undo", "--yes"))
    assert lake.rows("id, sk") == [(1, 1), (2, 2)]
    done(lake.cli("undo", "--yes"))
    assert ids(lake) == [1]
    done(lake.cli("undo", "--yes"))
    assert not lake.location().exists()
    assert "left to undo" in refusal(lake)
    assert [each["undo"] for each in json.loads(done(lake.cli("history", "--json")))] == [
        None,
        "done",
        "done",
        "done",
    ]
    lake.load_source()
    assert (ids(lake), keys & set(lake.rows("sk"))) == ([1, 2], set())


@pytest.mark.engines("spark", "sail", soak=["connect"])
def test_a_failed_run_is_undone_with_its_new_column_and_its_quarantine(lake):
    lake.source(STREAM, checks=[{"expect": "id > 0", "on_fail": "quarantine"}])
    arrive(lake, 1)
    lake.load_source()
    lake.write("in/2.csv", "id,more\n2,x\n-2,y\n")

    def dies_at_its_rows(name, call, *arguments):
        if name == "save" and arguments[1] == "t.a":
            raise ValueError("it dies")
        return call(*arguments)

    failed = lake.run(around=dies_at_its_rows)
    assert "more" in lake.frame().columns
    (lake.path / "in/2.csv").unlink()
    result = lake.cli("undo", "--yes")
    assert "cannot take these files again, since they are gone: in/2.csv" in result.stderr, result.output
    assert ("more" in lake.frame().columns, lake.location("t.a_quarantine").exists()) == (False, False)
    with pytest.raises(PipetreeError, match="has been undone"):
        lake.run(resume=failed.execution_id)
    assert lake.load_source().notes == ("nothing new",)


def test_the_delete_of_a_retry_is_the_runs_own(lake):
    failures = [TimeoutError()]

    def times_out_after_its_commit(name, call, *arguments):
        result = call(*arguments)
        if name == "save" and failures:
            raise failures.pop()
        return result

    lake.table("append").put("(1, 'a')")
    assert lake.put("(2, 'b')", around=times_out_after_its_commit).attempts == 2
    done(lake.cli("undo", "--yes"))
    assert lake.rows() == [(1, "a")]


def test_it_changes_nothing_if_later_work_would_be_lost(lake):
    def run(*names):
        return lake.run(select=list(names)).execution_id

    lake.pipeline(
        {"t.a": {"strategy": "append"}, "t.b": {"sql": "SELECT * FROM t.a"}, "t.c": {"strategy": "append"}}
    )
    first = run("a", "c")
    second = run("a", "c")
    assert f"the later run {second} has changed t.a" in refusal(lake, first)
    reader = run("b")
    assert f"t.b has since read the rows of t.a, in run {reader}" in refusal(lake, second)
    done(lake.cli("undo", "--yes"))
    assert "undone already" in refusal(lake, reader)
    assert "no run 5 is recorded" in refusal(lake, 5)
    lake.spark.sql(f"DELETE FROM t.c WHERE _execution_id = {second}L").collect()
    assert "another writer has changed t.c" in refusal(lake)


@pytest.mark.engines("spark", "sail", soak=["connect"])
def test_compaction_is_no_change_but_vacuumed_files_cannot_come_back(lake):
    lake.table("append")
    for number in range(3):
        lake.put(f"({number}, 'a')")
    DeltaTable(lake.location()).optimize.compact()
    done(lake.cli("undo", "--yes"))
    assert ids(lake) == [0, 1]
    DeltaTable(lake.location()).optimize.compact()
    DeltaTable(lake.location()).vacuum(0, dry_run=False, enforce_retention_duration=False)
    assert "its files have been vacuumed" in refusal(lake)


def test_an_undo_that_dies_shuts_its_tables_until_it_is_finished(lake, monkeypatch):
    lake.pipeline(
        {"t.a": FROM_STREAM, "t.b": {"sql": "SELECT id FROM t.a"}, "t.c": {}}, systems={"s": STREAM}
    )
    for number in (1, 2):
        arrive(lake, number)
        lake.run(exclude="c")
    restore = DeltaShelf.restore
    with monkeypatch.context() as patch:
        patch.setattr(DeltaShelf, "restore", lambda *arguments: [restore(*arguments), 1 / 0])
        assert lake.cli("undo", "--yes").exit_code == 1
    with pytest.raises(PipetreeError, match="PT4011"):
        lake.run()
    assert lake.run(select="c").succeeded
    assert "half undone" in done(lake.cli("history"))
    done(lake.cli("undo", "--yes"))
    assert (ids(lake), ids(lake, "t.b"), ids(lake, "t.c")) == ([1], [1], [1])


def test_after_an_undo_unchanged_tables_are_still_left_alone_and_the_edit_is_modified(lake):
    tables = {"t.a": {}, "t.b": {"sql": "SELECT id FROM t.a", "incremental": {"by": "id"}}}
    lake.pipeline(tables, defaults={"skip_unchanged": True})
    lake.run()
    lake.write("logic/t_a.sql", "SELECT 2 AS id")
    lake.run()
    lake.run()
    done(lake.cli("undo", "--yes"))
    assert done(lake.cli("ls", "--select", "state:modified")).count("t.a") == 1
    lake.write("logic/t_a.sql", "SELECT 1 AS id")
    assert ({each.work for each in lake.run().results.values()}, ids(lake, "t.b")) == ({"unchanged"}, [1])
