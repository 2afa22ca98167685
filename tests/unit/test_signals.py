import signal
import subprocess
import sys

PROGRAM = """
import threading
from pipetree import api
from pipetree.cli.main import main
from pipetree_fakes import FakeAdapter

class Deaf(FakeAdapter):
    def run_table(self, table, **options):
        threading.Event().wait()

api.default_adapter = Deaf
main()
"""


def test_a_second_signal_ends_the_process_at_once(folder):
    command = [sys.executable, "-c", PROGRAM, "run", "--config", folder.graph(a="")]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as run:
        for awaited, number in (("t.a started", signal.SIGINT), ("stopped by SIGINT", signal.SIGTERM)):
            assert any(awaited in line for line in run.stderr)
            run.send_signal(number)
    assert run.returncode == 128 + signal.SIGTERM
