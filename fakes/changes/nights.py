"""A seeded history of such nights. One of them can be crashed at a chosen step."""

import random
from collections.abc import Iterator
from contextlib import suppress
from datetime import timedelta
from typing import Any

from pipetree.api import run_pipeline
from pipetree.errors import Code, PipetreeError, Throttled
from pipetree_fakes.changes.adapter import CHILD, ChangesAdapter
from pipetree_fakes.changes.world import KINDS, World
from pipetree_fakes.faults import POINTS, Fault
from pipetree_fakes.invariants import Violation
from pipetree_fakes.runtime import SimulatedCrash

_DAY = 86_400
_NIGHTS = 5
_USUAL = (World.add_a_row, World.add_a_row, World.delete_a_row, World.stamp_again, World.compact)
_RARE = (
    *(World.restore_the_parent, World.clean_a_log, World.write_to_the_child, World.restore_the_child),
    *(World.drop_the_child, World.change_the_code, World.lose_the_records),
)


def crashed_at_each_step(seed: int) -> Iterator[World]:
    for step in range(1000):
        yield (world := play_changes(seed, step))
        if not world.fake.engine.reached["a run is killed"]:
            return


def play_changes(seed: int, crash_at: int | None = None) -> World:
    draw = random.Random(seed)
    rate, crashed_night = draw.choice((0, 0.1, 0.3)), draw.randrange(_NIGHTS)
    faults = [
        Fault(
            CHILD,
            draw.choice((TimeoutError, Throttled, ValueError))("injected"),
            draw.choice(POINTS),
            attempts=[number],
        )
        for number in range(1, 9)
        if draw.random() < rate
    ]
    world = World(list(KINDS)[seed % len(KINDS)], ChangesAdapter(*faults, rows=0, seed=seed), draw)
    events = [*_USUAL, *draw.choices(_RARE, k=draw.randrange(3))]
    for night in range(_NIGHTS):
        _night(world, rate, crash_at if night == crashed_night else None)
        for _ in range(draw.choice((1, 1, 1, 4))):
            world.fake.runtime.settle()
            world.fake.runtime.pass_time(_DAY)
            for event in draw.choices(events, k=draw.randrange(3)):
                event(world)
                world.fake.runtime.pass_time(1)
    world.fake.heal()
    if not (_run(world, {}) and _run(world, {})):
        world.violations.append(Violation("the_next_run_succeeds", "a run without faults failed"))
    return world


def _night(world: World, rate: float, crash_at: int | None) -> None:
    draw, runtime = world.draw, world.fake.runtime
    if world.kind == "window" and draw.random() < 0.3:
        day = world.today - timedelta(draw.randrange(2, 9))
        world.note("a backfill")
        world.is_quiet = False
        with suppress(PipetreeError):
            run_pipeline(world.project, adapter=world.fake, runtime=runtime, window_from=day, window_to=day)
        runtime.settle()
    if draw.random() < 0.3:
        meanwhile = draw.choice((World.add_a_row, World.delete_a_row, World.write_to_the_child))
        runtime.later(1 + 0.6 * draw.random(), lambda: meanwhile(world))
        world.is_quiet = False
    if draw.random() < rate:
        world.records.failures = [*[None] * draw.randrange(3), draw.choice(("before", "after", "late"))]
    runtime.crash_after(crash_at)
    first_version, resumes = len(world.parent.states) - 1, draw.random() < 0.5
    has_succeeded = _run(world, {})
    world.records.failures.clear()
    runtime.crash_after(None)
    if not has_succeeded and resumes and world.fake.engine.runs:
        _run(world, {"resume": world.fake.engine.runs[-1].run.execution_id}, first_version)
    world.is_quiet &= not rate


def _run(world: World, options: dict[str, Any], first_version: int | None = None) -> bool:
    """Whether it succeeded, after an `--init` if that is what it asked for."""
    if first_version is None:
        first_version, world.is_disturbed = len(world.parent.states) - 1, False
    was_quiet, world.is_quiet = world.is_quiet, True
    try:
        result = run_pipeline(
            world.project, adapter=world.fake, runtime=world.fake.runtime, **options
        ).results[CHILD]
    except (SimulatedCrash, PipetreeError) as error:
        world.note("a run is killed" if isinstance(error, SimulatedCrash) else "a run is refused")
        world.is_quiet = False
        return False
    if result.error is None:
        world.is_quiet &= (
            "resume" not in options and result.attempts == 1 and "not recorded" not in str(result.notes)
        )
        world.judge(result, first_version, was_quiet and world.is_quiet)
        return True
    world.is_quiet = False
    if getattr(result.error, "code", None) is not Code.STATE_UNUSABLE or options.get("init"):
        return False
    world.note("a table is refused")
    if not world.may_refuse:
        world.violations.append(Violation("no_needless_refusal", str(result.error_message)))
    world.fake.runtime.settle()
    return _run(world, {"init": True})
