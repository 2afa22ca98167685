"""The tree as text and as Mermaid."""

from collections.abc import Container, Mapping

from pipetree.graph.project import Project
from pipetree.report.text import columns, work_text


def plan_text(
    project: Project, reasons: Mapping[str, str], work: Mapping[str, tuple[str | None, str]]
) -> str:
    waves, tables = project.tree.waves(reasons), project.pipeline.tables
    rows = [
        ("" if place else str(number), fqn, tables[fqn].strategy, reasons[fqn], work_text(*work[fqn]))
        for number, wave in enumerate(waves, 1)
        for place, fqn in enumerate(wave)
    ]
    totals = f"{len(reasons)} of {len(tables)} table(s) would run, in {len(waves)} wave(s)"
    return f"{columns([('wave', 'table', 'strategy', 'reason', 'work'), *rows])}\n\n{totals}"


def tree_text(project: Project, selected: Container[str]) -> str:
    tree, lines = project.tree, []
    for number, wave in enumerate(tree.waves(tree.parents), 1):
        lines.append(f"wave {number}")
        for fqn in wave:
            parents = f"  <- {', '.join(tree.parents[fqn])}" if tree.parents[fqn] else ""
            mark = "" if fqn in selected else " (not selected)"
            lines.append(f"  {fqn} [{project.pipeline.tables[fqn].strategy}]{mark}{parents}")
    return "\n".join(lines)


def mermaid(project: Project, selected: Container[str]) -> str:
    tree = project.tree
    # Numbered, since a name such as `end` is a keyword.
    ids = {fqn: f"t{number}" for number, fqn in enumerate(tree.order)}
    lines = []
    for fqn, node in ids.items():
        table = project.pipeline.tables[fqn]
        label = [fqn, table.strategy + ("" if fqn in selected else ", not selected"), table.description]
        text = "<br/>".join(_as_text(each) for each in label if each)
        lines.append(f'{node}["{text}"]' + ("" if fqn in selected else ":::unselected"))
    lines += [f"{ids[parent]} --> {node}" for fqn, node in ids.items() for parent in tree.parents[fqn]]
    lines.append("classDef unselected stroke-dasharray: 4 4,opacity:0.5")
    return "\n  ".join(["flowchart LR", *lines])


def _as_text(text: str) -> str:
    """Mermaid reads labels as Markdown and HTML, in which `_` is markup only at the edge of a word."""
    padded = f" {' '.join(text.split())} "
    return "".join(
        each
        if each.isalnum() or each in " .," or (each == "_" and before.isalnum() and after.isalnum())
        else f"#{ord(each)};"
        for before, each, after in zip(padded, padded[1:], padded[2:], strict=False)
    )
