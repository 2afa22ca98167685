"""Times a night of events on 40 and on 400 days of them, as whole processes: `night.py [sail] [spark] [dbt]`."""

import json
import os
import shutil
import statistics
import subprocess
import sys
import time
from datetime import date, timedelta

import duckdb
from contenders import CONTENDERS, dbt_project, install
from deltalake import DeltaTable
from timing import in_a_folder

EVENTS, LATE_ROWS, LATE_BY, NIGHTS = 50_000, 100, (2, 10, 30), 3
FIRST_DAY = date(2025, 1, 1)
QUERIES = {
    "silver.sales": """
        SELECT e.id, to_date(e.ts) AS day, e.product_id, p.category, e.quantity * p.price AS amount
        FROM bronze.events e JOIN bronze.products p ON p.product_id = e.product_id {recent}
    """,
    "gold.daily": """
        SELECT day, category, count(*) AS sales, sum(amount) AS amount FROM silver.sales {recent} GROUP BY day, category
    """,
    "gold.top": """
        SELECT * FROM (
            SELECT *, row_number() OVER (PARTITION BY day ORDER BY amount DESC, product_id) AS place
            FROM (SELECT day, product_id, sum(amount) AS amount FROM silver.sales {recent} GROUP BY day, product_id) s
        ) s WHERE place <= 10
    """,
}
PIPELINE = """
engine: {timezone: UTC}
defaults: {skip_unchanged: true}
systems:
  landing: {type: storage_stream, format: parquet, path: events.parquet}
  catalogue: {type: csv, path: products.csv}
bronze:
  tables:
    events: {source: {system: landing, object: events}, strategy: append}
    products: {source: {system: catalogue, object: products}, strategy: replace}
silver:
  tables:
    sales: {logic: sales.sql, strategy: replace, incremental: {by: [day]}}
gold:
  tables:
    daily: {logic: daily.sql, strategy: replace, incremental: {by: [day]}}
    top: {logic: top.sql, strategy: replace, incremental: {by: [day]}}
"""


def write_events(folder, name, days, count, first_id):
    rows = " UNION ALL ".join(
        f"""SELECT {first_id + at * count} + i AS id,
            TIMESTAMPTZ '{FIRST_DAY + timedelta(day)} 00:00:00+00' + to_seconds(i * 7 % 86400) AS ts,
            CAST(hash(i, {day}) % 200 AS int) AS product_id, CAST(1 + i % 5 AS int) AS quantity
        FROM range({count}) r(i)"""
        for at, day in enumerate(days)
    )
    (folder / "events.parquet").mkdir(exist_ok=True)
    duckdb.execute(f"COPY ({rows}) TO '{folder}/events.parquet/{name}.parquet'")


def write_history(folder, days):
    products = "".join(f"{key},category {key % 8},{1 + key * 37 % 100}\n" for key in range(200))
    (folder / "products.csv").write_text(f"product_id,category,price\n{products}")
    for day in range(days):
        write_events(folder, f"{day:04d}", [day], EVENTS, day * 10**6)


def write_night(folder, day):
    write_events(folder, f"{day:04d}", [day], EVENTS, day * 10**6)
    write_events(folder, f"{day:04d}-late", [day - age for age in LATE_BY], LATE_ROWS, day * 10**6 + EVENTS)


def seconds(command, folder, **variables):
    started = time.perf_counter()
    run = subprocess.run(command, cwd=folder, capture_output=True, text=True, env=os.environ | variables)
    assert run.returncode == 0, (run.stdout + run.stderr)[-4000:]
    return time.perf_counter() - started


def contents(folder, fqn):
    """Its count of rows, and a sum over their values."""
    files = DeltaTable(folder / "spark-warehouse" / fqn.replace(".", ".db/")).file_uris()
    query = "SELECT count(*), sum(hash(*COLUMNS('^[^_]'))) FROM read_parquet(?)"
    return duckdb.execute(query, [files]).fetchone()


def report(name, times):
    spread = " ".join(f"{each:.2f}" for each in times)
    print(f"{name:42} {statistics.median(times):7.2f}s ({spread})", flush=True)
    return statistics.median(times)


def missed(folder, days):
    wanted = (days + NIGHTS) * EVENTS + NIGHTS * LATE_ROWS * len(LATE_BY)
    return wanted - contents(folder, "silver.sales")[0]


def ours(engine, days, folder):
    (folder / "pipeline.yaml").write_text(PIPELINE)
    for fqn, sql in QUERIES.items():
        (folder / f"{fqn.partition('.')[2]}.sql").write_text(sql.format(recent=""))
    run = [sys.executable, "-m", "pipetree", "run", "--engine", engine]
    write_history(folder, days)
    seconds(run, folder)
    nights, idle = [], []
    for day in range(days, days + NIGHTS):
        write_night(folder, day)
        nights.append(seconds(run, folder))
        idle.append(seconds(run, folder))
    night = report(f"{engine}, a night on {days} days", nights)
    if days == 400:
        sliced, late = [contents(folder, fqn) for fqn in QUERIES], missed(folder, days)
        rebuild = report(f"{engine}, a full rebuild", [seconds([*run, "--force"], folder) for _ in nights])
        assert sliced == [contents(folder, fqn) for fqn in QUERIES]
        nothing = report(f"{engine}, nothing new", idle)
        print(f"  {rebuild / night:.1f} and {rebuild / nothing:.0f} times as fast; {late} late rows missed")
    return night


def write_dbt(folder):
    """Each model is partitioned by day, and a night overwrites the last three."""
    by_day = "materialized='incremental', incremental_strategy='insert_overwrite', partition_by=['day']"
    models = {
        "bronze.events": ("materialized='incremental', incremental_strategy='append'", "TABLE input_events"),
        "bronze.products": ("materialized='table'", "TABLE input_products"),
    }
    for fqn, sql in QUERIES.items():
        column = "ts" if fqn == "silver.sales" else "day"
        recent = (
            f"{{% if is_incremental() %}} WHERE {column} >= DATE '{{{{ env_var('SINCE') }}}}' {{% endif %}}"
        )
        models[fqn] = by_day, sql.format(recent=recent)
    dbt_project(folder, models)
    files = {"bronze.events": "events.parquet", "bronze.products": "products.csv"}
    (folder / "tables.json").write_text(json.dumps([{"fqn": fqn, "file": files.get(fqn)} for fqn in models]))


def dbt(days, folder):
    install("dbt")
    write_dbt(folder)
    write_history(folder, days)
    command, nights = CONTENDERS["dbt-spark, tuned"].command, []
    seconds(command, folder, TZ="UTC", SINCE=str(FIRST_DAY))
    for day in range(days, days + NIGHTS):
        # dbt keeps no record of files, so it is handed only the new ones.
        shutil.rmtree(folder / "events.parquet")
        write_night(folder, day)
        nights.append(seconds(command, folder, TZ="UTC", SINCE=str(FIRST_DAY + timedelta(day - 2))))
    report(f"dbt-spark, tuned, a night on {days} days", nights)
    print(f"  {missed(folder, days)} late rows missed")


if __name__ == "__main__":
    for name in sys.argv[1:] or ("sail", "spark", "dbt"):
        if name == "dbt":
            in_a_folder(dbt, 400)
        else:
            short, long = (in_a_folder(ours, name, days) for days in (40, 400))
            print(f"  the night on 400 days takes {long / short:.2f} times that on 40", flush=True)
