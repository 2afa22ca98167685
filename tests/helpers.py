"""Projects on disk, and the command as users call it."""

import os
import re
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest
import yaml
from click.testing import CliRunner

from pipetree import PipetreeError
from pipetree.cli.main import main
from pipetree.graph.project import load_project

ROOT = Path(__file__).parent.parent
SHOP = ROOT / "examples" / "shop"


class Folder:
    def __init__(self, path):
        self.path = path
        self.config = path / "pipeline.yaml"

    def write(self, name, content):
        file = self.path / name
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content if isinstance(content, bytes) else textwrap.dedent(content).encode())
        return file

    def pipeline(self, tables, **sections):
        """`tables` maps fqns to their keys. `sql` and `py` stand for a logic file with that text."""
        for fqn, keys in tables.items():
            layer, name = fqn.split(".")
            keys = {"strategy": "replace", **keys}
            if not {"source", "logic", "py"} & keys.keys():
                keys.setdefault("sql", "SELECT 1 AS id")
            for suffix in {"sql", "py"} & keys.keys():
                keys["logic"] = f"logic/{layer}_{name}.{suffix}"
                self.write(keys["logic"], keys.pop(suffix))
            sections.setdefault(layer, {"tables": {}})["tables"][name] = keys
        return self.write("pipeline.yaml", yaml.safe_dump(sections, sort_keys=False))

    def graph(self, strategy="replace", **parents):
        """Tables of the layer `t`: `graph(a="", b="a")` makes t.b read t.a."""
        keys = {"strategy": strategy, "business_key": ["id"]}
        return self.pipeline(
            {f"t.{name}": {**keys, "depends_on": own.split()} for name, own in parents.items()}
        )

    def load(self, **options):
        return load_project(self.config, **options)

    def refusal(self):
        with pytest.raises(PipetreeError) as raised:
            self.load()
        return raised.value

    def cli(self, command, *arguments):
        return cli(*command.split(), "--config", self.config, *arguments)


def cli(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


def environment():
    """Without the marks that a session in this process leaves."""
    return {
        name: value for name, value in os.environ.items() if not name.startswith(("SPARK_CONNECT", "SAIL_"))
    }


def process(*arguments, cwd=None, **env):
    command = [sys.executable, "-m", "pipetree", *map(str, arguments)]
    return subprocess.run(
        command, cwd=cwd, env=environment() | env, capture_output=True, text=True, timeout=600
    )


def statuses(digest):
    return {fqn.removeprefix("t."): str(result.status) for fqn, result in digest.results.items()}


def code_blocks(page, language="python"):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)
