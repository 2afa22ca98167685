"""The MERGE that applies a strategy's changes."""

from pipetree.engines.sql import all_of, labelled, quote
from pipetree.merge.member import is_member
from pipetree.merge.outline import Outline
from pipetree.merge.schema.shape import Column
from pipetree.merge.staging import DELETE, INSERT, UPDATE, Staging


def merge_clauses(outline: Outline, staging: Staging, changes: str, label: str | None) -> str:
    shape, surrogate_key = outline.shape, outline.shape.table.surrogate_key
    values = {quote(column.name): f"s.{column.ref}" for column in shape.columns}

    def insert(condition: str, key: str | None) -> str:
        row = values | ({quote(surrogate_key): key} if surrogate_key and key else {})
        action = f"INSERT ({', '.join(row)}) VALUES ({', '.join(row.values())})"
        return f"WHEN NOT MATCHED AND s.op = {INSERT} AND {condition} THEN {action}"

    def stored(column: Column) -> str:
        return shape.as_compared(f"t.{quote(column.name)}", column)

    located = all_of(
        [
            f"s.op <> {INSERT}",
            *(f"{stored(column)} <=> s.{column.ref}" for column in shape.key),
            *(f"{stored(column)} <=> s.was_{column.ref}" for column in staging.locator),
        ]
    )
    updates = ", ".join(
        f"t.{quote(column.name)} = s.{column.ref}" for column in shape.columns if column not in shape.key
    )
    return f"""
        USING ({changes}) s ON {located}
        WHEN MATCHED AND s.op = {UPDATE} THEN UPDATE SET {updates}
        WHEN MATCHED AND s.op = {DELETE} THEN DELETE
        {insert(is_member(shape, "s"), "-1L") if outline.identity else ""}
        {insert(labelled(label, "s.op"), None if outline.identity else "s.surrogate")}
        {"WHEN NOT MATCHED BY SOURCE THEN DELETE" if outline.afresh else ""}
    """
