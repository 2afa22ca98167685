"""Generated changes under generated queries. `make soak-changes` raises their numbers.

Histories share their tables in packs. Each has its own rows and changes, and a pack its queries and kinds of parent.
"""

import os
import random
from collections import Counter
from datetime import UTC, datetime, time, timedelta
from zoneinfo import ZoneInfo

import pyarrow.parquet as pq
import pytest

from pipetree.config.tables import Table
from pipetree.graph.slicing.query import SlicedQuery
from pipetree.graph.slicing.relations import Unnarrowed
from tests.changes import models, queries
from tests.changes.parents import FEATURES, Parent
from tests.changes.rows import FIRST_DAY, SCHEMAS, Rows, as_arrow
from tests.integration.comparing import read
from tests.integration.lake import clock_at

SEED = int(os.environ.get("CHANGES_SEED", 0))
HISTORIES = {
    "sail": int(os.environ.get("SAIL_HISTORIES", 400)),
    "spark": int(os.environ.get("SPARK_HISTORIES", 20)),
}
PACK = {"sail": 200, "spark": 125}
QUERIES = int(os.environ.get("QUERIES", 60))
ZONE = "Europe/Berlin"
NIGHTS = 4


def table_sliced_by(columns):
    return Table(fqn="t.a", name="a", layer="t", strategy="replace", incremental={"by": columns})


def accepted_query(draw):
    while True:
        sql, by = queries.generate(draw)
        try:
            SlicedQuery(sql, table_sliced_by(by), None).prove()
        except Unnarrowed:
            continue
        return sql, by


def declare(lake, draw, count):
    tables, window = {}, {"column": draw.choice(("day", "ts")), "last": f"{draw.randint(1, 3)}d"}
    for number in range(count):
        sql, by = accepted_query(draw)
        tables[f"t.q{number}"] = {"sql": sql, "incremental": {"by": by}}
        tables[f"whole.q{number}"] = {"sql": sql}
    on_top = "SELECT h, d, count(*) AS n, sum(v) AS v FROM {}.q0 GROUP BY h, d"
    keys = {"incremental": {"by": ["h", "d"]}} if draw.random() < 0.5 else {"skip_unchanged": True}
    tables |= {"t.top": {"sql": on_top.format("t"), **keys}, "whole.top": {"sql": on_top.format("whole")}}
    prices = {"sql": "SELECT h, cat, sum(price) AS price FROM x.products GROUP BY h, cat"}
    tables |= {"t.prices": prices | {"skip_unchanged": True}, "whole.prices": dict(prices)}
    source, key = {"system": "lake", "object": "x.events"}, draw.choice(([], ["id"]))
    tables["m.new"] = {"source": source | {"new_rows": True}, "strategy": "append"}
    tables["m.window"] = {"source": source, "window": window, "business_key": key}
    lake.pipeline(tables, systems={"lake": {"type": "delta"}})
    return tables, models.Window(window["column"], int(window["last"][0]), bool(key), ZoneInfo(ZONE))


def change(parents, draw, reached):
    """Whether the events were restored."""
    is_restored = False
    for parent in draw.sample(parents, draw.choice((1, 1, 2, 3))):
        for kind in draw.choices(
            ("append", "merge", "optimize", "restore", "add_column"), (3, 8, 2, 1, 1), k=2
        ):
            if kind in ("append", "merge"):
                getattr(parent, kind)(0.3)
            elif not parent.has_upkeep or (kind == "restore" and not parent.restore(draw)):
                continue
            elif kind != "restore":
                getattr(parent, kind)()
            is_restored |= (kind, parent.name) == ("restore", "events")
            reached.update([kind, parent.feature])
    return is_restored


def stored(lake, fqn):
    rows = read(lake.location(fqn))
    own = rows.select([name for name in rows.column_names if not name.startswith("_")]).to_pylist()
    return (
        Counter(map(models.values, own))
        if fqn.startswith("m.")
        else Counter(tuple(row.values()) for row in own)
    )


def play_pack(lake, seed, histories, reached):
    draw = random.Random(seed)
    rows, features = Rows(draw, histories), list(FEATURES)
    parents = [
        Parent(lake, name, features[(seed + at) % len(features)], rows) for at, name in enumerate(SCHEMAS)
    ]
    tables, window = declare(lake, draw, 3 if lake.engine == "sail" else 2)
    new_rows, today = models.NewRows(), FIRST_DAY + timedelta(2)
    for night in range(NIGHTS):
        is_restored = night > 0 and change(parents, draw, reached)
        today += timedelta(draw.choice((1, 1, 3)))
        backfill = [FIRST_DAY + timedelta(1), FIRST_DAY + timedelta(2)] if draw.random() < 0.2 else None
        bounds = {"window_from": backfill[0], "window_to": backfill[1]} if backfill else {}
        now = datetime.combine(today, time(0, 30), ZoneInfo(ZONE)).astimezone(UTC)
        results = dict(lake.run(runtime=clock_at(now), **bounds).results)
        if is_restored:
            assert "was restored" in results["m.new"].error_message
            results["m.new"] = lake.run(runtime=clock_at(now), select="m.new", init=True).results["m.new"]
        assert {fqn: each.error_message for fqn, each in results.items() if each.error} == {}, f"seed {seed}"
        events = rows.tables["events"].values()
        new_rows.load(events, is_restored)
        window.load(events, today, backfill)
        wanted = {"m.new": new_rows.rows, "m.window": window.rows}
        wanted |= {fqn: stored(lake, fqn.replace("t.", "whole.")) for fqn in tables if fqn.startswith("t.")}
        for fqn, expected in wanted.items():
            found, result = stored(lake, fqn), results[fqn]
            story = f"seed {seed}, night {night}, {fqn}: {result.work}, {result.work_reason}; {tables[fqn]}"
            assert (found - expected, expected - found) == ({}, {}), story
            assert "cannot be read" not in result.work_reason, story
            reached[f"{'sliced' if 'incremental' in tables[fqn] else fqn}: {result.work}"] += night > 0


def test_each_table_equals_its_rebuild_or_its_model(lake):
    lake.set_zone(ZONE)
    reached, count, size, root = Counter(), HISTORIES[lake.engine], PACK[lake.engine], lake.warehouse
    for number, first in enumerate(range(0, count, size)):
        lake.forget()
        lake.warehouse = root / str(number)
        play_pack(lake, SEED + number, min(size, count - first), reached)
    lake.spark.catalog.dropTempView("changed_rows")
    print(f"{count:,} histories on {lake.engine}, from seed {SEED}:", dict(sorted(reached.items())))
    assert reached["sliced: incremental"] > reached["sliced: full"]
    if count >= 10_000:
        assert set(+reached) >= {*FEATURES, "optimize", "restore", "add_column", "t.prices: unchanged"}


@pytest.mark.engines("sail", soak=["spark"])
def test_no_touched_slice_is_missed(lake):
    """Also of queries that `validate` would refuse, and with no table stored, which lets it try many more."""
    spark, draw, reached = lake.spark, random.Random(SEED), Counter()
    rows = Rows(draw, 40)
    old = dict(rows.tables)
    for name in SCHEMAS:
        rows.change(name, 0.6)
        new = rows.tables[name]
        images = [
            row
            for one, other in ((old[name], new), (new, old[name]))
            for key, row in one.items()
            if other.get(key) != row
        ]
        for state, own in {"old": old[name].values(), "new": new.values(), "changed": images}.items():
            pq.write_table(as_arrow(name, own), path := lake.path / f"{state}_{name}.parquet")
            spark.read.parquet(str(path)).createOrReplaceTempView(f"{state}_{name}")

    def result(sql, state_of):
        for name in SCHEMAS:
            sql = sql.replace(f"x.{name}", f"{state_of(name)}_{name}")
        return Counter(spark.sql(sql).collect())

    def have_one_type(one, other):
        return spark.sql(one).dtypes == spark.sql(other).dtypes

    for _ in range(QUERIES):
        (sql, by), changed = queries.generate(draw), draw.sample(list(SCHEMAS), draw.choice((1, 1, 2, 3)))
        try:
            query = SlicedQuery(
                sql, table_sliced_by(by), {f"x.{name}": list(SCHEMAS[name]) for name in SCHEMAS}
            )
            views = {f"x.{name}": f"new_{name}" for name in SCHEMAS}
            probe = query.touched({f"x.{name}": f"changed_{name}" for name in changed}, views, have_one_type)
        except Unnarrowed:
            reached["not narrowed"] += 1
            continue
        before = result(sql, lambda name, changed=changed: "old" if name in changed else "new")
        after = result(sql, lambda name: "new")
        differing = {tuple(row[name] for name in by) for row in (before - after) + (after - before)}
        touched = set(map(tuple, spark.sql(probe).collect())) if probe else set()
        assert differing - touched == set(), f"{changed} by {by}: {sql}\n{probe}"
        reached["some slices differ" if differing else "none differs"] += 1
    for name in SCHEMAS:
        for state in ("old", "new", "changed"):
            spark.catalog.dropTempView(f"{state}_{name}")
    print(f"{QUERIES:,} queries from seed {SEED}:", dict(reached))
    assert reached["some slices differ"] > QUERIES / 3
