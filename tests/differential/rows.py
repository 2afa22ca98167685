"""Three days of rows with a column of every type. Tame rows hold everyday values, and wild ones the edges too."""

import random
from datetime import UTC, date, datetime
from decimal import Decimal

import pyarrow as pa

DAYS, KEYS = 3, 8
INF, NAN = float("inf"), float("nan")


def decimals(text):
    return list(map(Decimal, text.split()))


def times(text, zone=None):
    return [datetime.fromisoformat(each).replace(tzinfo=zone) for each in text.split()]


INTS = [0, 1, 2, 3, 5, 7, 12, 25, 100, -1, -4, -15]
DOUBLES = [0.0, 0.5, 1.0, 1.5, 2.5, 0.1, 2.675, 12.75, 1234.5, -0.5, -2.5, -7.25]
WILD_DOUBLES = [-0.0, NAN, INF, -INF, 1e10, 1e-5, 123456789.125, 3e30, 1e-30]
TEXTS = ["a", "abc", "Abc", "hello world", "a,b,c", "x1y22", "B", "one-two", "aXbXc"]
WILD_TEXTS = [
    "",
    " ",
    " pad\t",
    "é",
    "Straße",
    "İi",
    "😀x",
    "a\nb",
    "50%_",
    "a\\b",
    "o'neil",
    "ÀB ǆ",
    "null",
    "\uff5e",
]
DAYS_IN = [
    date.fromisoformat(each)
    for each in ("2026-01-31", "2026-03-29", "2024-02-29", "2026-10-25", "2025-12-31")
]
WILD_DAYS = [
    date.fromisoformat(each)
    for each in ("1900-01-01", "1969-12-31", "2027-01-01", "2099-12-31", "2400-02-29")
]
TIMES = "2026-01-31T23:30:00 2026-07-04T12:00:00.5 2024-02-29T00:00:00 2026-03-28T12:15:45.123456 2025-12-31T23:59:59"
# Berlin's clocks skip 02:30 on 29 March 2026, and show it twice on 25 October.
WILD_TIMES = "2026-03-29T02:30:00 2026-10-25T00:30:00 2026-10-25T01:30:00 2026-10-25T02:30:00"
WILD_TIMES += " 1969-12-31T23:59:59.5 2150-07-01T00:00:00"
POINT = pa.struct([("x", pa.int32()), ("y", pa.string()), ("z", pa.float64())])
COLUMNS = {
    "b": (pa.bool_(), [True, False], []),
    "ti": (pa.int8(), INTS, [127, -128]),
    "si": (pa.int16(), INTS, [32767, -32768]),
    "i": (pa.int32(), INTS, [2**31 - 1, -(2**31)]),
    "j": (pa.int32(), [1, 2, 3, 4], [0, -1, -2, 40]),
    "l": (pa.int64(), [*INTS, 10**9], [2**63 - 1, -(2**63), 2**53 + 1]),
    "f": (pa.float32(), DOUBLES, WILD_DOUBLES),
    "d": (pa.float64(), DOUBLES, WILD_DOUBLES),
    "e": (pa.float64(), [each for each in DOUBLES if each], [0.0, -0.0, NAN]),
    "m": (
        pa.decimal128(10, 2),
        decimals("0 1 2.5 3.35 12.75 -0.5 -7.25 1000.05"),
        decimals("99999999.99 -0.01"),
    ),
    "k": (pa.decimal128(5, 3), decimals("1 3 0.125 2.675 -1.5 7.777"), decimals("0 99.999")),
    "n": (
        pa.decimal128(38, 10),
        decimals("1 0.3333333333 -2.5 123456.789"),
        decimals(f"{'9' * 28}.5 1e-10 0"),
    ),
    "s": (pa.string(), TEXTS, WILD_TEXTS),
    "u": (pa.string(), ["a", "b", "X", ",", "abc"], ["", " ", "é", "%", "."]),
    "ns": (
        pa.string(),
        ["1", "0", "42", "-7", "100"],
        ["007", " 5 ", "1.5", "1e3", "+3", "", "x", "NaN", "1d", "t", "on"],
    ),
    "ds": (
        pa.string(),
        ["2026-01-31", "2024-02-29", "2026-10-25"],
        [
            "2026-1-5",
            "2026-02-30",
            "2026",
            "2026-03-29 02:30:00",
            "2026-05-04T10:00:00Z",
            " 2026-05-04 ",
            "20260504",
        ],
    ),
    "js": (
        pa.string(),
        ['{"a": 1, "b": "x"}', '{"a": 2, "c": [1, 2]}', '{"b": "y", "c": []}'],
        ['{"a": 1.50, "b": 5}', '{"a": null}', "{", "[]", '{"a": "7", "b": {"c": 1}}', "", "{'a': 1}"],
    ),
    "bin": (pa.binary(), [b"a", b"abc", b"12"], [b"", b"\x00", b"\xff\xfe"]),
    "dt": (pa.date32(), DAYS_IN, WILD_DAYS),
    "ts": (pa.timestamp("us", "UTC"), times(TIMES, UTC), times(WILD_TIMES, UTC)),
    "ntz": (pa.timestamp("us"), times(TIMES), times(WILD_TIMES)),
    "arr": (
        pa.list_(pa.int32()),
        [[1, 2, 3], [3, 1], [2, 2, 5, 1]],
        [[], [None], [1, None, 1], [2**31 - 1, 1]],
    ),
    "texts": (pa.list_(pa.string()), [["a", "b"], ["b", "a", "b"]], [[], [None, "a"], ["", "é"]]),
    "doubles": (pa.list_(pa.float64()), [[0.0, 1.5], [2.5]], [[-0.0, 1.5], [NAN], []]),
    "mp": (
        pa.map_(pa.string(), pa.int32()),
        [[("a", 1), ("b", 2)], [("b", 2), ("a", 1)], [("X", 3)]],
        [[], [("a", None)], [("", 0)]],
    ),
    "st": (
        POINT,
        [{"x": 1, "y": "a", "z": 0.0}, {"x": 2, "y": "b", "z": 1.5}, {"x": 1, "y": "b", "z": 1.5}],
        [{}, {"x": 1}, {"y": "a"}, {"x": 1, "y": "a", "z": -0.0}],
    ),
}


def generate(seed, is_wild):
    """From one day to the next a key's row stays, changes in one column, is drawn anew, is absent or comes twice."""
    draw, rows, latest = random.Random(f"{seed} {is_wild}"), [], {}

    def value(name):
        _, tame, wild = COLUMNS[name]
        return (
            None
            if draw.random() < 0.1
            else draw.choice(wild if is_wild and wild and draw.random() < 0.55 else tame)
        )

    for day in range(DAYS):
        for key in range(KEYS):
            for _ in range(draw.choice([0, 1, 1, 1, 1, 2])):
                changed = (
                    draw.choice([[], [draw.choice(list(COLUMNS))], COLUMNS, COLUMNS])
                    if key in latest
                    else COLUMNS
                )
                latest[key] = latest.get(key, {}) | {name: value(name) for name in changed}
                rows.append({"nth": len(rows), "day": day, "id": key, **latest[key]})
    kinds = dict.fromkeys(("nth", "day", "id"), pa.int32()) | {
        name: each[0] for name, each in COLUMNS.items()
    }
    return pa.Table.from_pylist(rows, pa.schema(kinds))
