"""The engine for a session over Spark Connect."""

import atexit
import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from pyspark.sql import SparkSession

from pipetree.adapters.messages import error_message
from pipetree.engines.common import CommonEngine
from pipetree.engines.remote_files import SparkFiles
from pipetree.errors import Code, PipetreeError
from pipetree.storage.files import Files

log = logging.getLogger(__name__)

_ANSWER_SECONDS = 15
_RETRIES = 5


class ConnectEngine(CommonEngine):
    def files(self, path: str) -> Files:
        return SparkFiles(self.spark)

    @contextmanager
    def _labelled(self, fqn: str, label: str) -> Iterator[None]:
        # A new thread has no active session, and logic files and their libraries look for one.
        session: Any = self.spark
        session._active_session.session = session
        self.spark.addTag(label)
        try:
            yield
        finally:
            self.spark.removeTag(label)

    def _interrupt(self, label: str) -> None:
        self.spark.interruptTag(label)


def open_session(url: str, settings: dict[str, str]) -> tuple[SparkSession, Callable[[], None]]:
    """A session of our own on a server, and a function that ends it."""
    try:
        import grpc
        from pyspark.sql.connect import client
    except ImportError as error:
        message = "Spark Connect's client is not installed. Install it: pip install 'pipetree[connect]'"
        raise PipetreeError(Code.ENGINE_NOT_INSTALLED, message) from error
    address = url.partition(";")[0]
    try:
        # The client itself would go on trying for ten minutes.
        builder: Any = getattr(client, "DefaultChannelBuilder", client.ChannelBuilder)
        with builder(url).toChannel() as channel:
            grpc.channel_ready_future(channel).result(_ANSWER_SECONDS)
        session = SparkSession.builder.remote(url).create()
        _limit_retries(session.client)
        for key, value in settings.items():
            if session.conf.isModifiable(key) or not key.startswith("spark."):
                session.conf.set(key, value)
            else:
                log.debug("%s is left to the server", key)
    except grpc.FutureTimeoutError:
        message = f"no Spark Connect server answered at {address} within {_ANSWER_SECONDS}s"
        raise PipetreeError(Code.ENGINE_WONT_START, message) from None
    except Exception as error:
        raise PipetreeError(
            Code.ENGINE_WONT_START, f"cannot connect to {address}: {error_message(error)}"
        ) from error

    def stop() -> None:
        with suppress(Exception):
            session.stop()
        # pyspark's hook would keep the client, and all that it holds, until the process ends.
        with suppress(AttributeError):
            atexit.unregister(session.client._on_exit)

    return session, stop


def _limit_retries(client: Any) -> None:
    """Not by the version: Databricks' client calls itself 3.5, and has Spark 4's interface."""
    if not hasattr(client, "set_retry_policies"):
        client._retry_policy["max_retries"] = _RETRIES
    else:
        from pyspark.sql.connect.client.retries import DefaultPolicy

        client.set_retry_policies([DefaultPolicy(max_retries=_RETRIES)])
