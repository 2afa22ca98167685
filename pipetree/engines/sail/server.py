"""Sail's server, in this process or in a child.

Sail keeps about 100 kB for each SQL statement until its process ends. So only the first server runs in this process,
which is quicker to start, and a program that runs pipelines in a loop gets a child for each later one.
"""

import itertools
import json
import os
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager

from pipetree.errors import Code, PipetreeError

_started = itertools.count()
_CHILD = """
import json, os, sys
sys.path[:] = json.loads(input())
from pysail.spark import SparkConnectServer
server = SparkConnectServer()
server.start()
print("sc://{}:{}".format(*server.listening_address), flush=True)
os.dup2(2, 1)
sys.stdin.read()
os._exit(0)
"""


def sail_server(import_folders: Sequence[str]) -> AbstractContextManager[str]:
    """It gives the server's URL. Functions that logic hands to Sail may import from `import_folders`."""
    return _in_a_child(import_folders) if next(_started) else _in_this_process()


@contextmanager
def _in_this_process() -> Iterator[str]:
    from pysail.spark import SparkConnectServer

    server = SparkConnectServer()
    server.start()
    try:
        assert server.listening_address
        yield "sc://{}:{}".format(*server.listening_address)
    finally:
        server.stop()


@contextmanager
def _in_a_child(import_folders: Sequence[str]) -> Iterator[str]:
    """It ends when its input does, so also when this process is killed. Ctrl-C is for this process alone."""
    pipe, command = subprocess.PIPE, [sys.executable, "-I", "-c", _CHILD]
    with subprocess.Popen(
        command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL, text=True, start_new_session=True
    ) as child:
        assert child.stdin
        assert child.stdout
        print(json.dumps([*map(os.path.abspath, sys.path), *import_folders]), file=child.stdin, flush=True)
        if not (url := child.stdout.readline().strip()):
            raise PipetreeError(Code.ENGINE_WONT_START, f"Sail's process ended with the code {child.wait()}")
        try:
            yield url
        finally:
            child.kill()
