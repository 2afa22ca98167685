import subprocess
import sys

from pipetree_fakes import FakeAdapter, Fault
from pipetree_fakes.contract import TABLE, AdapterContract
from tests.helpers import ROOT, code_blocks


class TestFakeAdapter(AdapterContract):
    def make_adapter(self, tmp_path):
        return FakeAdapter()

    def stored_rows(self, adapter, table):
        return adapter.rows(table.fqn)

    def fail_next_write(self, adapter, error):
        writes = sum(call.operation == "write" for call in adapter.calls(TABLE))
        adapter.engine.faults[TABLE, "write", writes + 1] = Fault(TABLE, error)


def run_the_guide(folder, *changes):
    adapter, tests = code_blocks(ROOT / "docs" / "adapters.md")
    for old, new in changes:
        assert old in adapter
        adapter = adapter.replace(old, new)
    folder.write("sqlite_adapter.py", adapter)
    folder.write("test_sqlite_adapter.py", tests)
    command = [sys.executable, "-m", "pytest", "-q", "--tb=short"]
    return subprocess.run(command, cwd=folder.path, capture_output=True, text=True)


def test_the_guides_adapter_passes(folder):
    result = run_the_guide(folder)
    assert result.returncode == 0, result.stdout
    assert "skipped" not in result.stdout


def test_a_wrong_adapter_is_told_what_was_raised_and_what_was_wanted(folder):
    output = run_the_guide(
        folder, ("raise Throttled(", "raise ValueError("), ("_execution_id = ?", "1 OR ?")
    ).stdout
    assert (
        "the engine raised OperationalError('database is locked'), "
        "and the adapter raised ValueError('database is locked'); wanted Throttled"
    ) in output
    assert "holds 3 row(s); wanted 6: two runs appended a batch each" in output
