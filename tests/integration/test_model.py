"""The engine against the model. `make soak` raises HISTORIES."""

import os
import random

import pytest

from tests.integration import histories
from tests.integration.histories import RULES, TYPES
from tests.integration.lake import Lake

# Connect sends the same statements to the same Spark.
pytestmark = pytest.mark.engines("spark", "sail", soak=["connect"])

COUNT, SEED = int(os.environ.get("HISTORIES", 2000)), int(os.environ.get("HISTORIES_SEED", 0))
# The shared session is tuned for little data. These rules run as they do on much.
COMPILED = ["scd1", "scd2", "scd2_any_order"]
SPARKS_DEFAULTS = {
    "spark.sql.codegen.wholeStage": "true",
    "spark.sql.codegen.factoryMode": "FALLBACK",
    "spark.sql.adaptive.enabled": "true",
    "spark.sql.constraintPropagation.enabled": "true",
    "spark.sql.autoBroadcastJoinThreshold": "10m",
    "spark.sql.maxSinglePartitionBytes": "128m",
}


@pytest.fixture(scope="module")
def generated():
    return histories.generate(COUNT, SEED)


@pytest.fixture(scope="module")
def loaded(spark, engine, tmp_path_factory, generated):
    """One table for each set of rules."""
    lake = Lake(spark, tmp_path_factory.mktemp("model"), engine)
    ids = histories.load(
        lake, {name: (rules, generated) for name, rules in RULES.items() if name not in COMPILED}
    )
    before = {key: spark.conf.get(key) for key in SPARKS_DEFAULTS} if engine != "sail" else {}
    for key in before:
        spark.conf.set(key, SPARKS_DEFAULTS[key])
    try:
        later = histories.load(lake, {name: (RULES[name], generated) for name in COMPILED})
    finally:
        for key, value in before.items():
            spark.conf.set(key, value)
    ids = {name: later if name in COMPILED else ids for name in RULES}
    lake.forget()
    return lake, ids


@pytest.mark.parametrize("name", RULES)
def test_histories_agree_with_the_model(loaded, generated, name):
    lake, ids = loaded
    histories.check(lake, name, RULES[name], generated, ids[name])


@pytest.mark.parametrize(("name", "other"), [("scd1", "scd1_hard"), ("scd2", "scd2_snapshot")])
def test_the_comparison_can_fail(loaded, generated, name, other):
    lake, ids = loaded
    with pytest.raises(AssertionError, match="histories differ"):
        histories.check(lake, name, RULES[other], generated, ids[name])


def test_any_order_gives_one_table_however_events_are_shuffled_repeated_and_batched(lake, generated):
    draw = random.Random(SEED)
    events = [[dict.fromkeys(TYPES) | row for batch in history for row in batch] for history in generated]

    def scattered(own):
        sent, batches = own + draw.sample(own, len(own) // 2), [[], [], []]
        for event in draw.sample(sent, len(sent)):
            draw.choice(batches).append(event)
        return batches

    # In one table: each history at once under one key, and scattered under the next.
    pairs = [history for own in events for history in ([own, [], []], scattered(own))]
    names = ["scd1_any_order", "scd2_any_order"]
    histories.load(lake, {name: (RULES[name], pairs) for name in names}, [list(TYPES)] * 3)
    for name in names:
        frame = lake.frame(f"t.{name}").drop("_inserted_at", "_updated_at", "_execution_id")
        tables = [[], []]
        for key, *values in frame.collect():
            tables[key % 2].append(repr((key // 2, values)))
        assert sorted(tables[0]) == sorted(tables[1])
        assert len(tables[0]) > COUNT // 2
