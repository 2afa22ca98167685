"""Starts Sail, and a session on it."""

import os
import tempfile
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from importlib.util import find_spec

from pyspark.sql import SparkSession

from pipetree.engines.connect import open_session
from pipetree.engines.environment import variables_set
from pipetree.engines.object_files import storage_variables
from pipetree.engines.sail.server import sail_server
from pipetree.engines.versions import check_sails_client
from pipetree.errors import Code, PipetreeError

_CHECKPOINTS = "SAIL_EXECUTION__CHECKPOINT__PATH"


def launch_sail(
    settings: dict[str, str], import_folders: Sequence[str] = ()
) -> tuple[SparkSession, Callable[[], None]]:
    if not find_spec("pysail"):
        message = "Sail is not installed. Install it: pip install 'pipetree[sail]'"
        raise PipetreeError(Code.ENGINE_NOT_INSTALLED, message)
    check_sails_client()
    # Its log goes straight to the terminal, past our masking of secrets.
    os.environ.setdefault("RUST_LOG", "off")
    with ExitStack() as started:
        checkpoints = os.environ.get(_CHECKPOINTS) or started.enter_context(
            tempfile.TemporaryDirectory(prefix="pipetree", ignore_cleanup_errors=True)
        )
        started.enter_context(variables_set({_CHECKPOINTS: checkpoints, **storage_variables(settings)}))
        session, stop = open_session(started.enter_context(sail_server(import_folders)), {})
        # The server hangs if it is stopped before its session.
        started.callback(stop)
        # Finding each call's site takes pyspark a millisecond, and Sail shows none.
        session.conf.set("spark.python.sql.dataFrameDebugging.enabled", "false")
        for key, value in settings.items():
            if key.startswith("spark.sql."):
                session.conf.set(key, value)
        return session, started.pop_all().close
