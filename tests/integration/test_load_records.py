"""What is recorded of each load, and of a warehouse that the first release wrote."""

import json
import os
import shutil
from decimal import Decimal

import pytest

from pipetree import PipetreeError
from pipetree.adapters.spark import SparkAdapter
from pipetree.api import opened, run_pipeline
from pipetree.delta.file_log import FileLog
from pipetree.delta.log import SqlLog
from pipetree.storage.files import LocalFiles
from tests.helpers import ROOT, statuses
from tests.integration.test_drifting_apart import DIMENSION, STREAM, arrive, died_before, ids

FROM_STREAM = {"source": {"system": "s", "object": "items"}, "strategy": "append"}


def test_a_warehouse_of_the_first_release_is_resumed_and_continued(lake):
    shutil.copytree(ROOT / "tests/fixtures/warehouse1", lake.path, dirs_exist_ok=True)
    lake.warehouse = lake.path / "spark-warehouse"
    digest = lake.run(resume=True, logged=True)
    assert (digest.execution_id, digest.succeeded) == (2, True), digest
    assert lake.rows("events, orders, least", "gold.totals") == [(2, 3, -9)]
    lake.write("in/events/2026/3.csv", "id,amount,at\n5,5.00,2026-01-03T10:00:00Z\n")
    lake.write("in/moves/3.csv", "id,seq,city\n3,1,Graz\n")
    lake.write("in/people.csv", "id,seq,city\n1,3,Linz\n")
    orders = lake.path / "in/orders.csv"
    orders.write_text(orders.read_text() + "4,2026-01-02T10:00:00Z,1.00\n")
    assert lake.run(logged=True).succeeded
    assert lake.rows("id, amount", "bronze.events") == [(1, Decimal("1.5")), (3, None), (5, Decimal(5))]
    assert (ids(lake, "bronze.events_quarantine"), ids(lake, "bronze.orders")) == ([2, 4], [1, 2, 3, 4])
    moves = lake.rows("city, _is_current, sk", "bronze.moves")
    assert [row[:2] for row in moves] == [("Bern", True), ("Graz", True), ("Oslo", False), ("Rome", True)]
    assert len({key for *_, key in moves}) == 4
    assert lake.rows("id, city", "bronze.people") == [(1, "Linz"), (2, "Bern"), (3, None)]
    assert len(lake.rows("id", "bronze.dated")) == 5
    assert [run["execution_id"] for run in json.loads(lake.cli("history", "--json").stdout)][1:] == [2, 1]
    assert not any((lake.warehouse / "_pipetree/sources").iterdir())


@pytest.mark.engines("spark", "sail", "connect")
def test_history_shows_what_each_load_was_built_from(lake):
    tables = {"t.a": FROM_STREAM, "t.b": {"sql": "SELECT id, '${day}' AS day FROM t.a"}}
    lake.pipeline(tables, systems={"s": STREAM})
    for run, day in enumerate(("mon", "mon", "tue"), 1):
        if run < 3:
            arrive(lake, run)
        assert lake.run(execution_id=run, vars={"day": day}, logged=run == 3).succeeded
    idle, second, first = json.loads(lake.cli("history", "--table", "a", "--json").stdout)
    assert [(each["version_before"], each["version_after"]) for each in (first, second, idle)] == [
        (None, 0),
        (0, 1),
        (1, 1),
    ]
    assert (second["position_before"], second["position_after"]) == ("1 file(s)", "2 file(s)")
    assert (idle["new_rows_at"], idle["table_id"], idle["time_zone"]) == (
        second["at"],
        lake.metadata()["id"],
        "UTC",
    )
    child = json.loads(lake.cli("history", "--table", "b", "--json").stdout)
    assert [each["parents"]["t.a"]["version"] for each in child] == [1, 1, 0]
    assert child[0]["fingerprint"] != child[1]["fingerprint"] == child[2]["fingerprint"]
    assert "t.a@1" in lake.cli("history", "--table", "b").stdout
    assert ["day", "tue"] in [line.split() for line in lake.cli("history", 3).stdout.splitlines()]
    records = (lake.warehouse / "_pipetree/tables/t.a").glob("*.json")
    assert sum(bool(LocalFiles().read(str(each))) for each in records) == 1


@pytest.mark.engines("spark")
def test_in_a_catalog_the_log_is_read_by_sql(lake, monkeypatch):
    monkeypatch.setattr("pipetree.engines.choosing._forgets_tables", lambda session: False)
    lake.pipeline({"cataloged.a": FROM_STREAM | DIMENSION}, systems={"s": STREAM}, engine={"state": "state"})

    def load():
        adapter = SparkAdapter(lake.spark)
        adapter.write_run_log = lambda digest: None
        assert run_pipeline(lake.config, adapter=adapter).succeeded
        assert isinstance(adapter.house.log("cataloged.a"), SqlLog)
        return dict(lake.spark.table("cataloged.a").select("id", "sk").collect())

    arrive(lake, 1)
    load()
    version = lake.spark.sql("DESCRIBE HISTORY cataloged.a LIMIT 1").first().version
    arrive(lake, 2)
    given = load()
    lake.spark.sql(f"RESTORE TABLE cataloged.a TO VERSION AS OF {version}")
    assert load()[2] > given[2]


def test_a_resumed_run_builds_again_what_was_restored_since(lake):
    lake.table("replace").put("(1, 'a')")
    lake.pipeline({"t.a": {"sql": "SELECT 2 AS id"}, "t.b": {"sql": "SELECT nope FROM t.a"}})
    lake.run()
    lake.restore(0)
    lake.write("logic/t_b.sql", "SELECT id FROM t.a")
    assert (lake.run(resume=True).succeeded, ids(lake, "t.b")) == (True, [2])


def test_two_runs_without_locks_reserve_different_keys(lake):
    lake.table("scd1", surrogate_key="sk").put("(1, 'a')")
    rivals = []

    def a_rival_comes_first(name, call, *arguments):
        if name == "execute" and "next_key" in arguments[1] and not rivals:
            rivals.append(True)
            shutil.rmtree(lake.warehouse / "_pipetree/locks")
            lake.put("(2, 'b')")
        return call(*arguments)

    assert lake.put("(3, 'c')", around=a_rival_comes_first).attempts == 2
    assert (rivals, len(set(lake.rows("sk")))) == ([True], 3)


def test_a_delta_source_is_the_child_of_the_table_that_it_names(lake):
    def from_delta(system, name):
        return {"source": {"system": system, "object": name}}

    systems = {"named": {"type": "delta"}, "placed": {"type": "delta", "path": "warehouse/t.db/{object}"}}
    tables = {"t.b": from_delta("named", "t.z"), "t.c": from_delta("placed", "z"), "t.z": {}}
    lake.pipeline(tables, systems=systems)
    assert (lake.run(max_workers=1).succeeded, ids(lake, "t.b"), ids(lake, "t.c")) == (True, [1], [1])


def test_reading_a_table_that_is_no_longer_declared_gets_a_note(lake):
    lake.table("replace").put("(1, 'a')")
    lake.pipeline({"t.renamed": {}, "t.b": {"sql": "SELECT id FROM t.a"}})
    assert "it reads t.a, which is stored but not declared" in lake.run(select="b").results["t.b"].notes[0]


def test_the_child_of_an_empty_stream_names_the_cause(lake):
    (lake.path / "in").mkdir()
    lake.pipeline({"t.a": FROM_STREAM, "t.b": {"sql": "SELECT * FROM t.a"}}, systems={"s": STREAM})
    digest = lake.run()
    assert statuses(digest) == {"a": "succeeded", "b": "failed"}
    assert "t.a is not stored, since its source has given no file yet" in digest.results["t.b"].error_message


def test_an_error_that_quotes_a_latin_1_name_is_logged(lake):
    lake.write(os.fsdecode(b"in/caf\xe9.csv"), "id\n1,2\n")
    lake.pipeline({"t.a": FROM_STREAM, "t.b": {}}, systems={"s": STREAM})
    lake.run(logged=True)
    (failed, succeeded) = lake.rows("table_fqn, error_message", "_meta.pipeline_run_log")
    assert ("caf" in failed[1], succeeded) == (True, ("t.b", None))


@pytest.mark.engines("sail")
def test_a_secret_path_is_in_no_error_and_no_record(lake, monkeypatch):
    monkeypatch.setenv("INBOX", "vault-7f3a/*.csv")
    lake.source(STREAM | {"path": {"secret": "inbox"}})
    assert "vault-7f3a" not in lake.refusal_of_source()
    arrive(lake, 1, folder="vault-7f3a")
    lake.load_source()
    assert not [file for file in lake.warehouse.rglob("*.json") if "vault-7f3a" in file.read_text()]


@pytest.mark.engines("sail")
def test_a_pending_batch_whose_file_is_gone_can_be_given_up(lake):
    arrive(lake, 1)
    lake.source(STREAM).load_source()
    second = arrive(lake, 2)
    lake.run(around=died_before("save"))
    second.unlink()
    assert "a pending batch lacks in/2.csv" in lake.refusal_of_source()
    assert "that batch is given up" in lake.cli("adopt", "a", "--yes").stdout
    assert lake.load_source().notes == ("nothing new",)


@pytest.mark.engines("sail")
def test_adopt_refuses_what_it_cannot_do(lake):
    lake.source({"type": "csv", "path": "a.csv"})
    assert "loaded whole each time" in lake.cli("adopt", "a").stdout
    assert lake.cli("adopt", "a", "--until", "yesterday").exit_code == 2
    lake.write("a.csv", "id\n1\n")
    lake.load_source()
    lake.source({"type": "csv", "path": "a.csv"}, watermark="id")
    with opened(SparkAdapter(lake.spark), lake.load(warehouse=lake.warehouse)) as adapter:
        table = adapter.house.project.pipeline.tables["t.a"]
        with pytest.raises(PipetreeError, match="--until is for a stream"):
            adapter.propose_adoption(table, 0)


def test_a_merge_bears_its_loads_label(lake):
    lake.table("scd1").put("(1, 'a')")
    lake.put("(1, 'b')", execution_id=7)
    log = FileLog(LocalFiles(), str(lake.location()), None)
    assert log.commits(log.head().number, log.head().number)[0].label.startswith("pipetree:7:")
