"""Surrogate keys. `load/keys.py` reserves them, and this gives them to the rows."""

from pipetree.delta.commits import NEXT_KEY
from pipetree.delta.target import Target
from pipetree.engines.sql import bigint, quote
from pipetree.errors import Code, PipetreeError
from pipetree.merge.member import is_member
from pipetree.merge.schema.shape import Shape, listed
from pipetree.merge.staging import INSERT

_ROWS_PER_TASK = 1_000_000


def is_identity(target: Target) -> bool:
    """Whether Delta assigns the keys, as it does in tables that `pipetree-meta` created."""
    schema, name = target.schema(), (target.table.surrogate_key or "").lower()
    if schema is None or name not in map(str.lower, schema.names):
        return False
    return target.detail.has_identity and NEXT_KEY not in target.detail.properties


def check_identity(shape: Shape) -> None:
    for column in shape.columns:
        if column.widens:
            message = (
                f"widening {column.name!r} to {column.kind.simpleString()} would strip the identity column"
            )
            remedy = "Cast it in the batch, or widen it yourself with `delta.enableTypeWidening`"
            raise PipetreeError(Code.SCHEMA_DRIFT, f"{message} {shape.table.surrogate_key!r}. {remedy}")


def numbered(shape: Shape, changes: str, batch_size: int) -> str:
    """`changes` with a column `nth`, which numbers the rows that need a key, from 0 and with gaps."""
    # Numbering all rows in one window would send them through one task.
    lanes, key = 1 + batch_size // _ROWS_PER_TASK, listed("", shape.key)
    needs_key = f"op = {INSERT} AND NOT {is_member(shape, 'c')}"
    lane = f"pmod(hash({key}), {lanes})"
    order = listed("", shape.key + (shape.sequence if shape.table.merge.any_order else []))
    number = f"row_number() OVER (PARTITION BY {needs_key}, {lane} ORDER BY {order})"
    return f"SELECT *, IF({needs_key}, ({number} - 1L) * {lanes} + {lane}, NULL) AS nth FROM ({changes}) c"


def with_keys(numbered_changes: str, first: int, count: int) -> str:
    """With a column `surrogate`."""
    # The changes are worked out again in the write, and another writer may have come in between.
    return f"""
        SELECT *, CASE WHEN nth IS NULL THEN -1L WHEN nth < {count} THEN {bigint(first)} + nth
            ELSE raise_error('the table changed while its surrogate keys were reserved; run it again') END AS surrogate
        FROM ({numbered_changes}) c
    """


def next_key(target: Target) -> int:
    if recorded := target.engine.detail(target.table.fqn).properties.get(NEXT_KEY):
        return int(recorded)
    name = target.table.surrogate_key or ""
    if name.lower() not in map(str.lower, target.stored().columns):
        return 1
    ((highest,),) = target.query(f"SELECT max(try_cast({quote(name)} AS bigint)) FROM {target.relation}")
    return 1 + max(0, int(highest or 0))
