"""The tutorial's commands, from the wheel as it is shipped; and the manual's links."""

import os
import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

from tests.helpers import ROOT, code_blocks, environment


def unpacked_wheel(folder):
    source = folder / "source"
    for name in ("pipetree", "fakes"):
        shutil.copytree(ROOT / name, source / name)
    for name in ("pyproject.toml", "README.md"):
        shutil.copy(ROOT / name, source)
    # It builds the sdist, and the wheel from that.
    subprocess.run([sys.executable, "-m", "build", "--no-isolation", source], check=True, capture_output=True)
    zipfile.ZipFile(next(source.glob("dist/*.whl"))).extractall(folder / "wheel")
    return folder / "wheel"


def test_the_tutorial_shows_what_the_wheel_does(tmp_path):
    wheel, folder = unpacked_wheel(tmp_path), tmp_path
    for name in (
        "pipetree/py.typed",
        "pipetree/report/templates/run.html",
        "pipetree_fakes/java-errors.yaml",
    ):
        assert (wheel / name).exists()
    env = environment() | {
        "PYTHONPATH": str(wheel),
        "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}",
    }
    steps = "".join(code_blocks(ROOT / "docs/tutorial.md", "console")).split("$ ")[1:]
    assert len(steps) > 10
    for command, *shown in map(str.splitlines, steps):
        if command.startswith("cd "):
            folder /= command[3:]
            continue
        result = subprocess.run(command, shell=True, cwd=folder, env=env, capture_output=True, text=True)
        assert result.returncode == ("failed" in str(shown)), result.stdout + result.stderr
        assert all(line in result.stdout for line in shown), result.stdout


def test_every_link_leads_somewhere():
    for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")]:
        for target, anchor in re.findall(r"\]\(([^)#:]*)(?:#([\w-]+))?\)", page.read_text()):
            file = page.parent / target if target else page
            assert file.exists(), f"{page.name}: {target}"
            if anchor:
                headings = re.findall(r"^#+ (.*)", file.read_text(), re.MULTILINE)
                assert anchor in [
                    re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings
                ], (page, anchor)
