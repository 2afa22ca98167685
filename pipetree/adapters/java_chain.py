"""Reads the chain of Java exceptions behind a Python one, on each surface that Spark has.

Everything goes by duck typing, so that neither pyspark nor py4j is imported.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

MAX_LINKS = 50
AZURE_STORAGE = frozenset({"AbfsRestOperationException", "BlobStorageException", "DataLakeStorageException"})

_CLASS = r"((?:[a-z_][\w$]*\.)+[A-Z][\w$]*)"
_CAUSED_BY = re.compile(rf"^Caused by: {_CLASS}(?:: |$)", re.MULTILINE)
_OPENS_WITH_CLASS = re.compile(rf"{_CLASS}(?:: |$)", re.MULTILINE)
_IN_PARENTHESES = re.compile(rf"\({_CLASS}\) ")
_TASK_FAILURE = re.compile(r"Job aborted due to stage failure: [^\n]*?\(TID \d+\)(?: \([^\n)]*\))?: ")
_ABFS_FRAME = re.compile(r'Operation failed: "[^\t]*\n\tat [\w.]*\.azurebfs\.')


@dataclass(frozen=True, slots=True)
class JavaLink:
    name: str
    message: str
    status: int | None = None
    sql_state: str | None = None
    error_code: int | None = None
    guessed: bool = False
    """The class was not printed, and is known only from the message's format and its frames."""

    @property
    def simple_name(self) -> str:
        return self.name.rpartition(".")[2]

    @property
    def summary(self) -> str:
        first_line = self.message.strip().partition("\n")[0]
        return f"{self.name}: {first_line}" if first_line else self.name


def java_chain(error: BaseException) -> list[JavaLink]:
    """Outermost first. Empty when no Java error is behind `error`, or it can no longer be read."""
    for cause in python_causes(error):
        try:
            links = _links(cause)
        except Exception:
            # Each getter is a call to the JVM, which may be gone.
            return []
        if links:
            return links + _links_in_task_failure(links[-1])
    return []


def python_causes(error: BaseException | None) -> Iterator[BaseException]:
    for _ in range(MAX_LINKS):
        if error is None:
            return
        yield error
        error = error.__cause__


def _links(error: Any) -> list[JavaLink]:
    if hasattr(error, "java_exception"):
        return list(_walk(error.java_exception))
    if hasattr(error, "_stacktrace"):
        return _from_connect(error._message, error._stacktrace or "", type(error).__name__)
    if any(each.__name__ == "SparkConnectGrpcException" for each in type(error).__mro__):
        # Spark 3.5 puts the trace in the message, and only if the server is set to send one.
        message, _, trace = error.message.partition("\n\nJVM stacktrace:\n")
        return _from_connect(message, trace, type(error).__name__)
    if hasattr(error, "_origin"):
        # Delta's own Python exceptions drop the origin, but are raised while handling it.
        return list(_walk(error._origin or getattr(error.__context__, "java_exception", None)))
    return []


def _walk(throwable: Any) -> Iterator[JavaLink]:
    for _ in range(MAX_LINKS):
        if throwable is None:
            return
        name = throwable.getClass().getName()
        # Each getter is a call to the JVM, so only classes that may have one are asked.
        is_storage, is_jdbc = (
            name.rpartition(".")[2] in AZURE_STORAGE,
            "sql" in name.lower() and "spark" not in name,
        )
        yield JavaLink(
            name,
            throwable.getMessage() or "",
            _ask(throwable, "getStatusCode") if is_storage else None,
            _ask(throwable, "getSQLState") if is_jdbc else None,
            _ask(throwable, "getErrorCode") if is_jdbc else None,
        )
        throwable = throwable.getCause()


def _ask(throwable: Any, getter: str) -> Any:
    try:
        return getattr(throwable, getter)()
    except Exception:
        return None


def _from_connect(message: str, trace: str, python_class: str) -> list[JavaLink]:
    """The trace opens with the outermost class alone, so that link's message cannot forge a cause."""
    # A class that pyspark has no type for is put before the message.
    is_unmapped = python_class in ("UnknownException", "SparkConnectGrpcException")
    unmapped = _IN_PARENTHESES.match(message) if is_unmapped else None
    if unmapped:
        message = message[unmapped.end() :]
    traced = _parse_trace(trace)
    name = traced[0].name if traced else unmapped[1] if unmapped else python_class
    return [JavaLink(name, message), *traced[1:]]


def _links_in_task_failure(innermost: JavaLink) -> list[JavaLink]:
    """An executor's error that couldn't be serialised survives only as text in `Job aborted`."""
    opening = _TASK_FAILURE.match(innermost.message)
    if innermost.name != "org.apache.spark.SparkException" or not opening:
        return []
    return _parse_trace(innermost.message[opening.end() :].partition("\nDriver stacktrace:")[0])


def _parse_trace(trace: str) -> list[JavaLink]:
    first, *causes = _CAUSED_BY.split(trace, maxsplit=MAX_LINKS)
    links = [
        JavaLink(name, _before_frames(text)) for name, text in zip(causes[::2], causes[1::2], strict=True)
    ]
    if named := _OPENS_WITH_CLASS.match(first):
        return [JavaLink(named[1], _before_frames(first[named.end() :])), *links]
    if _ABFS_FRAME.match(first):
        return [JavaLink("AbfsRestOperationException", _before_frames(first), guessed=True), *links]
    return links


def _before_frames(text: str) -> str:
    return text.partition("\n\t")[0].strip()
