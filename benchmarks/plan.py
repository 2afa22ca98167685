"""Seconds of `pipetree plan` as a whole process, on trees in which each table joins two others in SQL."""

import random
import tempfile
from pathlib import Path

from timing import median_seconds

QUERY = """
WITH recent AS (SELECT id, sum(amount) AS amount FROM t.t{} WHERE day > '2026-01-01' GROUP BY id)
SELECT r.id, r.amount, o.day FROM recent r JOIN t.t{} o ON o.id = r.id WHERE NOT o._is_deleted
"""

for size in (100, 1_000, 10_000):
    with tempfile.TemporaryDirectory() as folder:
        draw, lines = random.Random(0), ["t:", "  tables:"]
        for number in range(size):
            parents = [draw.randint(max(0, number - 50), number) for _ in range(2)]
            Path(folder, f"t{number}.sql").write_text(QUERY.format(*parents))
            lines.append(
                f"    t{number}: {{logic: t{number}.sql, strategy: scd1, business_key: [id], tags: [daily]}}"
            )
        config = Path(folder, "pipeline.yaml")
        config.write_text("\n".join(lines))
        print(f"plan, {size:,} tables: {median_seconds('plan', '--config', config):.2f}s")
