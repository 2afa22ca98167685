import datetime
import gzip
from decimal import Decimal

import pytest

from pipetree.engines import classic

pytestmark = pytest.mark.engines("spark", "connect", "sail")


@pytest.mark.engines("spark")
def test_files_that_are_out_of_reach_go_through_the_workers(lake, monkeypatch):
    monkeypatch.setattr(classic, "is_local", lambda master: False)
    test_csv_files_keep_their_values_and_the_tables_types(lake)


def test_each_file_may_teach_something_new(lake):
    lake.source({"type": "json", "path": "in"})
    for number, fields in enumerate(
        ['"n": 1, "s": {}', '"n": 2.5, "s": {"a": [1]}', '"s": {"b": true}, "t": "x"']
    ):
        lake.write(f"in/{number}.json", f"{{{fields}}}")
    lake.write("in/empty.json", b"")
    lake.load_source()
    assert lake.rows("n, s.a, s.b, t") == [
        (1.0, None, None, None),
        (2.5, [1], None, None),
        (None, None, True, "x"),
    ]


def test_csv_files_keep_their_values_and_the_tables_types(lake):
    lake.source({"type": "csv", "path": "é %20/*.csv", "columns": {"price": "decimal(6,2)"}})
    lake.write("é %20/a {1}.csv", "\ufeffid;zip;price;Order Date\r\n1;007;1.5;2026-01-31\r\n".encode())
    lake.write("é %20/b.csv", 'price,id,note\n2,2,"a ""b""\nc"\n')
    assert lake.load_source().notes == ("column 'Order Date' is stored as 'Order_Date'",)
    lake.write("é %20/a {1}.csv", "id,zip,price,Order Date\n3,123,,\n")
    lake.write("é %20/b.csv", "price,id,note\n")
    lake.load_source()
    assert lake.rows("id, zip, price, Order_Date, note") == [
        (1, "007", Decimal("1.50"), datetime.date(2026, 1, 31), None),
        (2, None, Decimal("2.00"), None, 'a "b"\nc'),
        (3, "123", None, None, None),
    ]
    lake.write("é %20/b.csv", "id,note\n1\n")
    assert "b.csv:2: this row has 1 field(s)" in lake.refusal_of_source()


def test_a_packed_file_that_is_named_alone(lake):
    lake.source({"type": "csv", "path": "a.csv.gz"}).write("a.csv.gz", gzip.compress(b"id\n1\n"))
    assert lake.load_source().rows_written == 1


def test_json_with_nested_values(lake):
    lake.source({"type": "json", "path": "{object}.json", "columns": {"m": "map<string,int>"}})
    lake.write("items.json", '[{"id": 1, "s": {"x": 1, "y": [1.5]}, "m": {"k": 2}, "nothing": null}]')
    lake.load_source()
    lake.write("items.json", '{"id": 2, "s": {"y": [], "x": null}}')
    lake.load_source()
    lake.write("items.json", "[]")
    assert lake.load_source().rows_written == 0
    assert lake.rows("id, s.x, s.y, m['k']") == [(1, 1, [1.5], 2), (2, None, [], None)]


def test_parquet_delta_spark_and_custom_systems(lake):
    import pyarrow as pa
    import pyarrow.parquet as pq

    for day, columns in enumerate([{"id": [1], "v": ["a"]}, {"w": [2.5], "id": [2]}]):
        pq.write_table(pa.table(columns), lake.write(f"p é/day={day}/x.parquet", b""))
    lake.write(
        "mine.py", "class Reader:\n    def read(self, ctx):\n        return ctx.spark.range(ctx.system.size)"
    )
    systems = {
        "parquet": {"type": "parquet", "path": "p é"},
        "by_name": {"type": "delta"},
        "by_path": {"type": "delta", "path": "warehouse/t.db/parquet"},
        "spark": {"type": "spark", "format": "parquet", "path": "p é/day=0"},
        "custom": {"type": "custom", "class": "mine.Reader", "size": 3},
        "kusto": {"type": "kusto"},
        "missing": {"type": "csv", "path": "nowhere.csv"},
    }
    tables = {f"t.{name}": {"source": {"system": name, "object": "t.parquet"}} for name in systems}
    for name in ("t.by_name", "t.by_path"):
        tables[name]["depends_on"] = ["parquet"]
    lake.pipeline(tables, systems=systems)
    results = lake.run().results
    assert [results[fqn].rows_written or results[fqn].error_message for fqn in list(tables)[:5]] == [
        2,
        2,
        2,
        1,
        3,
    ]
    assert lake.rows("id, v, w, day, _source_system", "t.by_name") == [
        (1, "a", None, 0, "by_name"),
        (2, None, 2.5, 1, "by_name"),
    ]
    assert "not supported yet" in results["t.kusto"].error_message
    assert "nowhere.csv does not exist" in results["t.missing"].error_message


@pytest.mark.engines("spark")
def test_workers_without_pyarrow_are_named(lake, monkeypatch):
    monkeypatch.setattr(classic, "is_local", lambda master: False)
    lake.write("lacking/pyarrow.py", "raise ModuleNotFoundError(\"No module named 'pyarrow'\")")
    monkeypatch.setitem(lake.spark.sparkContext.environment, "PYTHONPATH", str(lake.path / "lacking"))
    lake.source({"type": "csv", "path": "a.csv"}).write("a.csv", "id\n1\n")
    assert "whose Python needs pyarrow and pandas" in lake.refusal_of_source()


@pytest.mark.engines("spark", "sail")
def test_times_that_are_stored_as_text_go_on_while_they_sort_rightly(lake):
    def attempt(time, **system):
        lake.write("a.json", f'{{"id": 1, "at": "2026-10-25T{time}"}}')
        keys = {"strategy": "scd1", "business_key": ["id"], "merge": {"sequence_by": ["at"]}}
        return lake.source({"type": "json", "path": "a.json", **system}, **keys).run().results["t.a"]

    attempt("01:00:00+02:00", columns={"at": "string"})
    assert attempt("02:40:00.5+02:00").rows_written == 1
    assert "`columns: {at: timestamp}`, and rebuild with --init" in attempt("02:05:00+01:00").error_message
    assert lake.rows("at") == [("2026-10-25T02:40:00.5+02:00",)]
