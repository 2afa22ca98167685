"""Seconds of `pipetree plan` as a whole process, on trees in which each table joins two others in SQL.

Then the same for 1,000 templates in 200 files.
"""

import random
import re

from timing import in_a_folder, median_seconds

QUERY = """
WITH recent AS (SELECT id, sum(amount) AS amount FROM t.t{} WHERE day > '2026-01-01' GROUP BY id)
SELECT r.id, r.amount, o.day FROM recent r JOIN t.t{} o ON o.id = r.id WHERE NOT o._is_deleted
"""

MACRO = "{% macro total(column) %}sum({{ column }}) AS {{ column }}{% endmacro %}"
TEMPLATE = (
    QUERY.replace("t.t{}", "{{ ref('t%d') }}")
    .replace("sum(amount) AS amount", "{% for each in ['amount'] %}{{ total(each) }}{% endfor %}")
    .replace("2026-01-01", "{{ var('since') }}")
)
KEYS = "strategy: scd1, business_key: [id], tags: [daily]"


def parents(size):
    draw = random.Random(0)
    return [[draw.randint(max(0, number - 50), number) for _ in range(2)] for number in range(size)]


def plain(size, folder):
    lines = ["t:", "  tables:"]
    for number, own in enumerate(parents(size)):
        (folder / f"t{number}.sql").write_text(QUERY.format(*own))
        lines.append(f"    t{number}: {{logic: t{number}.sql, {KEYS}}}")
    (config := folder / "pipeline.yaml").write_text("\n".join(lines))
    seconds = median_seconds("plan", "--config", config)
    print(f"plan, {size:,} tables: {seconds:.2f}s", flush=True)
    return seconds


def templated(size, folder):
    files = {
        "macros/total.sql": MACRO,
        "pipeline.yaml": "include: models/**/*.yaml\nvars: {since: 2026-01-01}",
    }
    for number, own in enumerate(parents(size)):
        group = f"models/g{number // 5}"
        files[f"{group}/t{number}.sql.j2"] = re.sub("%d", lambda _, own=own: str(own.pop(0)), TEMPLATE)
        files.setdefault(f"{group}/tables.yaml", "t:\n  tables:\n")
        files[f"{group}/tables.yaml"] += f"    t{number}: {{logic: t{number}.sql.j2, {KEYS}}}\n"
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    first, later = (median_seconds("plan", "--config", folder / "pipeline.yaml", repeats=n) for n in (1, 5))
    print(f"plan, {size:,} templates in {size // 5} files: {later:.2f}s, and {first:.2f}s when all are new")
    return later


times = {size: in_a_folder(plain, size) for size in (100, 1_000, 10_000)}
print(f"  {in_a_folder(templated, 1_000) / times[1_000]:.2f} times as long as plain tables")
