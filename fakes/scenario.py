"""A whole test as plain data, so that Hypothesis can drop one part and leave the rest in place."""

import random
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, get_args

from pipetree import run_pipeline
from pipetree.config.pipeline import Defaults, EngineKeys, Pipeline
from pipetree.config.tables import Strategy, Table
from pipetree.executor.results import Digest
from pipetree.graph.project import Project
from pipetree.graph.tree import Tree
from pipetree_fakes.adapter import FakeAdapter
from pipetree_fakes.faults import OPERATIONS, POINTS, Fault
from pipetree_fakes.kinds import KINDS, error_of
from pipetree_fakes.timeline import timeline
from pipetree_fakes.trial import Trial, trial

STRATEGIES: tuple[Strategy, ...] = get_args(Strategy)
SECONDS = (1.0, 0.0, 0.2, 3.0, 40.0)
"""Few values, so that things often happen at the same instant."""


class Node(NamedTuple):
    fqn: str
    strategy: Strategy = "replace"
    parents: tuple[str, ...] = ()
    selected: bool = True
    seconds: float = 1.0
    rows: int = 1


class Mishap(NamedTuple):
    table: str
    kind: str
    at: str = "before"
    on: str = "write"
    attempt: int = 1


@dataclass(frozen=True)
class Scenario:
    tables: tuple[Node, ...]
    faults: tuple[Mishap, ...] = ()
    workers: int = 1
    init: bool = False
    loaded: bool = False
    """The tables already hold an earlier run's rows."""
    crash_at: int | None = None
    seed: int = 0

    def project(self) -> Project:
        tables = {node.fqn: _TABLE.model_copy(update=_keys(node)) for node in self.tables}
        pipeline = Pipeline(Path(), _ENGINE, _DEFAULTS, {}, tables, {})
        return Project(pipeline, Tree({node.fqn: node.parents for node in self.tables}))

    def fake(self, adapter: type[FakeAdapter] = FakeAdapter) -> FakeAdapter:
        fake = adapter(
            *(
                Fault(each.table, error_of(each.kind, self.seed + index), each.at, each.on, [each.attempt])
                for index, each in enumerate(self.faults)
            ),
            rows={node.fqn: node.rows for node in self.tables},
            seconds={node.fqn: node.seconds for node in self.tables},
            seed=self.seed,
            crash_at=self.crash_at,
        )
        for node in self.tables if self.loaded else ():
            fake.engine.preload(node.fqn, fake.batch(node.fqn, execution_id=0))
        return fake

    def options(self) -> dict[str, Any]:
        selected = [node.fqn for node in self.tables if node.selected]
        select = None if len(selected) == len(self.tables) else selected
        return {"select": select, "max_workers": self.workers, "init": self.init}


_ENGINE, _DEFAULTS = EngineKeys(), Defaults()
_TABLE = Table(fqn="", name="", layer="", strategy="replace")


def _keys(node: Node) -> dict[str, str]:
    layer, _, name = node.fqn.partition(".")
    return {"fqn": node.fqn, "layer": layer, "name": name, "strategy": node.strategy}


def play(
    scenario: Scenario, run: Callable[..., Digest] = run_pipeline, adapter: type[FakeAdapter] = FakeAdapter
) -> Trial:
    fake = scenario.fake(adapter)
    start = partial(run, scenario.project(), adapter=fake, runtime=fake.runtime)
    return trial(
        fake, partial(start, **scenario.options()), partial(start, resume=True, max_workers=scenario.workers)
    )


def report(scenario: Scenario, played: Trial) -> str:
    return "\n".join(
        [
            *map(str, played.violations),
            "",
            timeline(played.fake.engine.runs),
            "",
            "To keep this as a test:",
            "",
            "from pipetree_fakes.scenario import Mishap, Node, Scenario, check",
            "",
            "def test_regression():",
            f"    check({scenario!r})",
        ]
    )


def check(scenario: Scenario, run: Callable[..., Digest] = run_pipeline) -> Trial:
    played = play(scenario, run)
    if played.violations:
        raise AssertionError(report(scenario, played))
    return played


def random_scenario(seed: int) -> Scenario:
    """The seed also picks which kinds and points are on, since a few at a time reach deeper than all at once."""
    draw = random.Random(seed)
    names = [f"t.t{number}" for number in range(draw.randint(1, 8))]
    density, share, rate = draw.random() * 0.6, draw.choice((1, 1, 0.6)), draw.choice((0.1, 0.4, 0.7))
    kinds, points = draw.sample(list(KINDS), draw.randint(1, 3)), draw.sample(POINTS, draw.randint(1, 4))
    tables = tuple(
        Node(
            fqn,
            draw.choice((*STRATEGIES, "append")),
            tuple([parent for parent in names[:index] if draw.random() < density]),
            index == len(names) - 1 or draw.random() < share,
            draw.choice(SECONDS),
            draw.randint(0, 3),
        )
        for index, fqn in enumerate(names)
    )
    faults = tuple(
        Mishap(fqn, draw.choice(kinds), draw.choice(points), on, attempt)
        for fqn in names
        for on in OPERATIONS
        for attempt in (1, 2, 3)
        if draw.random() < (rate if on == "write" else rate / 3)
    )
    crash_at = draw.randrange(5 * len(names)) if draw.random() < 0.3 else None
    return Scenario(
        tables, faults, draw.randint(1, 4), draw.random() < 0.15, draw.random() < 0.5, crash_at, seed
    )
