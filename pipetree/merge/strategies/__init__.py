"""What each strategy stores. A new one needs a file here, and an entry below."""

from pipetree.config.tables import Table
from pipetree.merge.strategies.any_order import Scd2AnyOrder
from pipetree.merge.strategies.append import Append
from pipetree.merge.strategies.base import Strategy
from pipetree.merge.strategies.replace import Replace
from pipetree.merge.strategies.scd1 import Scd1
from pipetree.merge.strategies.scd2 import Scd2

_STRATEGIES = (Replace(), Append(), Scd1(), Scd2AnyOrder(), Scd2())


def strategy_of(table: Table) -> Strategy:
    return next(strategy for strategy in _STRATEGIES if strategy.serves(table))
