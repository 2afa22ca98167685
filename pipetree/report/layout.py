"""Where each table is drawn: a column for each wave, each table near its parents."""

from dataclasses import dataclass
from statistics import fmean

from pipetree.graph.tree import Tree

HEIGHT, _ROW, _GAP, _CHARACTER = 38, 46, 56, 7.3


@dataclass(frozen=True)
class Box:
    x: int
    y: int
    width: int


def layout(tree: Tree) -> dict[str, Box]:
    boxes: dict[str, Box] = {}
    x = 2
    for wave in tree.waves(tree.parents):
        width = round(max(22, *map(len, wave)) * _CHARACTER) + 20
        wave.sort(key=lambda fqn: fmean([boxes[parent].y for parent in tree.parents[fqn]] or [0]))
        boxes |= {fqn: Box(x, 2 + row * _ROW, width) for row, fqn in enumerate(wave)}
        x += width + _GAP
    return boxes


def curve(parent: Box, child: Box) -> str:
    start, middle = parent.x + parent.width, HEIGHT // 2
    bend, top, bottom = _GAP // 2, parent.y + middle, child.y + middle
    path = f"M{start} {top}"
    if child.x - start > _GAP:
        # It passes other waves between two rows. Behind their boxes, it would seem to join them.
        lane = min(parent.y, child.y) + (HEIGHT + _ROW) // 2
        path += f"C{start + bend} {top} {start + bend} {lane} {start + _GAP} {lane}H{child.x - _GAP}"
        start, top = child.x - _GAP, lane
    return f"{path}C{start + bend} {top} {child.x - bend} {bottom} {child.x} {bottom}"
