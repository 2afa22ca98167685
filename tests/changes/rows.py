"""The parents' rows, for many histories at once, and a night's changes to them."""

import itertools
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal

import pyarrow as pa

FIRST_DAY = date(2026, 3, 24)
"""Berlin's clocks change in the days that follow."""
_MONEY = pa.decimal128(14, 2)
_KEY = {"h": pa.int32(), "id": pa.int32()}
SCHEMAS = {
    "events": _KEY
    | {"day": pa.date32(), "ts": pa.timestamp("us", "UTC"), "pid": pa.int32(), "amount": _MONEY}
    | {"m": pa.map_(pa.string(), pa.string()), "tag": pa.string()},
    "returns": _KEY | {"qty": _MONEY, "day": pa.date32()},
    "products": _KEY | {"pid": pa.int32(), "price": _MONEY, "cat": pa.string()},
}
_SIZES = {"events": 10, "returns": 4, "products": 4}


class Rows:
    def __init__(self, draw, histories):
        self._draw, self._histories, self._ids = draw, range(histories), itertools.count()
        self.tables = {
            name: {
                row["id"]: row for h in self._histories for row in (self._row(name, h) for _ in range(size))
            }
            for name, size in _SIZES.items()
        }

    def change(self, name, share, kinds=("insert", "update", "delete")):
        """In this share of the histories. It gives the rows that are written, and those that are deleted."""
        draw, rows, written, deleted = self._draw, dict(self.tables[name]), [], []
        of_history = {}
        for row in rows.values():
            of_history.setdefault(row["h"], []).append(row)
        for h in draw.sample(self._histories, max(1, round(share * len(self._histories)))):
            kind, new = draw.choice(kinds), self._row(name, h)
            if kind == "insert" or h not in of_history:
                written.append(new)
            elif kind == "update":
                column = draw.choice(list(SCHEMAS[name])[2:])
                written.append(draw.choice(of_history[h]) | {column: new[column]})
            else:
                deleted.append(rows.pop(draw.choice(of_history[h])["id"]))
        self.tables[name] = rows | {row["id"]: row for row in written}
        return written, deleted

    def _row(self, name, h):
        draw = self._draw

        def maybe(value):
            return None if draw.random() < 0.1 else value

        day = FIRST_DAY + timedelta(draw.randrange(8))
        money, text = Decimal(draw.randrange(4, 40)) / 4, draw.choice(("a", "b", "c"))
        values = {
            "day": day,
            "ts": datetime.combine(day, time(draw.choice((0, 12, 21, 22, 23)), draw.choice((0, 59))), UTC),
            "pid": draw.randrange(5),
            "m": [("k", draw.choice(("a", "it's", ""))), ("z", text)],
            **dict.fromkeys(("amount", "qty", "price"), money),
            **dict.fromkeys(("tag", "cat"), text),
        }
        return {"h": h, "id": next(self._ids)} | {
            column: maybe(values[column]) for column in list(SCHEMAS[name])[2:]
        }


def as_arrow(name, rows, **more):
    return pa.Table.from_pylist(list(rows), pa.schema(SCHEMAS[name] | more))
