"""In a process of its own, since a driver's limits are set when it starts."""

import json

from tests.helpers import process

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


def declare(lake, batch, **others):
    keys = {"sql": batch, "business_key": ["id"], "merge": {"sequence_by": ["seq"]}}
    tables = {f"t.{strategy}": keys | {"strategy": strategy} for strategy in ("scd1", "scd2")}
    lake.pipeline(tables | others, engine={"conf": LIMITS, "warehouse": "warehouse"})


def test_no_batch_passes_through_the_driver(lake):
    declare(lake, DAY_1)
    assert lake.run().succeeded
    declare(lake, DAY_2, **{"t.collected": {"py": f"spark.sql({DAY_2!r}).collect()"}})
    tables = json.loads(process("run", "--config", lake.config, "--json").stdout)["tables"]
    assert "maxResultSize" in tables["t.collected"]["error_message"]
    assert [tables[fqn]["rows_written"] for fqn in ("t.scd1", "t.scd2")] == [200_000, 350_000]
    assert lake.rows("count(*), count_if(seq = 2)", "t.scd1") == [(2_050_000, CHANGES)]
    assert lake.rows("count(*), count_if(_is_current)", "t.scd2") == [(2_200_000, 2_050_000)]
