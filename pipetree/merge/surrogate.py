"""Surrogate keys. A range is reserved in a commit of its own before it is used, so none is ever used twice."""

from pipetree.delta.target import Target
from pipetree.engines.sql import bigint, quote
from pipetree.errors import Code, PipetreeError
from pipetree.merge.member import is_member
from pipetree.merge.schema.shape import Shape, listed
from pipetree.merge.staging import INSERT

NEXT_KEY = "pipetree.next_key"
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


def with_keys(target: Target, shape: Shape, changes: str, batch_size: int) -> str:
    """`changes` with a column `surrogate`. The table must exist."""
    # Numbering all rows in one window would send them through one task.
    lanes, key = 1 + batch_size // _ROWS_PER_TASK, listed("", shape.key)
    needs_key = f"op = {INSERT} AND NOT {is_member(shape, 'c')}"
    lane = f"pmod(hash({key}), {lanes})"
    number = f"row_number() OVER (PARTITION BY {needs_key}, {lane} ORDER BY {key})"
    numbered = (
        f"SELECT *, IF({needs_key}, ({number} - 1L) * {lanes} + {lane}, NULL) AS nth FROM ({changes}) c"
    )
    ((last,),) = target.query(f"SELECT max(nth) FROM ({numbered}) c")
    count = 0 if last is None else last + 1
    first = _reserve(target, count) if count else 0
    # The changes are worked out again in the write, and another writer may have come in between.
    return f"""
        SELECT *, CASE WHEN nth IS NULL THEN -1L WHEN nth < {count} THEN {bigint(first)} + nth
            ELSE raise_error('the table changed while its surrogate keys were reserved; run it again') END AS surrogate
        FROM ({numbered}) c
    """


def _reserve(target: Target, count: int) -> int:
    recorded, name = (
        target.engine.detail(target.table.fqn).properties.get(NEXT_KEY),
        target.table.surrogate_key or "",
    )
    first = int(recorded or 1)
    if recorded is None and name.lower() in map(str.lower, target.stored().columns):
        first = 1 + max(
            0, target.query(f"SELECT max(try_cast({quote(name)} AS bigint)) FROM {target.name}")[0][0] or 0
        )
    target.set_property(NEXT_KEY, str(first + count))
    return first
