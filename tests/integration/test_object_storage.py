import json

import boto3
from moto.server import ThreadedMotoServer

from tests.helpers import process


def test_a_warehouse_its_state_and_its_sources_on_s3(folder):
    server = ThreadedMotoServer("127.0.0.1", port=0, verbose=False)
    server.start()
    endpoint = "http://{}:{}".format(*server.get_host_and_port())
    s3 = boto3.client(
        "s3", endpoint_url=endpoint, aws_access_key_id="k", aws_secret_access_key="s", region_name="us-east-1"
    )
    s3.create_bucket(Bucket="lake")
    settings = {
        "endpoint": endpoint,
        "endpoint.region": "us-east-1",
        "path.style.access": "true",
        "aws.credentials.provider": "org.apache.hadoop.fs.s3a.SimpleAWSCredentialsProvider",
        "access.key": "key",
        "secret.key": {"secret": "s3 key"},
    }
    folder.pipeline(
        {
            "t.a": {"source": {"system": "s", "object": "x"}, "strategy": "append"},
        },
        systems={"s": {"type": "storage_stream", "format": "csv", "path": "s3a://lake/in/*.csv"}},
        engine={
            "tuning": "small",
            "warehouse": "s3a://lake/wh",
            "conf": {f"spark.hadoop.fs.s3a.{key}": value for key, value in settings.items()},
        },
    )
    try:
        for day in (1, 2):
            s3.put_object(Bucket="lake", Key=f"in/day {day}.csv", Body=f"id\n{day}\n")
            result = process("run", "--config", folder.config, "--json", S3_KEY="planted key")
            assert result.returncode == 0, result.stderr
            assert [table["rows_written"] for table in json.loads(result.stdout)["tables"].values()] == [1]
    finally:
        server.stop()
