"""What `new_rows` and `window` must store, in plain Python."""

from collections import Counter
from datetime import timedelta


def values(row):
    return (row["id"], row["day"], row["ts"], row["amount"], repr(row["m"]), row["tag"], row["pid"])


class NewRows:
    def __init__(self):
        self.rows, self._seen = Counter(), Counter()

    def load(self, source, init):
        now = Counter(map(values, source))
        self.rows, self._seen = now if init else self.rows + (now - self._seen), now


class Window:
    def __init__(self, column, days, has_key, zone):
        self._column, self._days, self._has_key, self._zone = column, days, has_key, zone
        self._stored, self._last = [], None

    @property
    def rows(self):
        return Counter(map(values, self._stored))

    def load(self, source, today, backfill):
        def is_inside(row):
            day = row[self._column]
            day = day.astimezone(self._zone).date() if day and self._column == "ts" else day
            if self._last is None:
                return True
            if backfill:
                return day is not None and backfill[0] <= day <= backfill[1]
            return day is None or day > min(today, self._last + timedelta(1)) - timedelta(self._days)

        batch = list(filter(is_inside, source))
        moved = {row["id"] for row in batch if self._has_key}
        self._stored = [row for row in self._stored if not is_inside(row) and row["id"] not in moved] + batch
        self._last = self._last if backfill and self._last else today
