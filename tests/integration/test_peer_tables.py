"""Tables that pipetree-meta 0.1.1 wrote: see the fixture's `write.py`."""

import json
import shutil

import pytest

from tests.helpers import ROOT

pytestmark = pytest.mark.engines("spark")


def continued(lake, rows, **options):
    if not lake.config.exists():
        shutil.copytree(ROOT / "tests/fixtures/pipetree_meta", lake.path, dirs_exist_ok=True)
        lake.warehouse = lake.path / "spark-warehouse"
    lake.write("customers.csv", rows)
    digest = lake.run(**options)
    assert digest.succeeded, {fqn: each.error_message for fqn, each in digest.results.items()}


@pytest.mark.spark_4
def test_its_tables_are_continued_in_place(lake):
    continued(lake, "id,name,seq,op,city\n1,Anne,3,U,Oslo\n2,Bob,3,I,\n3,Cy,1,I,\n4,Di,3,I,\n")
    current = [(-1, None), (1, "Anne"), (2, "Bob"), (3, "Cy"), (4, "Di")]
    history = lake.rows("id, name, _is_current", "bronze.versions")
    assert [row[:2] for row in history if row[2]] == current
    assert [row[:2] for row in history if not row[2]] == [(1, "Ann"), (1, "Anna"), (2, "Bob")]
    assert lake.rows("id, name, _is_deleted", "bronze.latest") == [(*row, False) for row in current]
    assert [len(lake.rows("id", f"bronze.{name}")) for name in ("plain", "log", "copy")] == [8, 9, 4]
    for fqn in ("bronze.versions", "bronze.latest"):
        keys, before = lake.rows("sk, id", fqn), lake.rows("sk, id", fqn, versionAsOf=2)
        assert set(before) < set(keys)
        assert len(dict(keys)) == len(keys)


def test_its_run_log_is_continued(lake):
    continued(lake, "id,name,seq,op\n1,Ann,1,I\n", select="copy", logged=True)
    assert [run["succeeded"] for run in json.loads(lake.cli("history", "--json").stdout)] == [1, 5, 5]


@pytest.mark.engines("sail")
def test_sail_refuses_its_identity_columns_and_continues_the_rest(lake):
    continued(lake, "id,name,seq,op\n1,Ann,3,I\n", exclude="versions latest", logged=True)
    before, result = lake.versions("bronze.latest"), lake.run(select="latest").results["bronze.latest"]
    assert ("identity column" in result.error_message, lake.versions("bronze.latest")) == (True, before)


@pytest.mark.spark_4
def test_init_keeps_its_identity_column_and_reuses_no_key(lake):
    continued(lake, "id,name,seq,op\n1,Ann,1,I\n", init=True, select="versions")
    before = dict(lake.rows("sk, id", "bronze.versions", versionAsOf=2))
    continued(lake, "id,name,seq,op\n1,Anna,2,U\n", select="versions")
    after = dict(lake.rows("sk, id", "bronze.versions"))
    assert (sorted(after.values()), after.keys() & before.keys()) == ([-1, 1, 1], {-1})
    assert "delta.identity" in lake.metadata("bronze.versions")["schemaString"]
