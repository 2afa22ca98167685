"""Parquet as other tools write it, and files that are damaged or gone."""

import datetime
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from pipetree.sources import batch, files

PARQUET = {"type": "parquet", "path": "in"}


def write(lake, name, **columns):
    pq.write_table(pa.table(columns), file := lake.write(f"in/{name}.parquet", b""))
    return file


def test_what_pandas_and_polars_write_is_loaded(lake):
    nanos = pa.array([1_000_001_001], pa.timestamp("ns"))
    write(
        lake,
        "day=1/a",
        id=pa.array([2**64 - 1], pa.uint64()),
        Kind=pa.array(["x"]).dictionary_encode(),
        at=nanos,
        small=pa.array([[200]], pa.large_list(pa.uint8())),
        more=pa.nulls(1),
    )
    write(lake, "day=2/b", ID=pa.array([1], pa.uint8()), kind=pa.array(["y"], pa.large_string()), more=[1.5])
    write(lake, "day=2/c", more=[2.5])
    assert lake.source(PARQUET).load_source().notes == ("times in 'at' are cut to a microsecond",)
    assert lake.rows("day, id, Kind, at, small, more") == [
        (1, Decimal(2**64 - 1), "x", datetime.datetime(1970, 1, 1, 0, 0, 1, 1), [200], None),
        (2, Decimal(1), "y", None, None, 1.5),
        (2, None, None, None, None, 2.5),
    ]


def test_folders_that_differ_stay_apart(lake):
    write(lake, "shop=007/month=01/a", v=["a"])
    write(lake, "shop=7/month=01/a", v=["b"])
    lake.source(PARQUET, strategy="scd1", business_key=["shop"]).load_source()
    assert lake.rows("shop, month, v") == [("007", 1, "a"), ("7", 1, "b")]


def test_a_file_that_is_cut_short_is_named(lake):
    file = write(lake, "a", id=[1])
    file.write_bytes(file.read_bytes()[:-9])
    assert "a.parquet: it is cut short" in lake.source(PARQUET).refusal_of_source()


@pytest.mark.parametrize("form", ["parquet", "csv"])
def test_a_file_that_vanishes_once_it_is_listed_is_named(lake, monkeypatch, form):
    file, list_files = write(lake, "a", id=[1]), batch.list_files
    monkeypatch.setattr(batch, "list_files", lambda *given: (list_files(*given), file.unlink())[0])
    assert "a.parquet: the file vanished" in lake.source(PARQUET | {"type": form}).refusal_of_source()


def test_a_file_that_vanishes_before_the_engine_reads_it_is_named(lake, monkeypatch):
    write(lake, "a", id=[1])
    file = write(lake, "b", id=[2])
    monkeypatch.setattr(files, "_as_declared", lambda reading, rows, declared: (file.unlink(), rows)[1])
    assert "b.parquet" in lake.source(PARQUET | {"columns": {"id": "int"}}).refusal_of_source()


def test_text_is_not_taken_for_a_declared_struct(lake):
    write(lake, "a", v=["words"])
    system = PARQUET | {"columns": {"v": "struct<a:int>"}}
    assert "a value of 'v' is no struct" in lake.source(system).refusal_of_source()
