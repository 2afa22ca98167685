"""SIGINT and SIGTERM: the first winds the run down, and a second ends the process."""

import os
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType

from pipetree.executor.runtime import Runtime, ThreadRuntime


@contextmanager
def caught(runtime: Runtime) -> Iterator[None]:
    if not isinstance(runtime, ThreadRuntime) or threading.current_thread() is not threading.main_thread():
        yield
        return

    def handle(number: int, frame: FrameType | None) -> None:
        if runtime.interruption:
            os._exit(128 + number)
        runtime.interrupt(signal.Signals(number).name)

    before = {number: signal.signal(number, handle) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, signal.SIG_DFL if handler is None else handler)
