"""The MERGE that applies a strategy's changes."""

from pipetree.merge.member import is_member
from pipetree.merge.plan import Plan
from pipetree.merge.sql import all_of, quote
from pipetree.merge.staging import DELETE, INSERT, UPDATE, Staging


def merge_clauses(plan: Plan, staging: Staging, changes: str) -> str:
    shape, surrogate_key = plan.shape, plan.shape.table.surrogate_key
    values = {quote(column.name): f"s.{column.ref}" for column in shape.columns}

    def insert(condition: str, key: str | None) -> str:
        row = values | ({quote(surrogate_key): key} if surrogate_key and key else {})
        action = f"INSERT ({', '.join(row)}) VALUES ({', '.join(row.values())})"
        return f"WHEN NOT MATCHED AND s.op = {INSERT} AND {condition} THEN {action}"

    located = all_of(
        [
            f"s.op <> {INSERT}",
            *(f"t.{quote(column.name)} <=> s.{column.ref}" for column in shape.key),
            *(f"t.{quote(column.name)} <=> s.was_{column.ref}" for column in staging.locator),
        ]
    )
    updates = ", ".join(
        f"t.{quote(column.name)} = s.{column.ref}" for column in shape.columns if column not in shape.key
    )
    return f"""
        USING ({changes}) s ON {located}
        WHEN MATCHED AND s.op = {UPDATE} THEN UPDATE SET {updates}
        WHEN MATCHED AND s.op = {DELETE} THEN DELETE
        {insert(is_member(shape, "s"), "-1L") if plan.identity else ""}
        {insert("true", None if plan.identity else "s.surrogate")}
        {"WHEN NOT MATCHED BY SOURCE THEN DELETE" if plan.afresh else ""}
    """
