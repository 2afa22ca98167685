"""Spark against Sail, on generated rows and expressions. `make soak` raises CASES.

Each expression is first computed alone. Where the engines agree, it is stored with others, by every strategy.
"""

import json
import logging
import os
import pickle
import re
import subprocess
import sys
from collections import Counter
from contextlib import contextmanager

import pyarrow.parquet as pq
import pytest

from pipetree.adapters.spark import SparkAdapter
from tests.differential import expressions, packs, rows
from tests.differential.outcomes import ZONE, Outcome, outcome, query, verdict
from tests.helpers import ROOT, environment

COUNT, SEED = int(os.environ.get("CASES", 100)), int(os.environ.get("CASES_SEED", 0))
# Such a double depends on the order of the rows: a sum in its last digit, and on Sail a percentile of NaNs.
SUMS = re.compile(r"(?i)(sum|avg|mean|stddev|var|corr|skewness|kurtosis|percentile|median)\w*\(")
# Two windows that come to the same, and an array as the sequence of an scd2 table.
REFUSED = re.compile("Physical plan does not support logical expression WindowFunction|Uncomparable values")
SOURCES = {f"t.{name}": {"source": {"system": "files", "object": name}} for name in ("tame", "wild")}


def declare(lake, tables):
    systems = {"files": {"type": "parquet", "path": "{object}.parquet"}}
    lake.pipeline(
        SOURCES | tables, systems=systems, vars={"day": 0}, engine={"type": "sail", "timezone": ZONE}
    )


@contextmanager
def meanwhile_on_sail(step, lake):
    found = []
    command = [sys.executable, "-m", "tests.differential.on_sail", step, lake.path]
    with subprocess.Popen(command, cwd=ROOT, env=environment()) as sail:
        yield found
    assert sail.returncode == 0
    found.append(pickle.loads((lake.path / f"{step}.pickle").read_bytes()))


def on_spark(lake, cases):
    for name in ("tame", "wild"):
        path = str(lake.path / f"{name}.parquet")
        # Local rows need no job.
        lake.spark.createDataFrame(
            pq.read_table(path), lake.spark.read.parquet(path).schema
        ).createOrReplaceTempView(name)
    # pyspark logs each error with its whole trace.
    logging.disable(logging.ERROR)
    try:
        return [outcome(lambda case: (lake.spark.sql(query(*case)), ()), case) for case in cases]
    finally:
        logging.disable(logging.NOTSET)
        for name in ("tame", "wild"):
            lake.spark.catalog.dropTempView(name)


@pytest.mark.engines("spark")
@pytest.mark.with_sail
def test_no_difference_is_silent(lake):
    lake.set_zone(ZONE)
    for name in ("tame", "wild"):
        pq.write_table(rows.generate(SEED, name == "wild"), lake.path / f"{name}.parquet")
    cases = list(expressions.generate(SEED, COUNT))
    lake.write("cases.json", json.dumps(cases).encode())
    declare(lake, {})
    with meanwhile_on_sail("screen", lake) as on_sail:
        reference = on_spark(lake, cases)
    # To study a failure without asking Spark again.
    lake.write("reference.pickle", pickle.dumps(reference))
    pairs = dict(zip(cases, zip(reference, *on_sail, strict=True), strict=True))
    verdicts = {case: verdict(*pair) for case, pair in pairs.items()}
    equal = [case for case in cases if verdicts[case] == "equal"]
    print(
        f"seed {SEED}:",
        dict(Counter(verdicts.values())),
        "equal with a note:",
        sum(bool(pairs[each][1].notes) for each in equal),
    )
    assert len(equal) > COUNT / 2

    steady = [case for case in equal if not (pairs[case][0].kind == "double" and SUMS.search(case[1]))]
    tables = packs.tables(SEED, steady, len(packs.STRATEGIES) * (1 + COUNT // 2000))
    declare(lake, tables)
    with meanwhile_on_sail("load", lake) as errors:
        failed = packs.load(lake.config, lake.warehouse, SparkAdapter(lake.spark))
    # Spark may compute a part that several expressions share for a row on which each alone would leave it out.
    assert len(failed) <= len(tables) // 20, failed
    refused = {*failed, *(fqn for fqn, error in errors[0].items() if REFUSED.search(error))}
    both = [lake.warehouse, lake.path / "sail"]
    found = {
        fqn: errors[0].get(fqn) or packs.difference(fqn, keys, both)
        for fqn, keys in tables.items()
        if fqn not in refused
    }
    # An expression with a note may agree on one order of the rows, and not on another.
    # Its row may then count as changed in another run, too.
    noted = [text for table, text in equal if pairs[table, text][1].notes]
    for fqn in (differing := [fqn for fqn in found if found[fqn] and fqn not in errors[0]]):
        if columns := packs.columns_of(tables[fqn], noted):
            found[fqn] = packs.difference(fqn, tables[fqn], both, columns | {"_execution_id"})
    found |= {case: pairs[case] for case in cases if verdicts[case] == "UNNAMED"}
    assert {name: each for name, each in found.items() if each} == {}
    print(f"{len(found)} tables compared; {len(differing)} differ with a note; Spark fails on {len(failed)}")


def test_a_difference_without_a_note_is_found():
    twelve = Outcome("decimal", [12])
    assert (
        verdict(Outcome("decimal", [12.75]), twelve)
        == verdict(Outcome(error="[CAST_OVERFLOW]"), twelve)
        == "UNNAMED"
    )
    assert verdict(Outcome("double", [12]), twelve._replace(notes=("on Sail",))) == "noted"
