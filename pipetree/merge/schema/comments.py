"""The descriptions under `columns`, as Delta's column comments. A column without one keeps the comment that it has."""

from pyspark.sql.types import StructField, StructType

from pipetree.config.tables import Table
from pipetree.delta.names import folded
from pipetree.delta.target import Target
from pipetree.errors import did_you_mean


def descriptions(table: Table) -> dict[str, str]:
    return {folded(name): each.description for name, each in table.columns.items() if each.description}


def with_comments(table: Table, columns: StructType) -> StructType:
    """For a commit that sets the schema, and so all comments at once."""
    wanted = descriptions(table)
    return StructType(
        [
            StructField(
                each.name,
                each.dataType,
                each.nullable,
                each.metadata | {"comment": wanted[folded(each.name)]},
            )
            if folded(each.name) in wanted
            else each
            for each in columns
        ]
    )


def update_comments(target: Target) -> None:
    wanted, fqn = descriptions(target.table), target.table.fqn
    for name, comment in target.engine.comments(fqn).items() if wanted else ():
        if (text := wanted.get(folded(name), comment)) and text != comment:
            target.before_commit()
            target.engine.set_comment(fqn, name, text)


def notes_of_missing(table: Table, columns: StructType) -> list[str]:
    present = set(map(folded, columns.names))
    return [
        f"`columns` describes {name!r}, which the table lacks.{did_you_mean(name, columns.names)}"
        for name, each in table.columns.items()
        if each.description and folded(name) not in present
    ]
