"""Who is compared. Each has a virtualenv of its own, writes its project into a folder, and is one command there."""

import json
import re
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import yaml

HERE = Path(__file__).resolve().parent
VENVS = HERE.parent / "build" / "bench"
REQUIREMENTS = {
    "spark": [f"{HERE.parent}[spark]"],
    "sail": [f"{HERE.parent}[sail]"],
    "meta": ["pipetree-meta[spark]==0.1.1"],
    "dbt": ["dbt-core<1.12", "dbt-spark[session]", "pyspark==4.0.*", "delta-spark==4.0.*"],
}


class Contender(NamedTuple):
    venv: str
    arguments: list
    engine: dict | None = None

    @property
    def command(self):
        return [VENVS / self.venv / "bin/python", *self.arguments]

    def write_project(self, folder, tables):
        (folder / "tables.json").write_text(json.dumps([table._asdict() for table in tables]))
        if self.venv == "dbt":
            _write_dbt(folder, tables)
        else:
            _write_pipeline(folder, tables, self.engine)


CONTENDERS = {
    "pipetree": Contender("spark", ["-m", "pipetree", "run"]),
    "pipetree, Sail": Contender("sail", ["-m", "pipetree", "run", "--engine", "sail"]),
    "pipetree, untuned": Contender("spark", ["-m", "pipetree", "run"], {"tuning": "none"}),
    "floor": Contender("spark", [HERE / "others.py", "floor", "tuned"]),
    "pipetree-meta": Contender("meta", [HERE / "others.py", "meta", "shipped"]),
    "pipetree-meta, tuned": Contender("meta", [HERE / "others.py", "meta", "tuned"]),
    "dbt-spark": Contender("dbt", [HERE / "others.py", "dbt", "shipped"]),
    "dbt-spark, tuned": Contender("dbt", [HERE / "others.py", "dbt", "tuned"]),
}


def install(venv):
    python = VENVS / venv / "bin/python"
    if not python.exists():
        subprocess.run([sys.executable, "-m", "venv", VENVS / venv], check=True)
    # pip builds a local folder afresh each time.
    subprocess.run([python, "-m", "pip", "install", "--quiet", *REQUIREMENTS[venv]], check=True)


def _write_pipeline(folder, tables, engine):
    pipeline = {"systems": {}} | ({"engine": engine} if engine else {})
    for table in tables:
        layer, name = table.fqn.split(".")
        keys = {"strategy": table.strategy} | (
            {"business_key": table.columns.split()[:1]} if "scd" in table.strategy else {}
        )
        if table.file:
            pipeline["systems"][name] = {"type": table.file.rpartition(".")[2], "path": table.file}
            keys["source"] = {"system": name, "object": name}
        else:
            (folder / f"{name}.sql").write_text(table.sql)
            keys |= {"logic": f"{name}.sql", "depends_on": "auto"}
        pipeline.setdefault(layer, {"tables": {}})["tables"][name] = keys
    (folder / "pipeline.yaml").write_text(yaml.safe_dump(pipeline))


def _write_dbt(folder, tables):
    models = {}
    for table in tables:
        key, *others = table.columns.split()
        settings = {
            "replace": "materialized='table'",
            "append": "materialized='incremental', incremental_strategy='append'",
            "scd1": f"materialized='incremental', incremental_strategy='merge', unique_key='{key}'",
            "scd2": f"strategy='check', unique_key='{key}', check_cols={others}",
        }[table.strategy]
        sql = table.sql or f"SELECT * FROM input_{table.fqn.partition('.')[2]}"
        models[table.fqn] = settings, sql.replace("_is_current", "dbt_valid_to IS NULL")
    dbt_project(folder, models)


def dbt_project(folder, models):
    """`models` has each table's settings and SQL."""
    target = {"type": "spark", "method": "session", "host": "none", "schema": "default", "threads": 4}
    files = {
        "dbt_project.yml": yaml.safe_dump(
            {"name": "bench", "profile": "bench", "flags": {"send_anonymous_usage_stats": False}}
        ),
        "profiles.yml": yaml.safe_dump({"bench": {"target": "local", "outputs": {"local": target}}}),
        "macros/schema.sql": "{% macro generate_schema_name(name, node) %}{{ name or 'default' }}{% endmacro %}",
    }
    for fqn, (settings, sql) in models.items():
        layer, name = fqn.split(".")
        sql = re.sub(r"(?:bronze|silver|gold)\.(\w+)", r"{{ ref('\1') }}", sql)
        text = f"{{{{ config(schema='{layer}', file_format='delta', {settings}) }}}}\n{sql}"
        if "check_cols" in settings:
            files[f"snapshots/{name}.sql"] = f"{{% snapshot {name} %}}\n{text}\n{{% endsnapshot %}}"
        else:
            files[f"models/{name}.sql"] = text
    for name, text in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(text)
