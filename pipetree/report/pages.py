"""Self-contained HTML pages."""

from collections.abc import Container
from functools import cache
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from pipetree.graph.project import Project
from pipetree.report import layout
from pipetree.report.text import printable


def graph_page(project: Project, selected: Container[str]) -> str:
    states = {fqn: "selected" if fqn in selected else "not selected" for fqn in project.tree.order}
    return render("graph.html", project, states=states)


def render(template: str, project: Project, **values: Any) -> str:
    boxes = layout.layout(project.tree)
    return filled(
        template, project=project, boxes=boxes, curve=layout.curve, box_height=layout.HEIGHT, **values
    )


def filled(template: str, **values: Any) -> str:
    return _environment().get_template(template).render(values)


@cache
def _environment() -> Environment:
    return Environment(
        loader=PackageLoader("pipetree.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: printable(value) if type(value) is str else value,
    )
