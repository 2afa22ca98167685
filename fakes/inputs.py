"""The inputs of a table in a project that is only rehearsed. No SQL runs, so none is taken to be unchanged."""

from collections.abc import Callable, Mapping, Sequence
from datetime import date

from pipetree.load.log import TableLog, Version
from pipetree.load.ports import Feed
from pipetree.load.record import Origin
from pipetree.load.refresh import MustRebuild, Slices
from pipetree.load.windows import Span
from pipetree_fakes.history import Numbers


class FakeInputs:
    reads: Sequence[str] = ()
    doubt: str | None = "a simulation computes every table"

    def __init__(self, feed: Callable[[], Feed[Numbers]], batch: Numbers) -> None:
        self._feed, self._batch = feed, batch

    def log(self, name: str) -> TableLog:
        raise KeyError(name)

    def feed(self) -> Feed[Numbers]:
        return self._feed()

    def whole(self, origin: Origin, unless_same: bool) -> Numbers:
        return self._batch

    def slices(self, origin: Origin, since: Mapping[str, Version], most: int) -> Slices[Numbers] | None:
        raise MustRebuild(self.doubt)

    def window(self, span: Span, unless_same: bool) -> Numbers:
        return self._batch

    def last_day_held(self) -> date | None:
        return None
