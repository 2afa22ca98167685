import re
import shutil
import subprocess
import sys

from tests.helpers import SHOP, environment


def test_the_demo_loads_two_days_in_separate_processes(tmp_path):
    shop = shutil.copytree(
        SHOP, tmp_path / "the shop", ignore=shutil.ignore_patterns("spark-warehouse", "landing")
    )
    demo = subprocess.run(
        [sys.executable, shop / "demo.py"], env=environment(), capture_output=True, text=True, timeout=900
    )
    assert demo.returncode == 0, demo.stdout + demo.stderr
    totals = re.findall(r"^Run \d+: (.*) in ", demo.stdout, re.MULTILINE)
    assert totals == ["10 succeeded", "10 succeeded", "1 succeeded, 9 skipped"]
    assert re.findall(r"^1 +corner bakery +(\w+) .* (true|false)$", demo.stdout, re.MULTILINE) == [
        ("Lisbon", "false"),
        ("Faro", "true"),
    ]
    assert "input not refreshed: silver.customers" in demo.stdout
    ours = r"\d\d:\d\d:\d\d  |starting Spark$|warning: dependents"
    assert [line for line in demo.stderr.splitlines() if not re.match(ours, line)] == []
