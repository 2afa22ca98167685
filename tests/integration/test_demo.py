import re
import shutil
import subprocess
import sys

from tests.helpers import ROOT, SHOP, environment, process
from tests.integration.comparing import contents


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
    assert re.findall(r"^\d +1 +corner bakery +(\w+) .* (true|false) ", demo.stdout, re.MULTILINE) == [
        ("Lisbon", "false"),
        ("Faro", "true"),
    ]
    assert "input not refreshed: silver.customers" in demo.stdout
    ours = r"\d\d:\d\d:\d\d  |starting Spark$|warning: dependents"
    assert [line for line in demo.stderr.splitlines() if not re.match(ours, line)] == []


def test_the_two_days_on_spark_3_5_give_what_they_give_on_sail(tmp_path):
    subprocess.run(["make", "build/spark-3.5/.installed"], cwd=ROOT, check=True)
    shop = shutil.copytree(
        SHOP, tmp_path / "shop", ignore=shutil.ignore_patterns("spark-warehouse", "landing")
    )
    # The shared session has set some for its own pyspark.
    env = {name: value for name, value in environment().items() if "SPARK" not in name}
    for day in ("day1", "day2"):
        shutil.copytree(shop / "data" / day, shop / "landing", dirs_exist_ok=True)
        command = [ROOT / "build/spark-3.5/bin/pipetree", "run"]
        run = subprocess.run(command, cwd=shop, env=env, capture_output=True, text=True, timeout=900)
        assert run.returncode == 0, run.stdout + run.stderr
        assert process("run", "--engine", "sail", "--warehouse", "on-sail", cwd=shop).returncode == 0
    commit = shop / "spark-warehouse/bronze.db/customers/_delta_log" / f"{0:020d}.json"
    assert "Apache-Spark/3.5" in commit.read_text()
    assert contents(shop / "spark-warehouse") == contents(shop / "on-sail")
