"""Starts Sail in this process."""

import logging
import os
import tempfile
from collections.abc import Callable
from contextlib import ExitStack

from pyspark.sql import SparkSession

from pipetree.engines.connect import open_session
from pipetree.engines.environment import variables_set
from pipetree.engines.object_files import storage_variables
from pipetree.errors import Code, PipetreeError

log = logging.getLogger(__name__)

_CHECKPOINTS = "SAIL_EXECUTION__CHECKPOINT__PATH"


def launch_sail(settings: dict[str, str]) -> tuple[SparkSession, Callable[[], None]]:
    try:
        from pysail.spark import SparkConnectServer
    except ImportError as error:
        message = "Sail is not installed. Install it: pip install 'pipetree[sail]'"
        raise PipetreeError(Code.ENGINE_NOT_INSTALLED, message) from error
    # Its log goes straight to the terminal, past our masking of secrets.
    os.environ.setdefault("RUST_LOG", "off")
    with ExitStack() as started:
        checkpoints = os.environ.get(_CHECKPOINTS) or started.enter_context(
            tempfile.TemporaryDirectory(prefix="pipetree", ignore_cleanup_errors=True)
        )
        started.enter_context(variables_set({_CHECKPOINTS: checkpoints, **storage_variables(settings)}))
        server = SparkConnectServer()
        server.start()
        started.callback(server.stop)
        assert server.listening_address
        session, stop = open_session("sc://{}:{}".format(*server.listening_address), {})
        # The server hangs if it is stopped before its session.
        started.callback(stop)
        for key, value in settings.items():
            if key.startswith("spark.sql."):
                session.conf.set(key, value)
        return session, started.pop_all().close
