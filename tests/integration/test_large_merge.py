"""In processes of their own, since a driver's limits are set when it starts."""

import json

import pyarrow.compute as pc
import pytest

from tests.helpers import process
from tests.integration.comparing import read

ROWS, CHANGES = 2_000_000, 200_000
LIMITS = {
    "spark.driver.memory": "4g",
    "spark.driver.maxResultSize": "2m",
    "spark.sql.autoBroadcastJoinThreshold": "-1",
}
DAY_1 = f"SELECT id, md5(CAST(id AS string)) AS name, 1 AS seq FROM range({ROWS})"
# Three quarters change stored keys, all over the table; the rest are new.
DAY_2 = f"""
    SELECT IF(id % 4 = 0, {ROWS} + id, id * 10) AS id, md5(CAST(-1 - id AS string)) AS name, 2 AS seq
    FROM range({CHANGES})
"""


def run(folder, engine, batch, others):
    keys = {"sql": batch, "business_key": ["id"], "merge": {"sequence_by": ["seq"]}}
    tables = {f"t.{strategy}": keys | {"strategy": strategy} for strategy in ("scd1", "scd2")}
    folder.pipeline(tables | others, engine={"type": engine, "conf": LIMITS})
    return json.loads(process("run", "--config", folder.config, "--json").stdout)["tables"]


@pytest.mark.soak
def test_no_batch_passes_through_the_driver(folder):
    # The first load is not what is tested, and Sail does it in seconds.
    run(folder, "sail", DAY_1, {})
    tables = run(folder, "spark", DAY_2, {"t.collected": {"py": f"spark.sql({DAY_2!r}).collect()"}})
    assert "maxResultSize" in tables["t.collected"]["error_message"]
    assert [tables[fqn]["rows_written"] for fqn in ("t.scd1", "t.scd2")] == [200_000, 350_000]
    latest, history = (read(folder.path / "spark-warehouse/t.db" / name) for name in ("scd1", "scd2"))
    assert (len(latest), len(latest.filter(pc.field("seq") == 2))) == (2_050_000, CHANGES)
    assert (len(history), len(history.filter(pc.field("_is_current")))) == (2_200_000, 2_050_000)
