"""Generated histories, packed into tables with a key each, and compared with the model."""

import json
from collections import defaultdict
from dataclasses import asdict
from functools import cache

from hypothesis import Phase, given, seed, settings
from hypothesis import strategies as st

from pipetree_fakes.model import Event, Rules, rows_after

TYPES = {"seq": "double", "tick": "int", "op": "string", "v": "string", "w": "int", "x": "string"}
# `x` is new in the third run, and the fourth lacks `w`.
COLUMNS = [[name for name in TYPES if name not in lacked] for lacked in ("x", "x", "", "w", "")]
SEQ = ("seq",)
RULES = {
    "scd1": Rules("scd1", ("seq", "tick"), ignore_columns=("w",)),
    "scd1_hard": Rules("scd1", SEQ, "hard"),
    "scd1_no_deletes": Rules("scd1", (), "ignore"),
    "scd1_snapshot": Rules("scd1", SEQ, snapshot=True),
    "scd1_snapshot_hard": Rules("scd1", (), "hard", snapshot=True),
    "scd1_any_order": Rules("scd1", SEQ, ignore_columns=("w",), any_order=True),
    "scd2": Rules("scd2", SEQ, ignore_columns=("w", "tick")),
    "scd2_unsequenced": Rules("scd2", ignore_columns=("seq", "tick")),
    "scd2_sequence_ignored": Rules("scd2", ("seq", "tick"), ignore_columns=("seq", "tick")),
    "scd2_snapshot": Rules("scd2", SEQ, ignore_columns=("tick",), snapshot=True),
    "scd2_any_order": Rules("scd2", ("seq", "tick"), ignore_columns=("w",), any_order=True),
}

# Few values, so that ties and repeats are common.
_ROW = st.tuples(
    st.sampled_from([1.0, 2.0, 3.0, 4.0, 5.0, None, float("nan")]),
    st.sampled_from([0, 0, 1, None]),
    st.sampled_from(["U", "U", "U", "D", "D", None]),
    st.sampled_from(["a", "b", None]),
    st.sampled_from([1, 2, None]),
    st.sampled_from([None, None, "p"]),
).map(lambda values: dict(zip(TYPES, values, strict=True)))
_HISTORY = st.lists(
    st.tuples(st.sets(st.integers(0, 4), min_size=1, max_size=2), _ROW), min_size=2, max_size=9
)


@cache
def generate(count, first_seed=0):
    """Each history is a list of batches. Some rows come in two of them."""
    found = []

    @seed(first_seed)
    @settings(max_examples=count, phases=[Phase.generate])
    @given(_HISTORY)
    def collect(rows):
        found.append(
            [
                [{name: row[name] for name in columns} for runs, row in rows if run in runs]
                for run, columns in enumerate(COLUMNS)
            ]
        )

    collect()
    assert len(found) == count
    return found


def usable(rules, history):
    """`any_order` refuses a NULL sequence."""
    needed = rules.sequence_by if rules.any_order else ()
    return [[row for row in batch if all(row[name] is not None for name in needed)] for batch in history]


def load(lake, tables, columns=COLUMNS):
    """`tables` maps names to their rules and histories. Gives the runs' ids, which are also their stamps."""
    ids = []
    for run, names in enumerate(columns):
        declared = {}
        for name, (rules, histories) in tables.items():
            rows = [
                {"id": key, **row} for key, each in enumerate(histories) for row in usable(rules, each)[run]
            ]
            # As text, since JSON has no NaN.
            lines = (json.dumps(row | {"seq": row["seq"] and str(row["seq"])}) for row in rows)
            file = lake.write(f"{name}{run}.json", "\n".join(lines))
            schema = ", ".join(["id int", *(f"{each} {(TYPES | {'seq': 'string'})[each]}" for each in names)])
            read = f"spark.read.schema({schema!r}).json({str(file)!r})"
            merge = {
                key: list(value) if isinstance(value, tuple) else value
                for key, value in asdict(rules).items()
            }
            merge |= {"delete_when": "op = 'D'"} | (
                {"snapshot_max_missing_ratio": 1} if rules.snapshot else {}
            )
            declared[f"t.{name}"] = {
                "py": f"rows = {read}\nresult = rows.withColumn('seq', rows.seq.cast('double'))",
                "strategy": merge.pop("strategy"),
                "business_key": ["id"],
                "merge": merge,
            }
        lake.pipeline(declared)
        digest = lake.run()
        assert digest.succeeded, {
            fqn: each.error_message for fqn, each in digest.results.items() if each.error
        }
        ids.append(digest.execution_id)
    return ids


def stored(lake, name, rules, ids):
    """Each key's rows, in the form of `expected`."""
    run_of = {stamp: run for run, stamp in enumerate(ids)} | {None: None}
    by_key = defaultdict(list)
    frame = lake.frame(f"t.{name}")
    for row in frame.drop("_pipetree_events", "_pipetree_deleted_at").collect():
        assert row._execution_id == row._updated_at
        shown = [*map(row.asDict().get, TYPES), row._is_deleted]
        if rules.strategy == "scd2" and rules.any_order:
            shown += [0, 0, row._is_current, row._valid_from, row._valid_to]
        else:
            shown += [run_of[row._inserted_at], run_of[row._updated_at]]
            if rules.strategy == "scd2":
                shown += [row._is_current, run_of[row._valid_from], run_of[row._valid_to]]
        by_key[row.id].append(repr(shown))
    return by_key


def expected(rules, history):
    batches = [[Event(row, row["op"] == "D") for row in batch] for batch in usable(rules, history)]
    return [
        repr(
            [*map(row.values.get, TYPES), row.is_deleted, row.inserted, row.updated]
            + ([row.is_current, row.valid_from, row.valid_to] if rules.strategy == "scd2" else [])
        )
        for row in rows_after(rules, batches)
    ]


def check(lake, name, rules, histories, ids):
    found = stored(lake, name, rules, ids)
    wrong = [key for key, each in enumerate(histories) if sorted(found[key]) != sorted(expected(rules, each))]
    if wrong:
        key = min(wrong, key=lambda key: sum(map(len, histories[key])))
        lines = [f"{len(wrong)} histories differ under {rules}. The shortest:", *map(str, histories[key])]
        lines += ["stored:", *sorted(found[key]), "the model:", *sorted(expected(rules, histories[key]))]
        raise AssertionError("\n".join(lines))
