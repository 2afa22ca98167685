import pytest

from pipetree.adapters.java_errors import translate
from pipetree.executor.retry import TRANSIENT
from pipetree_fakes import java_error
from pipetree_fakes.cases import java_cases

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
        assert "JVM is gone" in str(translated)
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
