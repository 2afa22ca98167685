"""Loads the shop's two days, each in a process of its own, then rebuilds one table from elsewhere."""

import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

SHOP = Path(__file__).resolve().parent
HAS_JAVA = bool(shutil.which("java", path=f"{home}/bin" if (home := os.environ.get("JAVA_HOME")) else None))


def pipetree(title: str, *arguments: str, cwd: Path = SHOP) -> None:
    arguments += () if HAS_JAVA else ("--engine", "sail")
    print(f"\n== {title}\n$ pipetree {shlex.join(arguments)}", flush=True)
    if code := subprocess.run([sys.executable, "-m", "pipetree", *arguments], cwd=cwd).returncode:
        sys.exit(code)


def main() -> None:
    if not HAS_JAVA:
        print("There is no Java, so this runs on Sail instead of Spark.")
    shutil.rmtree(SHOP / "spark-warehouse", ignore_errors=True)
    for day in (1, 2):
        shutil.copytree(SHOP / "data" / f"day{day}", SHOP / "landing", dirs_exist_ok=True)
        pipetree(f"Day {day}", "run")
    pipetree("Customer 1 moved, and has two versions", "show", "bronze.customers")
    with tempfile.TemporaryDirectory() as elsewhere:
        arguments = ["run", "--config", str(SHOP / "pipeline.yaml"), "--select", "gold.sales_by_city"]
        pipetree("One gold table alone, from another directory", *arguments, cwd=Path(elsewhere))


if __name__ == "__main__":
    main()
