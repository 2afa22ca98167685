"""Exports of Azure Synapse Link, laid out as Microsoft describes them."""

import json
from decimal import Decimal

import pytest

from pipetree.engines import classic

SIZE = [{"name": "precision", "value": 38}, {"name": "scale", "value": 2}]
ATTRIBUTES = [
    {"name": "Id", "dataType": "guid"},
    {"name": "SinkModifiedOn", "dataType": "dateTime"},
    {"name": "code", "dataType": "string"},
    {"name": "total", "dataType": "decimal", "cdm:traits": [{"arguments": SIZE}]},
]


def model(lake, folder, *partitions, columns=4):
    locations = [{"location": f"https://lake.example/c/account/{name}"} for name in partitions]
    entity = {"name": "account", "attributes": ATTRIBUTES[:columns], "partitions": locations}
    lake.write(f"link/{folder}/model.json", json.dumps({"entities": [entity]}))


def row(key, total=",1.50"):
    return f'{key},"6/28/2021 4:34:35 PM","007"{total}\r\n'.encode()


def keys(lake):
    return "".join(key for (key,) in lake.rows("Id"))


def test_a_growing_file_is_read_from_its_snapshots_and_each_row_once(lake, monkeypatch):
    # On Spark, by the workers.
    monkeypatch.setattr(classic, "is_local", lambda master: False)
    lake.source({"type": "synapse_link", "path": "link/account"})

    def export(time, rows):
        lake.write("link/account/2021.csv", rows + b"x,unfinished")
        lake.write(f"link/account/Snapshot/2021_{time}.csv", rows)
        model(lake, ".", f"Snapshot/2021_{time}.csv")

    export(1, row("a", ""))
    lake.load_source()
    export(2, row("a", "") + row("b"))
    assert lake.load_source().rows_written == 1
    assert lake.rows("Id, unix_seconds(SinkModifiedOn), code, total") == [
        ("a", 1624898075, "007", None),
        ("b", 1624898075, "007", Decimal("1.50")),
    ]
    export(3, row("a", "") + row("b"))
    assert lake.load_source().notes == ("nothing new",)
    export(4, row("b"))
    assert "changed in place" in lake.refusal_of_source()


@pytest.mark.engines("sail")
def test_without_snapshots_a_file_is_taken_when_it_ends_with_a_row(lake):
    model(lake, ".")
    lake.write("link/account/2021.csv", row("a"))
    assert (
        "describes no table 'items'"
        in lake.source({"type": "d365_export", "path": "link"}).refusal_of_source()
    )
    lake.source({"type": "d365_export", "path": "link/account/*.csv", "format": "csv"}).load_source()
    lake.write("link/account/2021.csv", row("a") + row("b")[:-4])
    assert "still being written" in lake.load_source().notes[1]
    lake.write("link/account/2021.csv", row("a") + row("b"))
    assert (lake.load_source().rows_written, keys(lake)) == (1, "ab")


def test_of_incremental_folders_only_the_finished_are_read(lake):
    lake.source({"type": "synapse_link", "path": "link/*/account"})
    first, second = "2026-01-01T10.00.00Z", "2026-01-01T10.15.00Z"
    model(lake, first, columns=3)
    lake.write(f"link/{first}/account/2021.csv", row("a", ""))
    lake.write(f"link/{second}/account/2021.csv", row("b"))
    lake.write(f"link/{second}/model.json", b"")
    lake.write("link/Changelog/changelog.info", second)
    assert lake.cli("validate", "--schemas").exit_code == 0
    assert (lake.load_source().rows_written, keys(lake)) == (1, "a")
    lake.write(f"link/{second}/account/2021.csv", row("b") + row("c"))
    model(lake, second)
    assert lake.load_source().notes == ("nothing new",)
    lake.write("link/Changelog/changelog.info", "2026-01-01T10.30.00Z")
    assert (lake.load_source().rows_written, keys(lake)) == (2, "abc")
