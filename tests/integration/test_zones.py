"""Time zones, and watermarks when they change."""

import json
import zlib

import pytest

from tests.helpers import cli, process
from tests.integration.comparing import read

ROWS = "id,at\n1,2026-01-01 10:00:00\n2,2026-01-01 12:00:00\n"


@pytest.mark.parametrize(
    ("variable", "engine_keys", "hour"),
    [("Asia/Tokyo", {}, 15), ("XXX-3", {}, 21), ("Asia/Tokyo", {"timezone": "America/New_York"}, 5)],
)
def test_sail_follows_tz_unless_the_file_names_a_zone(folder, variable, engine_keys, hour):
    folder.pipeline({"t.a": {"sql": "SELECT TIMESTAMP '2026-01-01' AS at"}}, engine=engine_keys)
    assert process("run", "--config", folder.config, "--engine", "sail", TZ=variable).returncode == 0
    assert read(folder.path / "spark-warehouse/t.db/a")["at"][0].as_py().hour == hour


def test_a_session_that_is_handed_in_keeps_its_zone_with_a_warning(lake, caplog):
    cli("init", lake.path / "new")
    assert "timezone: UTC" in (lake.path / "new/pipeline.yaml").read_text()
    lake.pipeline({"t.a": {"sql": "SELECT current_timezone() AS zone"}}, engine={"timezone": "Asia/Tokyo"})
    lake.load_source()
    assert (lake.rows("zone"), "keeps its time zone, UTC" in caplog.text) == ([("UTC",)], True)


def test_a_changed_zone_moves_no_watermark_in_a_file(lake):
    lake.source({"type": "csv", "path": "a.csv"}, watermark="at")
    rows = ROWS
    for zone, more in [
        ("Europe/Berlin", ""),
        ("Asia/Tokyo", "3,2026-01-01 13:00:00\n"),
        ("-08:00", "4,2026-01-01 13:00:00\n"),
    ]:
        lake.set_zone(zone)
        lake.write("a.csv", rows := rows + more)
        result = lake.load_source()
    assert "still read in Europe/Berlin" in result.notes[0]
    assert lake.rows("id, unix_seconds(at) DIV 3600 % 24") == [(1, 9), (2, 11), (3, 12), (4, 12)]


@pytest.mark.engines("sail")
def test_a_position_that_names_no_zone_is_found_in_the_one_that_it_was_taken_in(lake):
    lake.write("a.csv", ROWS)
    lake.source({"type": "csv", "path": "a.csv"}, watermark="at").load_source()
    for file in lake.warehouse.glob("_pipetree/tables/**/*.json"):
        record = json.loads(file.read_text())
        record["body"]["taken"]["position"].pop("zone")
        record["crc32"] = zlib.crc32(json.dumps(record["body"], sort_keys=True).encode())
        file.write_text(json.dumps(record))
    lake.set_zone("Asia/Tokyo")
    lake.write("a.csv", ROWS + "3,2026-01-01 13:00:00\n")
    assert lake.load_source().rows_written == 1


@pytest.mark.engines("sail")
@pytest.mark.parametrize("offset", ["", "Z"])
def test_another_source_is_refused_if_its_rows_moved_with_the_zone(lake, offset):
    module = f"times{offset}"
    lake.write(
        f"{module}.py",
        f"""
        class Source:
            def read(self, ctx):
                return ctx.spark.sql("SELECT 1 AS id, TIMESTAMP '2026-01-01 10:00:00{offset}' AS at")
        """,
    )
    lake.source({"type": "custom", "class": f"{module}.Source"}, watermark="at").load_source()
    lake.set_zone("America/New_York")
    if offset:
        assert lake.load_source().notes == ("nothing new",)
    else:
        assert "Set `engine.timezone: UTC`" in lake.refusal_of_source()


@pytest.mark.engines("sail")
@pytest.mark.parametrize("zone", ["Etc/UTC", "Europe/Berlin"])
def test_times_are_appended_and_quarantined_again_and_again(lake, zone):
    lake.set_zone(zone)
    lake.table("append", "id, at, s", checks=[{"expect": "id > 0", "on_fail": "quarantine"}])
    for _ in range(2):
        lake.put(
            "SELECT id, TIMESTAMP '2026-01-01' AS at, struct(current_timestamp() AS at) AS s FROM range(2)"
        )
    assert (lake.rows("id"), lake.rows("id", "t.a_quarantine")) == ([(1,), (1,)], [(0,), (0,)])
