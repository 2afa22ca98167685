"""The cases of `inputs.yaml`, each a table of one project, in a zone other than UTC."""

import json
from pathlib import Path

import pytest
import yaml

from tests.integration.lake import Lake

CASES = yaml.safe_load(Path(__file__).with_name("inputs.yaml").read_text())
ZONE = "spark.sql.session.timeZone"


@pytest.fixture(scope="module")
def loaded(spark, engine, tmp_path_factory):
    lake, results = Lake(spark, tmp_path_factory.mktemp("inputs"), engine), {}
    spark.conf.set(ZONE, "Europe/Berlin")
    for run in range(max(len(case["runs"]) for case in CASES.values())):
        tables, systems = {}, {}
        for name, case in CASES.items():
            if run < len(case["runs"]) and not (name in results and results[name].error):
                tables[f"t.{name}"] = keys = dict(case.get("table", {}))
                if case["system"] == "sql":
                    keys["sql"] = case["runs"][run]
                else:
                    keys["source"] = {
                        "system": name,
                        "object": name,
                        "watermark": keys.pop("watermark", None),
                    }
                    systems[name] = case["system"] | {
                        "path": lake.write(name, case["runs"][run].encode()).name
                    }
        lake.pipeline(tables, systems=systems)
        results |= {fqn[2:]: result for fqn, result in lake.run().results.items()}
    yield lake, results
    spark.conf.set(ZONE, "UTC")
    lake.forget()


@pytest.mark.parametrize("name", CASES)
def test_case(loaded, name):
    (lake, results), case = loaded, CASES[name]
    result = results[name]
    if "refused" in case:
        assert case["refused"] in str(result.error_message)
        return
    assert result.error is None, result.error_message
    rows = [
        row.asDict(True).values()
        for row in lake.frame(f"t.{name}").selectExpr(*case["select"].split(", ")).collect()
    ]
    assert sorted(map(list, rows), key=in_order) == sorted(case["rows"], key=in_order)
    assert case.get("note", "") in " ".join(result.notes)


def in_order(row):
    return json.dumps([float(each) if type(each) is int else each for each in row])
