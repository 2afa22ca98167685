"""Sets a batch's columns against the table's, by the table's `schema_policy`. Nothing is read or written."""

from collections.abc import Iterator, Sequence

from pyspark.sql.types import DataType, StringType, StructField, StructType

from pipetree.config.tables import Table
from pipetree.delta.names import folded, storable_name
from pipetree.engines.sql import has_order, without_void
from pipetree.errors import Code, PipetreeError, did_you_mean
from pipetree.merge import audit
from pipetree.merge.schema.shape import Column, Shape
from pipetree.merge.schema.types import Otherwise, alike, wider, with_storable_names
from pipetree.merge.strategies import strategy_of


def shape_of(
    table: Table, batch: StructType, stored: StructType | None, otherwise: Otherwise | None = None
) -> Shape:
    """`stored` is None where the batch starts the table afresh."""
    notes: list[str] = []
    given = _given(table, batch, notes)
    known = {field.name.lower(): field for field in stored or ()}
    kept = {
        name: field
        for name, field in known.items()
        if not audit.is_ours(name) and name != (table.surrogate_key or "").lower()
    }
    business: list[Column] = []
    differences = []
    for name in kept | given:
        old, new = kept.get(name), given.get(name)
        kind, difference = _settle(table, old, new, otherwise)
        shown = (old or given[name]).name
        if difference and stored is not None:
            differences.append(f"{shown!r} {difference}")
        if kind is not None:
            business.append(
                Column(shown, f"c{len(business)}", kind, new and new.dataType, old and old.dataType)
            )
            if new and not old and kind != new.dataType:
                notes.append(
                    f"schema: {shown!r} holds NULLs of no type, and is stored as {kind.simpleString()}"
                )
    if differences and table.schema_policy == "fail":
        message = f"{'; '.join(differences)}. `schema_policy: fail` allows no difference"
        raise PipetreeError(
            Code.SCHEMA_DRIFT, f"{message}: mend the batch, use `evolve`, or rebuild with --init"
        )
    notes += [f"schema: {difference}" for difference in differences]
    shape = Shape(table, business, (), ())
    _check_declared(shape, [field.name for field in given.values()])
    notes += [
        f"ignore_columns names {name!r}, which is no column"
        for name in table.merge.ignore_columns
        if folded(name) not in kept | given
    ]
    return Shape(table, business, list(_ours(shape, known, otherwise)), notes)


def _given(table: Table, batch: StructType, notes: list[str]) -> dict[str, StructField]:
    given: dict[str, StructField] = {}
    for field in batch:
        name, kind = storable_name(field.name), with_storable_names(field.dataType)
        if audit.is_ours(name):
            continue
        if not name:
            raise PipetreeError(Code.UNUSABLE_COLUMN, "a column of the batch has no name; give it one")
        if name.lower() in given:
            raise PipetreeError(Code.UNUSABLE_COLUMN, f"the batch has two columns named {name!r}; rename one")
        if name.lower() == (table.surrogate_key or "").lower():
            message = f"the batch has a column {name!r}, but that is the generated `surrogate_key`; drop or rename it"
            raise PipetreeError(Code.UNUSABLE_COLUMN, message)
        if name != field.name:
            notes.append(f"column {field.name!r} is stored as {name!r}")
        if kind.simpleString() != field.dataType.simpleString():
            notes.append(f"column {name!r} is stored as {kind.simpleString()}")
        given[name.lower()] = StructField(name, kind)
    if not given:
        raise PipetreeError(Code.NO_RESULT, "the batch has no columns of its own")
    return given


def _settle(
    table: Table, old: StructField | None, new: StructField | None, otherwise: Otherwise | None
) -> tuple[DataType | None, str]:
    """A column's type after the write, or None if it isn't stored; and how the batch differs."""
    if old is None:
        assert new is not None
        if table.schema_policy == "ignore":
            return None, "is new, and is left out"
        return without_void(new.dataType), f"is new ({new.dataType.simpleString()})"
    if new is None:
        return old.dataType, "is missing from the batch"
    if alike(old.dataType, new.dataType):
        return old.dataType, ""
    difference = (
        f"is {new.dataType.simpleString()} in the batch and {old.dataType.simpleString()} in the table"
    )
    if table.schema_policy != "evolve":
        return old.dataType, difference
    kind = wider(old.dataType, new.dataType, otherwise, (folded(old.name),))
    if kind is None and table.is_quarantine:
        # Bad rows are the very ones whose types wander.
        kind = StringType()
    if kind is None:
        message = f"{old.name!r} {difference}, and neither holds every value of the other"
        raise PipetreeError(Code.SCHEMA_DRIFT, f"{message}. Cast it in the batch, or rebuild with --init")
    return kind, difference + ("" if alike(old.dataType, kind) else f"; widened to {kind.simpleString()}")


def _check_declared(shape: Shape, batch_names: Sequence[str]) -> None:
    table = shape.table
    compared = {"business_key": table.business_key, "sequence_by": table.merge.sequence_by}
    if not (table.is_scd or table.unknown_member or table.window):
        compared = {}
    for key, names in (compared | {"partition_by": table.partition_by, "by": table.sliced_by}).items():
        for name in names:
            if folded(name) not in map(str.lower, batch_names):
                message = f"the batch has no column {name!r}, which `{key}` names."
                hint = did_you_mean(name, batch_names, or_list=True)
                raise PipetreeError(Code.MISSING_COLUMN, f"{message}{hint} Select it, or correct `{key}`")
            if not shape.named([name]):
                message = (
                    f"the table has no column {name!r}, which `{key}` names. Use `schema_policy: evolve`"
                )
                raise PipetreeError(Code.MISSING_COLUMN, f"{message}, or rebuild with --init")
            (column,) = shape.named([name])
            if not has_order(column.kind):
                message = f"`{key}` names {name!r}, but a {column.kind.simpleString()} has no order; cast it"
                raise PipetreeError(Code.UNUSABLE_COLUMN, message)


def _ours(shape: Shape, known: dict[str, StructField], otherwise: Otherwise | None) -> Iterator[Column]:
    for name, kind in strategy_of(shape.table).own_columns(shape, known.keys()).items():
        stored = known[name].dataType if name in known else None
        settled = kind if stored is None else wider(stored, kind, otherwise, (name,))
        if settled is None:
            message = f"the table's {name} is not a {kind.simpleString()}; rebuild it with --init"
            raise PipetreeError(Code.LAYOUT_CHANGED, message)
        yield Column(name, name, settled, None, stored)
