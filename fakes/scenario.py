"""A whole test as plain data, so that Hypothesis can drop one part and leave the rest in place."""

import random
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, get_args

from pipetree import run_pipeline
from pipetree.config.checks import Check
from pipetree.config.pipeline import Defaults, EngineKeys, Pipeline
from pipetree.config.systems import StreamSystem, System
from pipetree.config.tables import Source, Strategy, Table
from pipetree.executor.results import Digest
from pipetree.graph.project import Project
from pipetree.graph.tree import Tree
from pipetree_fakes.adapter import FakeAdapter
from pipetree_fakes.faults import OPERATIONS, POINTS, STEPS, Fault
from pipetree_fakes.kinds import KINDS, error_of
from pipetree_fakes.table import State
from pipetree_fakes.timeline import timeline
from pipetree_fakes.trial import Trial, trial

STRATEGIES: tuple[Strategy, ...] = tuple(each for each in get_args(Strategy) if each != "view")
FEEDS = (None, None, None, "stream", "watermark")
SECONDS = (1.0, 0.0, 0.2, 3.0, 40.0)
"""Few values, so that things often happen at the same instant."""


class Node(NamedTuple):
    fqn: str
    strategy: Strategy = "replace"
    parents: tuple[str, ...] = ()
    selected: bool = True
    seconds: float = 1.0
    rows: int = 1
    feed: str | None = None
    """`stream` or `watermark`, for an incremental table."""
    has_quarantine: bool = False
    has_surrogate_key: bool = False


class Mishap(NamedTuple):
    table: str
    kind: str
    at: str = "before"
    on: str = "write"
    attempt: int = 1
    step: str = "rows"


@dataclass(frozen=True)
class Scenario:
    tables: tuple[Node, ...]
    faults: tuple[Mishap, ...] = ()
    workers: int = 1
    init: bool = False
    loaded: bool = False
    """The tables that are loaded whole already hold an earlier run's rows."""
    crash_at: int | None = None
    seed: int = 0

    def project(self) -> Project:
        tables = {node.fqn: _TABLE.model_copy(update=_keys(node)) for node in self.tables}
        pipeline = Pipeline(_HERE, _ENGINE, _DEFAULTS, _SYSTEMS, tables, {})
        return Project(pipeline, Tree({node.fqn: node.parents for node in self.tables}))

    def fake(self, adapter: type[FakeAdapter] = FakeAdapter) -> FakeAdapter:
        fake = adapter(
            *(
                Fault(
                    each.table,
                    error_of(each.kind, self.seed + index),
                    each.at,
                    each.on,
                    [each.attempt],
                    each.step,
                )
                for index, each in enumerate(self.faults)
            ),
            rows={node.fqn: node.rows for node in self.tables},
            seconds={node.fqn: node.seconds for node in self.tables},
            seed=self.seed,
            crash_at=self.crash_at,
        )
        for node in self.tables if self.loaded else ():
            if not node.feed:
                fake.stored(node.fqn).commit(State(fake.batch(node.fqn, execution_id=0)), fake.runtime.now())
        return fake

    def options(self) -> dict[str, Any]:
        selected = [node.fqn for node in self.tables if node.selected]
        select = None if len(selected) == len(self.tables) else selected
        return {"select": select, "max_workers": self.workers, "init": self.init}


_HERE, _ENGINE, _DEFAULTS = Path(), EngineKeys(), Defaults()
_SYSTEMS: dict[str, System] = {
    "stream": StreamSystem.model_validate({"type": "storage_stream", "path": "in"})
}
_SOURCES = {
    None: None,
    "stream": Source(system="stream", object="o"),
    "watermark": Source(system="database", object="o", watermark="number"),
}
_CHECKS = (Check.model_validate({"not_null": "v", "on_fail": "quarantine"}),)
_TABLE = Table(fqn="", name="", layer="", strategy="replace")


def _keys(node: Node) -> dict[str, object]:
    layer, _, name = node.fqn.partition(".")
    return {
        "fqn": node.fqn,
        "layer": layer,
        "name": name,
        "strategy": node.strategy,
        "source": _SOURCES[node.feed],
        "checks": _CHECKS if node.has_quarantine else (),
        "surrogate_key": "sk" if node.has_surrogate_key and node.strategy.startswith("scd") else None,
    }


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
            strategy := draw.choice((*STRATEGIES, "append")),
            tuple([parent for parent in names[:index] if draw.random() < density]),
            index == len(names) - 1 or draw.random() < share,
            draw.choice(SECONDS),
            draw.randint(0, 3),
            None if strategy == "replace" else draw.choice(FEEDS),
            draw.random() < 0.2,
            draw.random() < 0.3,
        )
        for index, fqn in enumerate(names)
    )
    faults = tuple(
        Mishap(fqn, draw.choice(kinds), draw.choice(points), on, attempt, draw.choice(STEPS))
        for fqn in names
        for on in OPERATIONS
        for attempt in (1, 2, 3)
        if draw.random() < (rate if on == "write" else rate / 3)
    )
    crash_at = draw.randrange(8 * len(names)) if draw.random() < 0.3 else None
    return Scenario(
        tables, faults, draw.randint(1, 4), draw.random() < 0.15, draw.random() < 0.5, crash_at, seed
    )
