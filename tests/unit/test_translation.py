import pytest

from pipetree.adapters.java_chain import MAX_LINKS, JavaLink, java_chain
from pipetree.adapters.java_errors import translate
from pipetree.executor.retry import TRANSIENT, Throttled
from pipetree_fakes import java_error
from pipetree_fakes.cases import java_cases
from pipetree_fakes.java import Link

RESET = "java.net.SocketException: Connection reset"


def verdict(error):
    return next((kind for kind in TRANSIENT if isinstance(error, kind)), None)


@pytest.mark.parametrize("case", java_cases(), ids=lambda case: case.id)
def test_each_case_gets_its_verdict(case):
    error = case.error()
    translated = translate(error)
    assert verdict(translated) is case.expect
    assert verdict(translate(error, extended=True)) is case.extended
    if case.id == "jvm-dead":
        assert str(translated).startswith("PT4004 Spark's JVM is gone")
    elif case.expect is None or case.surface == "python":
        assert translated is error
    else:
        assert translated.__cause__ is error


def test_the_outermost_listed_link_decides():
    translated = translate(java_error("a.Wrapper", "java.net.SocketTimeoutException: slow\nmore", RESET))
    assert (type(translated), str(translated)) == (TimeoutError, "java.net.SocketTimeoutException: slow")


def test_the_engines_error_is_found_behind_pythons_causes():
    error = RuntimeError("in my logic")
    error.__cause__ = java_error(RESET)
    assert type(translate(error)) is ConnectionError


def test_an_error_that_was_only_being_handled_does_not_count():
    error = RuntimeError("in my logic")
    error.__context__ = java_error(RESET)
    assert translate(error) is error


def test_causes_that_loop_end():
    error = java_error("a.Loop")
    error.java_exception.getCause = lambda: error.java_exception
    python = ValueError()
    python.__cause__ = python
    assert (translate(error), translate(python)) == (error, python)


def test_an_error_that_cannot_be_inspected_is_left_alone():
    error = java_error(RESET)
    error.java_exception.getClass = None
    assert translate(error) is error


@pytest.mark.parametrize(
    ("link", "expected"),
    [
        (Link("a.b.AbfsRestOperationException", "no status in the text", status=429), Throttled),
        ("a.b.BlobStorageException: <Code>ServerBusy</Code>", Throttled),
        ("a.b.BlobStorageException: no status at all", None),
        (Link("a.b.BlobStorageException", "InternalError", status=500), None),
        (Link("a.b.BlobStorageException", "/OperationTimedOut.csv", status=404), None),
        ("a.b.S3Exception: denied (Service: S3, Status Code: 403, Request ID: 503)", None),
    ],
)
def test_a_storage_error_goes_by_its_own_status(link, expected):
    assert verdict(translate(java_error(link), extended=True)) is expected


@pytest.mark.parametrize("name", ["a.b.Other", "org.apache.spark.sql.AnalysisException"])
def test_only_storage_and_jdbc_errors_are_asked_for_their_codes(name):
    assert java_chain(java_error(Link(name, status=503, sql_state="40001", error_code=7))) == [
        JavaLink(name, "")
    ]


def connect_error(kind, message, trace):
    return type(kind, (Exception,), {"_message": message, "_stacktrace": trace})()


@pytest.mark.parametrize(
    ("error", "links"),
    [
        (connect_error("UnknownException", "(a.B) x", None), [JavaLink("a.B", "x")]),
        (connect_error("ParseException", "(a.B) x", None), [JavaLink("ParseException", "(a.B) x")]),
        (
            connect_error("Mapped", "x", "a.B\n\tat f\nCaused by: a.C: y\n\tat g\nCaused by: a.D: z"),
            [JavaLink("a.B", "x"), JavaLink("a.C", "y"), JavaLink("a.D", "z")],
        ),
    ],
)
def test_the_links_of_a_connect_error(error, links):
    assert java_chain(error) == links


def test_on_spark_3_a_connect_error_has_its_trace_in_its_message():
    message = "(a.B) x\n\nJVM stacktrace:\na.B: x\n\tat f\nCaused by: a.C: y"
    error = type("SparkConnectGrpcException", (Exception,), {"message": message})()
    assert java_chain(error) == [JavaLink("a.B", "x"), JavaLink("a.C", "y")]


def test_a_trace_is_read_only_to_the_limit():
    assert len(java_chain(connect_error("Mapped", "x", "a.B" + "\nCaused by: a.C" * 500))) == MAX_LINKS + 1


@pytest.mark.parametrize("ending", ["", f"\nDriver stacktrace:\nCaused by: {RESET}"])
def test_a_tasks_trace_ends_where_the_drivers_begins(ending):
    aborted = "org.apache.spark.SparkException: Job aborted due to stage failure: Lost task (TID 1): "
    assert java_chain(java_error(f"{aborted}a.B: x\n\tat f{ending}"))[1:] == [JavaLink("a.B", "x")]


def test_a_dead_jvm_is_told_by_the_innermost_frame():
    scope = {}
    exec(compile("def send(): raise ConnectionRefusedError", "py4j/clientserver.py", "exec"), scope)
    with pytest.raises(ConnectionRefusedError) as raised:
        (lambda: scope["send"]())()
    assert translate(raised.value).code == "PT4004"
