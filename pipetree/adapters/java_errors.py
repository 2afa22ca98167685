"""Decides which of an engine's errors are worth another attempt.

Only class names and status fields decide. Searching an error's text would retry a query whose data
or column happens to be called `SocketException`, or whose path holds a 503.
"""

import re
import traceback
from pathlib import PurePath

from pipetree.adapters.java_chain import AZURE_STORAGE, JavaLink, java_chain, python_causes
from pipetree.errors import Code, PipetreeError, Throttled

Verdict = type[Exception] | None

# Vendors move Delta and Azure classes between packages, so these go by their simple names.
_DELTA_CONFLICTS = frozenset(
    {
        "ConcurrentAppendException",
        "ConcurrentDeleteReadException",
        "ConcurrentDeleteDeleteException",
        "MetadataChangedException",
        "ProtocolChangedException",
    }
)
_NETWORK: dict[str, Verdict] = {
    "java.net.SocketTimeoutException": TimeoutError,
    "org.apache.hadoop.net.ConnectTimeoutException": TimeoutError,
    "java.util.concurrent.TimeoutException": TimeoutError,
    "java.net.SocketException": ConnectionError,
    "java.net.ConnectException": ConnectionError,
}
_AZURE_STATUS = re.compile(
    r'\AOperation failed: "[^"]*", (\d+),|^Status code:? (-?\d+)\b|^StatusCode=(\d+)', re.MULTILINE
)
_AZURE_BUSY = re.compile(r'(?:<Code>|"code": ?"|error code: |ErrorCode=)(?:ServerBusy|TooManyRequests)\b')


# The rest count only under `defaults.retry.extended`.
_MORE_BY_SIMPLE_NAME: dict[str, Verdict] = {
    "ConcurrentWriteException": Throttled,
    "AWSServiceThrottledException": Throttled,
}
_MORE_NETWORK: dict[str, Verdict] = {
    "org.apache.spark.rpc.RpcTimeoutException": TimeoutError,
    "io.netty.channel.ConnectTimeoutException": TimeoutError,
    "java.net.NoRouteToHostException": ConnectionError,
    "org.apache.http.conn.HttpHostConnectException": ConnectionError,
}
_S3_STATUS = re.compile(r"\(Service: [\w ]+[;,] Status Code: (?:429|503)[;,]")
_BUSY_STATUS = {
    "AmazonS3Exception": _S3_STATUS,
    "S3Exception": _S3_STATUS,
    "GoogleJsonResponseException": re.compile(r"\A(?:429|503) "),
}
_SQL_STATES: dict[str | None, Verdict] = {
    "40001": Throttled,  # serialisation failure, or a deadlock on SQL Server
    "40P01": Throttled,  # deadlock
    "57P03": ConnectionError,  # not accepting connections yet
    "08006": ConnectionError,  # broken connection
}
_SQL_SERVER_CODES: dict[int | None, Verdict] = {40501: Throttled, 40613: ConnectionError}


def translate(error: BaseException, *, extended: bool = False) -> BaseException:
    """A transient error with `error` as its `__cause__`, or `error` itself."""
    translated: BaseException
    if _jvm_is_gone(error):
        translated = PipetreeError(
            Code.ENGINE_LOST, "Spark's JVM is gone: it crashed, ran out of memory or was killed"
        )
    else:
        for link in java_chain(error):
            if verdict := _verdict(link) or (extended and _extended_verdict(link)):
                translated = verdict(link.summary)
                break
        else:
            return error
    translated.__cause__ = error
    return translated


def _verdict(link: JavaLink) -> Verdict:
    if link.guessed:
        return None
    if link.simple_name in _DELTA_CONFLICTS:
        return Throttled
    if link.simple_name in AZURE_STORAGE:
        return Throttled if _azure_is_busy(link) else None
    return _NETWORK.get(link.name)


def _extended_verdict(link: JavaLink) -> Verdict:
    if link.simple_name in AZURE_STORAGE:
        if _azure_is_busy(link):
            return Throttled
        return TimeoutError if _azure_status(link) == 500 and "OperationTimedOut" in link.message else None
    if link.simple_name in _BUSY_STATUS:
        return Throttled if _BUSY_STATUS[link.simple_name].search(link.message) else None
    if link.simple_name == "SQLServerException" and link.error_code in _SQL_SERVER_CODES:
        return _SQL_SERVER_CODES[link.error_code]
    return (
        _MORE_BY_SIMPLE_NAME.get(link.simple_name)
        or _MORE_NETWORK.get(link.name)
        or _SQL_STATES.get(link.sql_state)
    )


def _azure_status(link: JavaLink) -> int | None:
    found = _AZURE_STATUS.search(link.message)
    return link.status or (int("".join(found.groups(""))) if found else None)


def _azure_is_busy(link: JavaLink) -> bool:
    status = _azure_status(link)
    return status in (429, 503) if status else bool(_AZURE_BUSY.search(link.message))


def _jvm_is_gone(error: BaseException) -> bool:
    """Py4J reports a dead JVM as a `ConnectionError`, which would be retried for nothing."""
    for cause in python_causes(error):
        if isinstance(cause, ConnectionError):
            files = [frame.f_code.co_filename for frame, _ in traceback.walk_tb(cause.__traceback__)]
            return bool(files) and PurePath(files[-1]).parent.name == "py4j"
    return False
