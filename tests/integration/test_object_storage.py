import json

import boto3
import pyarrow
import pyarrow.parquet
import pytest
from moto.server import ThreadedMotoServer

from tests.helpers import process


@pytest.fixture(scope="module")
def s3():
    server = ThreadedMotoServer("127.0.0.1", port=0, verbose=False)
    server.start()
    endpoint = "http://{}:{}".format(*server.get_host_and_port())
    client = boto3.client(
        "s3", endpoint_url=endpoint, aws_access_key_id="k", aws_secret_access_key="s", region_name="us-east-1"
    )
    client.create_bucket(Bucket="lake")
    yield client
    server.stop()


def on_s3(s3, warehouse):
    settings = {
        "endpoint": s3.meta.endpoint_url,
        "endpoint.region": "us-east-1",
        "path.style.access": "true",
        "aws.credentials.provider": "org.apache.hadoop.fs.s3a.SimpleAWSCredentialsProvider",
        "access.key": "key",
        "secret.key": {"secret": "s3 key"},
    }
    conf = {f"spark.hadoop.fs.s3a.{key}": value for key, value in settings.items()}
    return {"tuning": "small", "warehouse": f"s3a://lake/{warehouse}", "conf": conf}


def run(folder, engine):
    return process("run", "--config", folder.config, "--engine", engine, "--json", S3_KEY="planted key")


def rows_written(result):
    assert result.returncode == 0, result.stdout + result.stderr
    return [table["rows_written"] for table in json.loads(result.stdout)["tables"].values()]


# Spark first downloads Amazon's SDK.
@pytest.mark.parametrize("second", ["sail", pytest.param("spark", marks=pytest.mark.soak)])
def test_engines_take_turns_on_a_warehouse_its_state_and_its_sources_on_s3(folder, s3, second):
    folder.pipeline(
        {"t.a": {"source": {"system": "s", "object": "x"}, "strategy": "append"}},
        systems={"s": {"type": "storage_stream", "format": "csv", "path": f"s3a://lake/{second}/*.csv"}},
        engine=on_s3(s3, f"turns-{second}"),
    )
    for day, engine in enumerate(["sail", second, "sail"]):
        s3.put_object(Bucket="lake", Key=f"{second}/däy {day} 5%.csv", Body=f"id\n{day}\n")
        assert rows_written(run(folder, engine)) == [1]


def test_sail_merges_parquet_on_s3(folder, s3, tmp_path):
    folder.pipeline(
        {
            "t.a": {
                "source": {"system": "s", "object": "x"},
                "strategy": "scd2",
                "business_key": ["id", "year"],
            }
        },
        systems={"s": {"type": "parquet", "path": "s3a://lake/parquet"}},
        engine=on_s3(s3, "merged"),
    )
    assert "s3a://lake/parquet does not exist" in run(folder, "sail").stdout
    for key in ("_SUCCESS", "", "year=2026/", "year=2025/"):
        s3.put_object(Bucket="lake", Key=f"parquet/{key}", Body="")
    for values, written in ((["a", "b", "c"], 3), (["a", "b", "d"], 2)):
        pyarrow.parquet.write_table(pyarrow.table({"id": [1, 2, 3], "v": values}), tmp_path / "a")
        s3.upload_file(tmp_path / "a", "lake", "parquet/year=2026/a b.parquet")
        assert rows_written(run(folder, "sail")) == [written]


def test_sail_refuses_a_url_that_it_would_take_for_another(folder, s3):
    folder.pipeline({"t.a": {}}, engine=on_s3(s3, "a b"))
    assert "Sail would misread" in run(folder, "sail").stdout
