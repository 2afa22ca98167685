"""Times an environment's first run and twenty unit tests on Sail, as whole processes."""

import duckdb
import yaml
from timing import in_a_folder, median_seconds

EVENTS = """
engine: {type: sail, timezone: UTC}
systems: {landing: {type: storage_stream, format: parquet, path: events}}
bronze: {tables: {events: {source: {system: landing, object: events}, strategy: append}}}
"""
ROWS_IN_A_FILE = 1_000_000


def environment(rows, folder):
    (config := folder / "pipeline.yaml").write_text(EVENTS)
    (folder / "events").mkdir()

    def arrive(number, count):
        query = (
            f"SELECT {number * ROWS_IN_A_FILE} + i AS id, md5(i::text) AS payload FROM range({count}) r(i)"
        )
        duckdb.execute(f"COPY ({query}) TO '{folder}/events/{number}.parquet'")

    for number in range(rows // ROWS_IN_A_FILE):
        arrive(number, ROWS_IN_A_FILE)
        median_seconds("run", "--config", config, repeats=1)
    arrive(rows, 100)
    seconds = median_seconds("run", "--config", config, "--env", "dev", "--fresh")
    print(f"a new environment over {rows:,} rows, which loads 100 more: {seconds:.2f}s", flush=True)
    return seconds


def unit_tests(folder):
    (folder / "people.sql").write_text("SELECT id, upper(city) AS city FROM raw.people")
    people = {"strategy": "scd2", "business_key": "id"}
    moves = [{"given": {"raw.people": [{"id": 1, "city": city}]}} for city in ("Oslo", "Rome")]
    expect = [{"city": "OSLO", "_is_current": False}, {"city": "ROME", "_is_current": True}]
    test = {"table": "silver.people", "runs": [moves[0], moves[1] | {"expect": expect}]}
    pipeline = {
        "silver": {"tables": {"people": people | {"logic": "people.sql"}}},
        "unit_tests": {f"test_{number}": test for number in range(20)},
    }
    (config := folder / "pipeline.yaml").write_text(yaml.safe_dump(pipeline))
    seconds = median_seconds("test", "--unit", "--config", config, "--engine", "sail")
    print(f"twenty unit tests, each of two runs into scd2: {seconds:.1f}s")


small, large = (in_a_folder(environment, rows) for rows in (2_000_000, 20_000_000))
print(f"  the larger takes {large / small:.2f} times as long")
in_a_folder(unit_tests)
