"""What a table has beside its rows: a write keeps it and obeys it, or refuses the table."""

import json
import time

import pytest

from tests.helpers import process
from tests.integration.test_drift import refused


def alter(lake, *, features=(), properties=(), fields=(), fqn="t.a"):
    """A commit of another tool's."""
    metadata = lake.metadata(fqn)
    schema = json.loads(metadata["schemaString"])
    for field in schema["fields"]:
        field.update(dict(fields).get(field["name"], {}))
    metadata |= {
        "schemaString": json.dumps(schema),
        "configuration": metadata["configuration"] | dict(properties),
    }
    protocol = {"minReaderVersion": 1, "minWriterVersion": 7, "writerFeatures": ["invariants", *features]}
    info = {"timestamp": int(time.time() * 1000), "operation": "SET TBLPROPERTIES", "operationParameters": {}}
    actions = [{"commitInfo": info}, {"protocol": protocol}, {"metaData": metadata}]
    commit = lake.location(fqn) / f"_delta_log/{lake.versions(fqn):020d}.json"
    commit.write_text("\n".join(map(json.dumps, actions)))
    lake.forget()


def dying(name, call, *arguments):
    """Between a new schema and what follows it."""
    if name == "execute":
        raise RuntimeError("the process died")
    return call(*arguments)


def fields(lake):
    return {each["name"]: each for each in json.loads(lake.metadata()["schemaString"])["fields"]}


@pytest.mark.parametrize("strategy", ["replace", "scd1"])
def test_a_new_schema_keeps_comments_constraints_properties_and_clustering(lake, strategy):
    lake.table(strategy, "id, v, n, s").put("(1, 'a', 1, named_struct('x', 1))")
    inner = {
        "type": "struct",
        "fields": [{"name": "x", "type": "integer", "nullable": True, "metadata": {"comment": "in"}}],
    }
    alter(
        lake,
        features=["checkConstraints"],
        properties={"delta.constraints.positive": "id > 0", "team": "sales"},
        fields={"v": {"nullable": False}, "n": {"metadata": {"comment": "how many"}}, "s": {"type": inner}},
    )
    # Delta 3.2 clusters only a table that was created so.
    if is_clustered := lake.engine != "sail" and lake.spark.version >= "4":
        lake.spark.sql(f"ALTER TABLE delta.`{lake.location()}` CLUSTER BY (id)")
    if strategy == "replace":
        lake.put("(1, 'b', 1, named_struct('x', 1))")
        assert fields(lake)["v"]["nullable"] is False
    lake.attempt("(1, 'c', 5000000000L, named_struct('x', 2L))", around=dying)
    assert "NULL" in lake.attempt("(1, CAST(NULL AS string), 1.5, named_struct('x', 2L))").error_message
    lake.put("(1, 'd', 1.5, named_struct('x', 2L))")
    stored = fields(lake)
    assert (stored["n"]["metadata"]["comment"], stored["s"]["type"]["fields"][0]["metadata"]["comment"]) == (
        "how many",
        "in",
    )
    assert (lake.metadata()["configuration"]["team"], lake.rows("v, n")) == ("sales", [("d", 1.5)])
    if is_clustered:
        assert lake.spark.sql(f"DESCRIBE DETAIL delta.`{lake.location()}`").first().clusteringColumns == [
            "id"
        ]
    assert "positive" in refused(lake, "(0, 'e', 1.5, named_struct('x', 2L))")
    assert "NOT NULL" in refused(lake, "(2, CAST(NULL AS string), 1.5, named_struct('x', 2L))")


@pytest.mark.engines("sail")
@pytest.mark.parametrize("strategy", ["replace", "append", "scd1", "scd2"])
@pytest.mark.parametrize(
    ("change", "good", "bad"),
    [
        (
            {"features": ["checkConstraints"], "properties": {"delta.constraints.c": "v < 'm'"}},
            "'b'",
            "CAST(NULL AS string)",
        ),
        ({"fields": {"v": {"metadata": {"__CHAR_VARCHAR_TYPE_STRING": "varchar(2)"}}}}, "'éé'", "'abc'"),
        (
            {
                "features": ["generatedColumns"],
                "fields": {"v": {"metadata": {"delta.generationExpression": "chr(96 + id)"}}},
            },
            "'b'",
            "'c'",
        ),
    ],
)
def test_sail_stores_no_row_that_breaks_a_rule(lake, strategy, change, good, bad):
    lake.table(strategy).put("(1, 'a')")
    alter(lake, **change)
    assert "PT5015 a row breaks the table's constraint" in refused(lake, f"(2, {bad})")
    assert lake.put(f"(2, {good})").rows_written == 1


@pytest.mark.engines("sail")
@pytest.mark.parametrize(
    ("change", "said"),
    [
        ({"features": ["appendOnly"], "properties": {"delta.appendOnly": "TRUE"}}, "delta.appendOnly"),
        (
            {"features": ["changeDataFeed"], "properties": {"delta.enableChangeDataFeed": "true"}},
            "a change data feed",
        ),
        ({"features": ["domainMetadata", "clustering"]}, "the feature clustering"),
        ({"features": ["domainMetadata", "rowTracking"]}, "the feature domainMetadata"),
        ({"features": ["yetToBeInvented"]}, "the feature yetToBeInvented"),
        (
            {"fields": {"v": {"metadata": {"__CHAR_VARCHAR_TYPE_STRING": "char(3)"}}}},
            "a column of the type char(3)",
        ),
    ],
)
def test_sail_refuses_a_table_whose_rules_it_cannot_keep(lake, change, said):
    lake.table("scd1").put("(1, 'a')")
    alter(lake, **change)
    assert f"Sail cannot write a table with {said}" in refused(lake, "(2, 'b')")


@pytest.mark.engines("sail")
def test_sail_refuses_a_merge_that_it_would_plan_for_ever(lake):
    names = ["id", *(f"c{number}" for number in range(12))]
    lake.table("scd1", ", ".join(names)).put(str((1,) * 13))
    alter(lake, fields={name: {"nullable": False} for name in names})
    assert "more than 12 NOT NULL columns" in refused(lake, str((2,) * 13))


@pytest.mark.engines("sail")
def test_an_empty_partition_value_hides_none_that_needs_escaping(lake):
    assert "'New York'" in refused(
        lake.table("append", partition_by=["v"]), "(1, ''), (2, 'New York'), (3, '')"
    )
    assert "escaping" in refused(lake, "(1, 'Rome\\n')")


@pytest.mark.engines(soak=["spark"])
@pytest.mark.with_sail
def test_spark_reads_what_sail_wrote_under_each_feature_that_it_is_trusted_with(lake):
    features = {
        "mapped": "'delta.columnMapping.mode' = 'name'",
        "vectors": "'delta.enableDeletionVectors' = 'true'",
        "stamped": "'delta.enableInCommitTimestamps' = 'true'",
        "checkpoints": "'delta.checkpointPolicy' = 'v2', 'delta.checkpointInterval' = '1'",
        "widening": "'delta.enableTypeWidening' = 'true'",
        **{
            name: f"'delta.feature.{name}' = 'supported'"
            for name in ("vacuumProtocolCheck", "allowColumnDefaults", "variantType")
        },
    }
    tables = {
        f"{strategy}.{name.lower()}": (strategy, name) for strategy in ("scd2", "append") for name in features
    }

    def declare(rows):
        sql = f"SELECT * FROM VALUES {rows} AS v(id, v)"
        lake.pipeline(
            {fqn: {"strategy": each, "business_key": ["id"], "sql": sql} for fqn, (each, _) in tables.items()}
        )

    declare("(1, 'a'), (2, 'b')")
    assert lake.run().succeeded
    for fqn, (_, name) in tables.items():
        lake.spark.sql(f"ALTER TABLE {fqn} SET TBLPROPERTIES ({features[name]})")
    lake.spark.sql("ALTER TABLE scd2.vectors ALTER COLUMN v COMMENT 'kept'")
    for rows in ("(1, 'c')", "(3000000000L, 'd')"):
        declare(rows)
        on_sail = process("run", "--config", lake.config, "--engine", "sail", "--warehouse", lake.warehouse)
        assert on_sail.returncode == 0, on_sail.stdout
    declare("(2, 'e')")
    assert lake.run().succeeded
    for fqn in tables:
        assert lake.rows("id, v", fqn) == [(1, "a"), (1, "c"), (2, "b"), (2, "e"), (3000000000, "d")], fqn
    assert lake.frame("scd2.vectors").schema["v"].metadata == {"comment": "kept"}
