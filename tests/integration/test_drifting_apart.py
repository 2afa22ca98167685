"""A table and its records drift apart, in each way that `docs/recovery.md` lists."""

import json
import os
import shutil
import time

import pytest
from deltalake import DeltaTable

from pipetree import PipetreeError
from pipetree.executor.events import RunStarted

STREAM = {"type": "storage_stream", "format": "csv", "path": "in"}
DIMENSION = {"strategy": "scd2", "business_key": ["id"], "surrogate_key": "sk"}


def arrive(lake, number, row=None, folder="in"):
    return lake.write(f"{folder}/{number}.csv", f"id,v\n{row or f'{number},a'}\n")


def ids(lake, fqn="t.a"):
    return [number for (number,) in lake.rows("id", fqn)]


def said(result):
    return " ".join(result.notes)


def died_before(commit):
    def around(name, call, *arguments):
        if name == commit:
            raise RuntimeError("the process died")
        return call(*arguments)

    return around


def test_two_warehouses_with_one_state_folder_in_one_session_stay_apart(lake):
    source = {"source": {"system": "s", "object": "items"}, "strategy": "append"}
    tables = {"t.a": source, "t.b": {"sql": "SELECT id FROM t.a"}}
    lake.pipeline(tables, systems={"s": STREAM}, engine={"state": "state"})
    prod, dev, meanwhile = lake.path / "prod", lake.path / "dev", []

    def load_dev_while_prod_holds_its_locks(event):
        if isinstance(event, RunStarted):
            lake.warehouse = dev
            meanwhile.append(lake.run().succeeded)

    arrive(lake, 1)
    lake.warehouse = prod
    lake.load_source()
    arrive(lake, 2)
    lake.warehouse = dev
    assert (lake.load_source().rows_written, ids(lake, "t.b")) == (2, [1, 2])
    lake.warehouse = prod
    assert (ids(lake), ids(lake, "t.b")) == ([1], [1])
    assert lake.load_source(observer=load_dev_while_prod_holds_its_locks).rows_written == 1
    assert (meanwhile, ids(lake)) == ([True], [1, 2])
    lake.warehouse = prod
    assert (ids(lake), ids(lake, "t.b")) == ([1, 2], [1, 2])


def test_a_restore_takes_the_position_back_and_no_key_is_given_again(lake):
    lake.source(STREAM, **DIMENSION, checks=[{"expect": "id > 0", "on_fail": "quarantine"}])
    arrive(lake, 1)
    lake.load_source()
    version = lake.versions() - 1
    arrive(lake, 2, "2,a\n-2,rejected")
    lake.load_source()
    given = {key for (key,) in lake.rows("sk")}
    lake.restore(version)
    assert "position went back" in said(lake.load_source())
    keys = dict(lake.rows("id, sk"))
    assert (sorted(keys), keys[2] > max(given), ids(lake, "t.a_quarantine")) == ([1, 2], True, [-2])


def test_older_records_are_refused_until_the_table_is_adopted(lake):
    records = lake.warehouse / "_pipetree"
    arrive(lake, 1)
    lake.source(STREAM).load_source()
    assert "agrees with its records" in lake.cli("adopt", "a").stdout
    shutil.copytree(records, lake.path / "backup")
    arrive(lake, 2)
    lake.load_source()
    shutil.rmtree(records)
    shutil.copytree(lake.path / "backup", records)
    os.utime(arrive(lake, 3), (time.time() + 60,) * 2)
    assert "PT5014" in lake.refusal_of_source()

    shown = lake.cli("adopt", "a")
    assert (shown.exit_code, "in/2.csv" in shown.stdout, "add --yes" in shown.stdout) == (0, True, True)
    assert (
        "newer than the table's last commit, so their rows may never have been loaded: in/3.csv"
        in shown.stderr
    )
    assert "pipetree adopt t.a" in lake.refusal_of_source()
    assert lake.cli("adopt", "a", "--until", shown.stderr.split()[-1], "--yes").exit_code == 0
    assert (lake.versions(), lake.load_source().rows_written, ids(lake)) == (2, 1, [1, 2, 3])


def test_lost_records_are_refused_unless_reading_again_changes_nothing(lake):
    lake.source(STREAM, strategy="scd2", business_key=["id"])
    arrive(lake, 1)
    lake.load_source()
    shutil.rmtree(lake.warehouse / "_pipetree")
    arrive(lake, 2)
    assert "changes no stored row" in said(lake.load_source())
    arrive(lake, 3, "1,later")
    lake.load_source()
    shutil.rmtree(lake.warehouse / "_pipetree")
    assert "could bring old values back" in lake.refusal_of_source()
    assert lake.rows("id, v, _is_current") == [(1, "a", False), (1, "later", True), (2, "a", True)]


def test_a_watermark_is_adopted_from_the_stored_rows(lake):
    lake.source({"type": "csv", "path": "a.csv"}, watermark="at")
    rows = "at,total\n2026-01-01T10:00:00Z,1.50\n2026-01-02T10:00:00Z,2.25\n,3.00\n"
    lake.write("a.csv", rows)
    lake.load_source()
    shutil.rmtree(lake.warehouse / "_pipetree")
    lake.write("a.csv", rows + "2026-01-02T10:00:00Z,4.00\n2026-01-03T10:00:00Z,5.00\n")
    assert "PT5014" in lake.refusal_of_source()
    assert "at = 2026-01-02T10:00:00+00:00" in lake.cli("adopt", "a", "--yes").stdout
    assert (lake.load_source().rows_written, len(lake.rows("total"))) == (2, 5)


def test_a_table_deleted_while_a_batch_is_pending_is_loaded_whole(lake):
    arrive(lake, 1)
    lake.source(STREAM).load_source()
    arrive(lake, 2)
    assert not lake.run(around=died_before("save")).succeeded
    shutil.rmtree(lake.location())
    assert "the table was gone" in said(lake.load_source())
    assert ids(lake) == [1, 2]


def test_only_resume_or_init_finishes_an_init_that_was_killed(lake):
    first = arrive(lake, 1)
    lake.source(STREAM).load_source()
    first.unlink()
    arrive(lake, 2)
    killed = lake.run(init=True, around=died_before("save")).execution_id
    assert f"--resume {killed}, or --init again" in lake.refusal_of_source()
    with pytest.raises(PipetreeError, match="allow_init: false"):
        lake.source(STREAM, allow_init=False).run(resume=killed)
    assert ids(lake) == [1]
    assert (lake.source(STREAM).run(resume=killed).succeeded, ids(lake)) == (True, [2])


def test_a_file_is_known_by_where_it_is(lake, tmp_path_factory):
    arrive(lake, 1, folder="in/2026")
    lake.source(STREAM | {"path": "in/2026/*.csv"}).load_source()
    lake.write("in/2025/1.csv", "id,v\n2,a\n")
    assert lake.source(STREAM | {"path": "in/*/*.csv"}).load_source().rows_written == 1
    moved = shutil.move(lake.path, tmp_path_factory.mktemp("moved") / "project")
    lake.path, lake.config, lake.warehouse = moved, moved / "pipeline.yaml", moved / "warehouse"
    assert (lake.load_source().notes, ids(lake)) == (("nothing new",), [1, 2])


@pytest.mark.parametrize("form", ["json", "parquet"])
def test_an_empty_file_is_taken_once_it_is_filled_and_a_changed_one_is_named(lake, form):
    import pyarrow
    import pyarrow.parquet

    def fill(name, *numbers):
        rows = [{"id": number} for number in numbers]
        file = lake.write(f"in/{name}.{form}", "\n".join(map(json.dumps, rows)))
        if form == "parquet":
            pyarrow.parquet.write_table(pyarrow.Table.from_pylist(rows), file)

    fill("a", 1)
    lake.write(f"in/b.{form}", b"")
    lake.source(STREAM | {"format": form}).load_source()
    fill("a", 1, *range(10, 20))
    fill("b", 2)
    for _ in range(2):
        assert f"changed in size after being taken, and not read again: in/a.{form}" in said(
            lake.load_source()
        )
    assert lake.cli("adopt", "a", "--yes").exit_code == 0
    assert (lake.load_source().notes, ids(lake)) == (("nothing new",), [1, 2])


def test_another_writer_may_append_delete_compact_and_vacuum(lake):
    arrive(lake, 1, "1,a\n2,a")
    lake.source(STREAM).load_source()
    path = str(lake.location())
    lake.frame().where("id = 1").selectExpr("id + 6 AS id", *lake.frame().columns[1:]).write.format(
        "delta"
    ).mode("append").save(path)
    table = DeltaTable(path)
    table.optimize.compact()
    table.delete("id = 2")
    table.vacuum(retention_hours=0, enforce_retention_duration=False, dry_run=False)
    arrive(lake, 3)
    assert (lake.load_source().notes, ids(lake)) == ((), [1, 3, 7])
