"""One change, the whole way: rehearsed, tried, compared, shipped, undone and run again."""

import json
from decimal import Decimal

import pytest

from tests.helpers import process
from tests.integration.test_object_storage import on_s3, s3  # noqa: F401

SYSTEMS = {
    "s": {"type": "storage_stream", "format": "csv", "path": "in", "columns": {"price": "decimal(9,2)"}}
}
PEOPLE = "SELECT id, {city} AS city, price, at FROM raw.moves"


def declare(folder, city="city", **sections):
    tables = {
        "raw.moves": {
            "source": {"system": "s", "object": "moves"},
            "strategy": "append",
            "checks": [{"expect": "id > 0", "on_fail": "quarantine"}],
        },
        "silver.people": {
            "sql": PEOPLE.format(city=city),
            "strategy": "scd2",
            "business_key": ["id"],
            "surrogate_key": "sk",
            "incremental": {"new_rows_of": "raw.moves"},
        },
    }
    folder.pipeline(tables, systems=SYSTEMS, **sections)


def arrive(folder, name, *rows):
    folder.write(f"in/{name}.csv", "\n".join(["id,city,price,at", *rows]))


def done(result):
    assert result.exit_code == 0, result.output
    return result.stdout


def production(warehouse):
    files = (file for file in warehouse.rglob("*") if file.is_file())
    return {
        file: file.read_bytes()
        for file in files
        if "__dev" not in str(file) and "environments/dev" not in str(file)
    }


def counts(output):
    tables = json.loads(output)["tables"]
    return {fqn: (each["added"], each["removed"], each["changed"]) for fqn, each in tables.items()}


def test_a_change_is_rehearsed_tried_shipped_and_undone(lake):
    lake.set_zone("Europe/Berlin")
    declare(lake)
    arrive(lake, 1, "1,Oslo,1.50,2026-03-29 02:30:00Z", "2,Rome,,", "-1,Nowhere,,")
    assert lake.run().succeeded
    # The child has yet to read this file's rows, and the stream that one.
    arrive(lake, 2, "1,Riga,1.50,2026-03-29 02:30:00Z")
    assert lake.run(select="moves").succeeded
    arrive(lake, 3, "3,Bern,2.25,", "-2,Nowhere,,")
    names = ("raw.moves", "raw.moves_quarantine", "silver.people")
    before, stored = production(lake.warehouse), [lake.rows("*", fqn) for fqn in names]
    declare(lake, "upper(city)")
    assert [
        each["name"] for each in json.loads(done(lake.cli("ls", "--select", "state:modified", "--json")))
    ] == ["silver.people"]

    rehearsed = done(lake.cli("plan", "--rows", "--select", "state:modified", "--json"))
    assert counts(rehearsed) == {"silver.people": (0, 0, 1)}
    assert json.loads(rehearsed)["tables"]["silver.people"]["examples"] == [
        {
            "change": "changed",
            "key": {"id": "1"},
            "production": {"city": "Oslo"},
            "environment": {"city": "RIGA"},
        }
    ]
    assert not list(lake.warehouse.rglob("*rehearsal*")) + list(lake.warehouse.glob("*environments"))

    assert lake.run(env="dev").succeeded
    assert counts(done(lake.cli("diff", "--env", "dev", "--json"))) == {
        "raw.moves": (1, 0, 0),
        "silver.people": (1, 0, 1),
    }
    tried = lake.rows("id, city, price, _is_current, sk", "silver__dev.people")
    assert production(lake.warehouse) == before

    assert lake.run().succeeded
    assert lake.rows("id, city, price, _is_current, sk", "silver.people") == tried
    assert "production has moved on in raw.moves, silver.people" in done(lake.cli("env ls"))
    done(lake.cli("undo", "--yes"))
    assert [lake.rows("*", fqn) for fqn in names] == stored

    declare(lake)
    assert lake.run().succeeded
    people = lake.rows("id, city, price, _is_current, sk", "silver.people")
    assert [row[:4] for row in people] == [
        (1, "Oslo", Decimal("1.50"), False),
        (1, "Riga", Decimal("1.50"), True),
        (2, "Rome", None, True),
        (3, "Bern", Decimal("2.25"), True),
    ]
    assert len({row[4] for row in people} | {row[4] for row in tried}) == 6
    done(lake.cli("env drop", "dev", "--yes"))
    assert not list(lake.warehouse.glob("*__dev*"))
    assert (lake.rows("id", "raw.moves_quarantine"), len(lake.rows("id", "raw.moves"))) == ([(-1,), (-2,)], 4)


@pytest.mark.engines("spark", soak=["connect"])
def test_in_a_catalog_an_environment_has_shallow_clones(lake, monkeypatch):
    def people(schema):
        return sorted(map(tuple, lake.spark.table(f"{schema}.people").select("id", "city").collect()))

    monkeypatch.setattr("pipetree.engines.choosing._forgets_tables", lambda session: False)
    stream = {"source": {"system": "s", "object": "moves"}, "strategy": "append"}
    child = {
        "sql": "SELECT id, city FROM own.moves",
        "strategy": "append",
        "incremental": {"new_rows_of": "moves"},
    }
    lake.pipeline({"own.moves": stream, "own.people": child}, systems=SYSTEMS, engine={"state": "state"})
    arrive(lake, 1, "1,Oslo,,")
    assert lake.run().succeeded
    arrive(lake, 2, "2,Rome,,")
    assert lake.run(select="moves").succeeded
    arrive(lake, 3, "3,Bern,,")
    digest = lake.run(env="dev")
    assert digest.succeeded, digest
    assert (people("own__dev"), people("own")) == ([(1, "Oslo"), (2, "Rome"), (3, "Bern")], [(1, "Oslo")])
    assert lake.spark.sql("DESCRIBE HISTORY own__dev.moves").collect()[-1].operation == "CLONE"
    done(lake.cli("undo", "--env", "dev", "--yes"))
    assert people("own__dev") == [(1, "Oslo")]
    done(lake.cli("env drop", "dev", "--yes"))
    assert not lake.spark.catalog.databaseExists("own__dev")
    done(lake.cli("undo", "--yes"))
    assert lake.spark.table("own.moves").count() == 1
    child["sql"] = child["sql"].replace("moves", "steps")
    child["incremental"] = {"new_rows_of": "steps"}
    tables = {"own.steps": stream | {"renamed_from": "own.moves"}, "own.people": child}
    lake.pipeline(tables, systems=SYSTEMS, engine={"state": "state"})
    digest = lake.run()
    assert digest.succeeded, digest
    assert people("own") == [(1, "Oslo"), (2, "Rome"), (3, "Bern")]


@pytest.mark.parametrize("kind", ["sail", pytest.param("spark", marks=pytest.mark.soak)])
def test_an_environment_an_undo_and_a_rename_on_s3(folder, s3, kind):  # noqa: F811
    def call(*arguments):
        result = process(*arguments, "--config", folder.config, "--engine", kind, S3_KEY="planted key")
        assert result.returncode == 0, result.stdout + result.stderr
        return result.stdout

    def objects():
        pages = s3.get_paginator("list_objects_v2").paginate(Bucket="lake", Prefix=f"changing-{kind}/")
        return {each["Key"]: each["ETag"] for page in pages for each in page["Contents"]}

    declare(folder, engine=on_s3(s3, f"changing-{kind}"))
    arrive(folder, 1, "1,Oslo,1.50,", "-1,Nowhere,,")
    call("run")
    before = objects()
    arrive(folder, 2, "1,Riga,1.50,", "2,Rome,,")
    assert counts(call("plan", "--rows", "--json")) == {"raw.moves": (2, 0, 0), "silver.people": (1, 0, 1)}
    assert objects() == before
    folder.config.write_text(
        folder.config.read_text().replace("    people:", "    folk:\n      renamed_from: silver.people")
    )
    assert json.loads(call("run", "--json"))["tables"]["silver.folk"]["rows_written"] == 3
    assert not [key for key in objects() if "silver.db/people/" in key]
    call("undo", "--yes")
    assert not [key for key in objects() if "silver.db/folk/" in key]
    assert json.loads(call("run", "--json"))["tables"]["silver.folk"]["rows_written"] == 3
