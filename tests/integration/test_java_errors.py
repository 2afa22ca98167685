"""The fake's Java errors, held against real ones."""

import base64
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from importlib import import_module

import pytest

from pipetree.adapters.java_chain import java_chain
from pipetree.adapters.java_errors import translate
from pipetree.engines.versions import PYSPARK
from pipetree.executor.retry import Throttled
from pipetree_fakes import Link, java_error

pytestmark = pytest.mark.engines("spark")

IO = "java.io.IOException: could not read"
CHAINS = [
    ("py4j", ["java.net.SocketException: Connection reset"]),
    ("py4j", ["org.apache.spark.SparkException: Job aborted", IO, "java.net.SocketTimeoutException: slow"]),
    ("py4j", ["org.apache.spark.SparkException: No broadcast", "java.util.concurrent.TimeoutException"]),
    (
        "py4j",
        [IO, "org.apache.hadoop.net.ConnectTimeoutException: slow", "java.net.ConnectException: refused"],
    ),
    ("py4j", [IO, "io.delta.exceptions.ConcurrentDeleteReadException: lost"]),
    ("py4j", ["java.net.BindException: in use"]),
    ("py4j", ["java.net.NoRouteToHostException: no route"]),
    ("py4j", ["java.lang.RuntimeException: a\nCaused by: java.net.SocketException: forged"]),
    ("py4j", [Link("java.io.IOException", "close", suppressed=["java.net.SocketException: reset"])]),
    ("py4j", [Link("java.sql.SQLException", "deadlock", sql_state="40001", error_code=7)]),
    ("captured", ["java.lang.IllegalArgumentException: bad", "java.net.ConnectException: refused"]),
    ("captured", ["java.lang.NumberFormatException: java.net.SocketException: in the data"]),
    ("delta-python", ["io.delta.exceptions.MetadataChangedException: lost"]),
    ("delta-python", ["io.delta.exceptions.ConcurrentWriteException: lost"]),
]


def throwable(jvm, link, *causes):
    if isinstance(link, str):
        name, colon, message = link.partition(": ")
        link = Link(name, message if colon else None)
    if link.name.endswith("SparkException"):
        return getattr(jvm, link.name)(link.message, throwable(jvm, *causes))
    jdbc = [link.sql_state, link.error_code] if link.sql_state else []
    made = getattr(jvm, link.name)(*([] if link.message is None else [link.message]), *jdbc)
    for each in link.suppressed:
        made.addSuppressed(throwable(jvm, each))
    if causes:
        made.initCause(throwable(jvm, *causes))
    return made


def without_frames(error):
    lines = map(str.rstrip, str(error).strip().splitlines())
    return [line for line in lines if not line.strip().startswith(("at ", "... ", "An error occurred while"))]


def verdicts(error):
    return [
        type(raised) if raised is not error else None
        for raised in (translate(error), translate(error, extended=True))
    ]


@pytest.mark.parametrize(("surface", "chain"), CHAINS)
def test_a_fake_error_looks_like_the_real_one_and_is_classified_alike(spark, surface, chain):
    # It makes pyspark raise Delta's own Python types.
    import_module("delta.exceptions" if PYSPARK[0] == 3 else "delta.exceptions.captured")

    with pytest.raises(Exception) as raised:  # noqa: PT011 (the type is compared below)
        spark._jvm.scala.util.Failure(throwable(spark._jvm, *chain)).get()
    real, fake = raised.value, java_error(*chain, surface=surface)
    assert type(fake).__name__ == type(real).__name__
    assert (without_frames(fake), fake.__cause__) == (without_frames(real), real.__cause__)
    assert len(java_chain(real)) == len(chain)
    assert (java_chain(fake), verdicts(fake)) == (java_chain(real), verdicts(real))


@pytest.fixture
def storage():
    class Refusing(BaseHTTPRequestHandler):
        def do_HEAD(self):
            self.send_response(server.status)
            self.send_header("Content-Length", "0")
            self.end_headers()

        do_GET = do_HEAD

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Refusing) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.mark.parametrize(("status", "verdict"), [(503, Throttled), (429, Throttled), (403, None)])
def test_a_real_abfs_error_goes_by_its_status(lake, storage, status, verdict):
    storage.status = status
    settings = {
        "fs.azure.account.auth.type": "SharedKey",
        "fs.azure.account.key": base64.b64encode(b"not a real key").decode(),
        "fs.azure.account.hns.enabled": "true",
        "fs.azure.always.use.https": "false",
        "fs.azure.networking.library": "JDK_HTTP_URL_CONNECTION",
        "fs.azure.io.retry.max.retries": "1",
        "fs.azure.io.retry.max.backoff.interval": "10",
        "fs.azure.io.retry.min.backoff.interval": "1",
    }
    logic = f"""
        path = spark._jvm.org.apache.hadoop.fs.Path("abfs://c@127.0.0.1:{storage.server_port}/503/429")
        conf = spark._jsparkSession.sessionState().newHadoopConf()
        for key, value in {settings!r}.items():
            conf.set(key, value)
        path.getFileSystem(conf).getFileStatus(path)
    """
    lake.pipeline({"t.a": {"py": logic}})
    result = lake.run().results["t.a"]
    assert (result.status, result.attempts) == ("failed", 3 if verdict else 1)
    real = result.error.__cause__ or result.error
    chain = java_chain(real)
    assert (chain[-1].simple_name, chain[-1].status) == ("AbfsRestOperationException", status)
    fake = java_error(*(Link(link.name, link.message, status=link.status) for link in chain))
    assert without_frames(fake) == without_frames(real)
    assert verdicts(fake) == verdicts(real) == [verdict, verdict]
