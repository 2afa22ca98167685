"""Tables with many expressions as their columns, loaded by every strategy for three days."""

import itertools
import random
import re

import pyarrow as pa
from deltalake import DeltaTable
from pyarrow.dataset import ParquetFileFormat, dataset

from pipetree import run_pipeline
from tests.differential import rows
from tests.differential.outcomes import LAST_DIGITS, agree, family, plain

WIDTH = 100
SEQUENCED = {"sequence_by": ["seq"], "delete_when": "gone"}
STRATEGIES = [
    ("replace", None),
    ("append", None),
    ("scd1", {}),
    ("scd2", {}),
    ("scd1", SEQUENCED),
    ("scd2", SEQUENCED),
    ("scd1", SEQUENCED | {"any_order": True}),
    ("scd2", SEQUENCED | {"any_order": True}),
    ("scd1", {"snapshot": True, "snapshot_max_missing_ratio": 1, "delete_mode": "hard"}),
    ("scd2", {"snapshot": True, "snapshot_max_missing_ratio": 1, "ignore_columns": ["seq"]}),
]
STAMPS = {"_inserted_at", "_updated_at"}


def tables(seed, cases, least):
    """Each also has some plain columns, and a key and a sequence of a drawn type."""
    draw, packs = random.Random(seed), []
    for source in ("wild", "tame"):
        own = sorted((text for table, text in cases if table == source), key=lambda text: "OVER" in text)
        packs += [(source, own[at : at + WIDTH]) for at in range(0, len(own), WIDTH)]
    packs += [("wild", list(rows.COLUMNS))] * (least - len(packs))
    ordered = [name for name in rows.COLUMNS if name != "mp"]
    keys, declared = itertools.cycle(draw.sample(ordered, len(ordered))), {}
    for number, (source, texts) in enumerate(packs):
        (strategy, merge), sequence = STRATEGIES[(seed + number) % len(STRATEGIES)], draw.choice(ordered)
        columns = ", ".join(
            f"{text} AS v{index}" for index, text in enumerate([*texts, *draw.sample(ordered, 3), "mp"])
        )
        inner = (
            f"SELECT id, {next(keys)} AS key, {sequence} AS seq, j = 1 AS gone, ti, {columns} FROM t.{source}"
        )
        only = " WHERE seq IS NOT NULL" if "any_order" in (merge or ()) else ""
        declared[f"p.p{number}"] = {
            "sql": f"SELECT * FROM ({inner} WHERE day = ${{day}}) c{only}",
            "strategy": strategy,
            "partition_by": draw.choice([[], [], ["ti"]]),
            **(
                {}
                if merge is None
                else {"business_key": draw.choice([["key"], ["id"], ["id", "key"]]), "merge": merge}
            ),
        }
    return declared


def load(config, warehouse, adapter=None):
    """The first error of each table that has one."""
    errors = {}
    for day in range(rows.DAYS):
        digest = run_pipeline(
            config, adapter=adapter, warehouse=warehouse, execution_id=day + 1, vars={"day": day}
        )
        errors = {fqn: each.error_message for fqn, each in digest.results.items() if each.error} | errors
    return errors


def columns_of(keys, texts):
    return {name for text in texts for name in re.findall(rf", {re.escape(text)} AS (v\d+)", keys["sql"])}


def difference(fqn, keys, warehouses, left_out=frozenset()):
    """None if they hold the same."""
    ignored = (
        STAMPS | left_out | (set() if "any_order" in keys.get("merge", ()) else {"_valid_from", "_valid_to"})
    )
    (kinds, one), (other_kinds, other) = (
        _read(each / fqn.replace(".", ".db/"), ignored) for each in warehouses
    )
    if kinds != other_kinds:
        return f"types {sorted(kinds.items() ^ other_kinds.items())}"
    if len(one) != len(other):
        return f"{len(one)} rows and {len(other)}"
    for left, right in zip(one, other, strict=True):
        if names := [name for name in left if not agree(left[name], right[name], LAST_DIGITS)]:
            return str([(name, left[name], right[name]) for name in names[:3]])[:600]
    return None


def _read(folder, ignored):
    table = DeltaTable(folder)
    # Sail stores partition columns last.
    fields = sorted(table.schema().fields, key=lambda each: each.name == "ti")
    kinds = {each.name: family(each.type.to_json()) for each in fields if each.name not in ignored}
    # delta-rs's own dataset would take values from the statistics.
    schema = pa.schema(table.schema().to_arrow())
    form = ParquetFileFormat(read_options={"coerce_int96_timestamp_unit": "us"})
    data = dataset(
        table.file_uris(), schema, form, partitioning="hive", partition_base_dir=str(folder)
    ).to_table()
    stored = [
        dict(zip(kinds, row, strict=True)) for row in zip(*(plain(data[name]) for name in kinds), strict=True)
    ]
    return kinds, sorted(stored, key=_order)


def _order(value):
    if isinstance(value, dict | list | tuple):
        parts = list(map(_order, value.values() if isinstance(value, dict) else value))
        return str(sorted(parts) if value and isinstance(next(iter(value)), tuple) else parts)
    return repr(
        value + 0.0
        if isinstance(value, float)
        else value.normalize()
        if hasattr(value, "normalize")
        else value
    )
