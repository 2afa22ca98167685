import shutil
from datetime import UTC, datetime
from decimal import Decimal

import psycopg
import pytest

from tests.helpers import ROOT, process
from tests.integration import servers
from tests.integration.lake import clock_at
from tests.integration.servers import PASSWORD, ResettingProxy

pytestmark = pytest.mark.engines("spark")

AMOUNT = Decimal("123456789012345678901.000000001")


@pytest.fixture(scope="module")
def port():
    with servers.postgres() as port:
        yield port


@pytest.fixture
def sql(port, monkeypatch):
    monkeypatch.setenv("PG_PASSWORD", PASSWORD)
    keys = {"host": "127.0.0.1", "port": port, "user": "loader", "password": PASSWORD, "dbname": "postgres"}
    with psycopg.connect(**keys, autocommit=True) as connection:
        connection.execute("DROP SCHEMA public CASCADE; CREATE SCHEMA public")
        yield connection.execute


def system(port, **keys):
    url = f"jdbc:postgresql://127.0.0.1:{port}/postgres"
    return {"type": "jdbc", "url": url, "user": "loader", "password": {"secret": "pg-password"}, **keys}


def test_a_reset_in_the_middle_of_a_read_is_retried(lake, sql, port):
    sql("CREATE TABLE items AS SELECT n AS id, md5(n::text) AS v FROM generate_series(1, 30000) n")
    proxy = ResettingProxy(port, limit=300_000)
    partitioned = {"partitionColumn": "id", "numPartitions": 2, "lowerBound": 1, "upperBound": 30_000}
    result = lake.source(system(proxy.port, options=partitioned), watermark="id").load_source()
    proxy.close()
    assert (result.status, proxy.resets) == ("retried→succeeded", 1)
    assert lake.rows("count(*), count(DISTINCT id)") == [(30_000, 30_000)]


@pytest.fixture
def set_jvm_zone(spark):
    zones = spark._jvm.java.util.TimeZone
    before = zones.getDefault()
    yield lambda name: zones.setDefault(zones.getTimeZone(name))
    zones.setDefault(before)


def test_no_zone_of_jvm_session_or_server_loses_or_changes_a_row(lake, sql, port, set_jvm_zone):
    sql("CREATE TABLE items (at timestamptz, wall timestamp, amount numeric(30, 9), v text)")
    far_west = system(port, options={"sessionInitStatement": "SET TIME ZONE 'Etc/GMT+12'"})
    tables = {
        f"t.{name}": {"source": {"system": "s", "object": "items", "watermark": name}, "strategy": "append"}
        for name in ("at", "wall")
    }
    lake.pipeline(tables, systems={"s": far_west})
    # 01:30 comes twice that night in New York, and 02:30 on 8 March not at all.
    nights = [
        ("America/New_York", "05:30", "02:30"),
        ("Pacific/Kiritimati", "05:30", "02:30"),
        ("America/New_York", "06:10", "03:10"),
    ]
    for zone, at, wall in nights:
        sql(f"INSERT INTO items VALUES ('2026-11-01 {at}:00.000001+00', '2026-03-08 {wall}', {AMOUNT}, NULL)")
        set_jvm_zone(zone)
        lake.set_zone(zone)
        assert [(each.error_message, each.rows_written) for each in lake.run().results.values()] == [
            (None, 1)
        ] * 2
    lake.set_zone("UTC")
    for fqn in tables:
        assert lake.rows("CAST(at AS string), CAST(wall AS string), amount, v", fqn) == [
            (f"2026-11-01 {at}:00.000001", f"2026-03-08 {wall}:00", AMOUNT, None) for _, at, wall in nights
        ]


def test_the_driver_streams_a_table(lake, sql, port):
    # It opens a named portal only if it fetches in pieces.
    sql("CREATE VIEW items AS SELECT count(*) AS portals FROM pg_cursors WHERE name <> ''")
    options = {"ours": {}, "theirs": {"fetchSize": 50}, "whole": {"fetchsize": 0}}
    lake.pipeline(
        {f"t.{name}": {"source": {"system": name, "object": "items"}} for name in options},
        systems={name: system(port, options=own) for name, own in options.items()},
    )
    assert lake.run().succeeded
    assert [lake.rows("portals", f"t.{name}") for name in options] == [[(1,)], [(1,)], [(0,)]]


def test_a_windows_filter_reaches_the_database(lake, sql, port):
    sql("CREATE TABLE rows (id int, day date, at timestamptz, v int)")
    sql("INSERT INTO rows VALUES (1, '2026-01-01', '2026-01-01 12:00+00', 1), (2, NULL, NULL, 1)")
    sql("CREATE VIEW items AS SELECT id, day, at, 6 / v AS v FROM rows")
    source = {"system": "s", "object": "items"}
    tables = {
        f"t.{name}": {"source": source, "window": {"column": name, "last": "2d"}} for name in ("day", "at")
    }
    lake.pipeline(tables, systems={"s": system(port)})
    assert lake.run(runtime=clock_at(datetime(2026, 1, 9, tzinfo=UTC))).succeeded
    # The old row can no longer be read.
    sql("UPDATE rows SET v = (id - 1) * 2")
    sql("INSERT INTO rows VALUES (3, '2026-01-09', '2026-01-09 00:00+00', 3)")
    digest = lake.run(runtime=clock_at(datetime(2026, 1, 10, tzinfo=UTC)))
    assert digest.succeeded, digest
    assert [lake.rows("id, v", fqn) for fqn in tables] == [[(1, 6), (2, 3), (3, 2)]] * 2


def test_a_wrong_or_unset_password_fails_at_once(lake, sql, port, monkeypatch):
    lake.source(system(port))
    monkeypatch.setenv("PG_PASSWORD", "not the password")
    assert "the system 's' cannot be read; check `url`, `user`, `password`" in lake.refusal_of_source()
    monkeypatch.delenv("PG_PASSWORD")
    assert "set the environment variable PG_PASSWORD" in lake.refusal_of_source()


def test_the_example_keeps_history_and_shows_its_secret_nowhere(lake, sql, port):
    shutil.copytree(
        ROOT / "examples/postgres",
        lake.path,
        dirs_exist_ok=True,
        ignore=shutil.ignore_patterns("spark-warehouse"),
    )
    lake.warehouse, flags = (
        lake.path / "spark-warehouse",
        ["--var", f"port={port}", "--var", "database=postgres"],
    )
    sql((lake.path / "day1.sql").read_text())
    outputs = [
        lake.cli("run", *flags, "--verbose"),
        lake.cli("compile", *flags),
    ]
    sql((lake.path / "day2.sql").read_text())
    lake.write(
        "leak.py",
        "import os\nprint(os.environ['PG_PASSWORD'])\nspark._jvm.Integer.parseInt(os.environ['PG_PASSWORD'])",
    )
    lake.write(
        "leak.sql",
        f"SELECT CAST(decode(unhex('{PASSWORD.encode().hex()}'), 'UTF-8') || id AS int) FROM range(1)",
    )
    leaks = "".join(f"    leak_{kind}: {{logic: leak.{kind}, strategy: replace}}\n" for kind in ("py", "sql"))
    lake.write("pipeline.yaml", lake.config.read_text() + leaks)
    # A process of its own fetches the driver, and has Spark's own log.
    outputs.append(process("run", "--config", lake.config, *flags, "--verbose", "--json"))
    assert outputs[-1].stdout.count("***") == 2
    stored = b"".join(file.read_bytes() for file in lake.warehouse.rglob("*") if file.is_file())
    assert "planted-pa55" not in "".join(each.stdout + each.stderr for each in outputs) + stored.decode(
        "latin-1"
    )
    assert lake.rows("id, city, _is_current", "bronze.customers") == [
        (1, "Oslo", False),
        (1, "Riga", True),
        (2, "Rome", True),
        (3, "Bern", True),
    ]
