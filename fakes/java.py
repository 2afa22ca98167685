"""Java exceptions as Python meets them, on each of Spark's surfaces."""

import builtins
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from types import SimpleNamespace
from typing import Any

_CONNECT_LINKS = 5
_PYTHON_TYPES = {
    "org.apache.spark.sql.catalyst.ExtendedAnalysisException": "AnalysisException",
    "org.apache.spark.sql.catalyst.parser.ParseException": "ParseException",
    "org.apache.spark.SparkNumberFormatException": "NumberFormatException",
    "java.lang.NumberFormatException": "NumberFormatException",
    "org.apache.spark.SparkRuntimeException": "SparkRuntimeException",
    "org.apache.spark.api.python.PythonException": "PythonException",
    "org.apache.spark.sql.delta.DeltaUnsupportedOperationException": "UnsupportedOperationException",
    "java.lang.UnsupportedOperationException": "UnsupportedOperationException",
    "java.lang.IllegalArgumentException": "IllegalArgumentException",
    "java.lang.ArithmeticException": "ArithmeticException",
}


@dataclass(frozen=True)
class Link:
    """One exception of a chain. `status`, `sql_state` and `error_code` are what its getters return."""

    name: str
    message: str | None = None
    frames: Sequence[str] = ()
    suppressed: Sequence["Link | str"] = ()
    status: int | None = None
    sql_state: str | None = None
    error_code: int | None = None


def java_error(*links: Link | str, surface: str = "py4j") -> Exception:
    """`links` go from the outermost to the root cause; text is read as `class: message`."""
    if surface not in SURFACES:
        raise ValueError(f"surface={surface!r} is not one of: {', '.join(SURFACES)}")
    if not links:
        raise ValueError("a Java error needs at least one link, such as 'java.net.SocketException: reset'")
    return SURFACES[surface]([_as_link(link) for link in links])


def _as_link(link: Link | str) -> Link:
    if isinstance(link, Link):
        return link
    name, colon, message = link.partition(": ")
    return Link(name, message if colon else None)


class Throwable:
    """Answers as Py4J's proxy of a `java.lang.Throwable` does."""

    def __init__(self, chain: Sequence[Link]) -> None:
        self._link, self._causes = chain[0], chain[1:]

    def getClass(self) -> Any:
        return SimpleNamespace(getName=lambda: self._link.name)

    def getMessage(self) -> str | None:
        return self._link.message

    def getCause(self) -> "Throwable | None":
        return Throwable(self._causes) if self._causes else None

    def getSuppressed(self) -> list["Throwable"]:
        return [Throwable([_as_link(link)]) for link in self._link.suppressed]

    def getStatusCode(self) -> int:
        if self._link.status is None:
            raise _named("Py4JError")("Method getStatusCode([]) does not exist")
        return self._link.status

    def getSQLState(self) -> str | None:
        return self._link.sql_state

    def getErrorCode(self) -> int:
        return self._link.error_code or 0

    def toString(self) -> str:
        name, message, cause = self._link.name, self._link.message, self.getCause()
        if ".azurebfs." in name:
            return (message or "") + (cause.toString() if cause else "")
        return name if message is None else f"{name}: {message}"

    def trace(self) -> str:
        text = self.toString() + "\n" + _frames(self._link)
        text += "".join(f"\tSuppressed: {each.toString()}\n" for each in self.getSuppressed())
        cause = self.getCause()
        return f"{text}Caused by: {cause.trace()}" if cause else text


class Py4JJavaError(Exception):
    def __init__(self, java_exception: Throwable) -> None:
        super().__init__("An error occurred while calling o1.save.\n", java_exception)
        self.errmsg, self.java_exception = self.args

    def __str__(self) -> str:
        return f"{self.errmsg}: {self.java_exception.trace()}"


class _ConnectError(Exception):
    _message: str
    _stacktrace: str | None

    def getStackTrace(self) -> str | None:
        return self._stacktrace

    def __str__(self) -> str:
        return (
            f"{self._message}\n\nJVM stacktrace:\n{self._stacktrace}" if self._stacktrace else self._message
        )


@cache
def _named(name: str, base: type[Exception] = Exception) -> type[Exception]:
    return type(name, (base,), {})


def _frames(link: Link) -> str:
    return "".join(f"\tat {frame}\n" for frame in link.frames)


def _converted(chain: list[Link], type_name: str, *, keeps_origin: bool) -> Exception:
    """What pyspark raises in place of a Py4JJavaError. Its text shows none of the causes."""
    origin = Throwable(chain)
    error = _named(type_name)(chain[0].message or "")
    vars(error).update(_desc=str(error), _stackTrace=origin.trace(), _origin=origin if keeps_origin else None)
    error.__context__, error.__suppress_context__ = Py4JJavaError(origin), True
    return error


def _captured(chain: list[Link]) -> Exception:
    return _converted(chain, _PYTHON_TYPES.get(chain[0].name, "UnknownException"), keeps_origin=True)


def _delta_python(chain: list[Link]) -> Exception:
    return _converted(chain, chain[0].name.rpartition(".")[2], keeps_origin=False)


def _connect(chain: list[Link]) -> Exception:
    outer, *causes = chain[:_CONNECT_LINKS]
    known = (_PYTHON_TYPES | {"org.apache.spark.SparkException": "SparkException"}).get(outer.name)
    trace = f"{outer.name}\n{_frames(outer)}"
    trace += "".join(f"Caused by: {link.name}: {link.message}\n{_frames(link)}" for link in causes)
    # The server cannot send a chain with a null message in it.
    arrives = known != "PythonException" and all(link.message is not None for link in (outer, *causes))
    message = (outer.message or "") if known else f"({outer.name}) {outer.message or ''}"
    error = _named(known or "UnknownException", _ConnectError)(message)
    vars(error).update(_message=message, _stacktrace=trace.rstrip("\n") if arrives else None)
    return error


def _python(chain: list[Link]) -> Exception:
    """No JVM error. A frame is written as Python prints it, and becomes the place of the raise."""
    link = chain[0]
    name = link.name.rpartition(".")[2]
    error: Exception = (getattr(builtins, name, None) or _named(name))(link.message)
    for frame in link.frames[-1:]:
        try:
            exec(compile("raise error", frame.split('"')[1], "exec"), {"error": error})
        except Exception as raised:
            return raised
    return error


SURFACES: dict[str, Callable[[list[Link]], Exception]] = {
    "py4j": lambda chain: Py4JJavaError(Throwable(chain)),
    "captured": _captured,
    "delta-python": _delta_python,
    "connect": _connect,
    "python": _python,
}
