"""The page of `pipetree docs`: the project as JSON, and a script that shows one table at a time."""

from collections.abc import Mapping
from typing import Any

from pipetree.config.tables import Table
from pipetree.delta.names import folded
from pipetree.graph.project import Project
from pipetree.lineage.project import Lineage, is_generated
from pipetree.load.record import Load
from pipetree.report import layout
from pipetree.report.loads import utc
from pipetree.report.pages import filled
from pipetree.report.text import printable

_MOST_DRAWN = 40


def docs_page(
    project: Project, types: Mapping[str, Mapping[str, str]], last_loads: Mapping[str, Load]
) -> str:
    written, lineage = project.as_written, Lineage(project, {fqn: list(each) for fqn, each in types.items()})
    tables = [
        _entry(
            written,
            lineage,
            written.pipeline.tables[fqn],
            types.get(fqn.lower(), {}),
            last_loads.get(fqn.lower()),
        )
        for fqn in sorted(written.tree.order, key=str.lower)
    ]
    waves = [list(map(str.lower, wave)) for wave in written.tree.waves(written.tree.parents)]
    data = {
        "name": project.pipeline.base_dir.name,
        "tables": tables,
        "waves": waves,
        "drawing": _drawing(written),
    }
    return filled("docs.html", data=_printable(data))


def _entry(
    project: Project, lineage: Lineage, table: Table, types: Mapping[str, str], load: Load | None
) -> dict[str, Any]:
    fqn, logic = table.fqn.lower(), project.pipeline.logic.get(table.fqn)
    described = {folded(name): each.description for name, each in table.columns.items()}
    kinds = {name.lower(): kind for name, kind in types.items()}
    relation = lineage.relations[fqn]
    names = [name for name, _ in relation.columns if not is_generated(name) or name in described]
    facts = {
        "strategy": table.strategy,
        "source": table.source and f"{table.source.system}.{table.source.object}",
        "business key": ", ".join(table.business_key),
        "surrogate key": table.surrogate_key,
        "sliced by": ", ".join(table.sliced_by),
        "takes the new rows of": table.new_rows_of,
        "tags": ", ".join(table.tags),
        "last load": None if table.is_view else _load(load),
    }
    return {
        "name": fqn,
        "description": table.description,
        "facts": [(key, value) for key, value in facts.items() if value],
        "parents": [each.lower() for each in project.tree.parents[table.fqn]],
        "columns": [
            {
                "name": name,
                "type": kinds.get(name),
                "description": described.get(name),
                "origins": lineage.origins(f"{fqn}.{name}"),
                "uses": list(lineage.uses(f"{fqn}.{name}")),
            }
            for name in dict.fromkeys(
                [*names, *(name for name in described if relation.get(name) is not None)]
            )
        ],
        "has_more_columns": bool(relation.unlisted),
        "checks": [(check.name, check.on_fail) for check in table.checks],
        "logic": logic and {"file": table.logic, "text": logic.text, "is_python": not logic.is_sql},
    }


def _load(load: Load | None) -> str:
    if load is None:
        return "none is recorded"
    rows = "" if load.rows_written is None else f", {load.rows_written:,} row(s) written"
    return f"{utc(load.at)[:19].replace('T', ' ')} UTC, run {load.execution_id}, {load.work or 'full'}{rows}"


def _drawing(project: Project) -> dict[str, Any] | None:
    """A larger tree is a tangle, and is shown by waves and neighbours."""
    if len(project.tree.order) > _MOST_DRAWN:
        return None
    boxes = layout.layout(project.tree)
    return {
        "boxes": [(fqn.lower(), box.x, box.y, box.width, layout.HEIGHT) for fqn, box in boxes.items()],
        "curves": [
            layout.curve(boxes[parent], boxes[fqn]) for fqn in boxes for parent in project.tree.parents[fqn]
        ],
    }


def _printable(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _printable(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_printable, value))
    return printable(value) if isinstance(value, str) else value
