"""A seeded history of such nights. One undo, rename or run in an environment can be killed at a chosen step."""

import random
from collections.abc import Iterator

from pipetree.errors import Throttled
from pipetree_fakes.edits.adapter import EditsAdapter
from pipetree_fakes.edits.team import CHILD, NEW, OLD, Team
from pipetree_fakes.faults import POINTS, STEPS, Fault
from pipetree_fakes.invariants import Violation

KINDS = ("undo", "rename", "environment")
_NIGHTS = 4
_ERRORS = (TimeoutError, Throttled, ValueError)
_EVENTS = (
    *(Team.undo, Team.undo, Team.undo_any_run, Team.try_in_an_environment),
    *(Team.rename, Team.compact, Team.write_as_another, Team.vacuum),
)


def killed_at_each_step(seed: int) -> Iterator[Team]:
    for step in range(1000):
        yield (team := play_edits(seed, step))
        if not team.fake.engine.reached["the chosen step is reached"]:
            return


def play_edits(seed: int, kill_at: int | None = None) -> Team:
    draw = random.Random(seed)
    rate, chosen_night = draw.choice((0, 0.1, 0.3)), draw.randrange(_NIGHTS)
    faults = [
        Fault(
            fqn, draw.choice(_ERRORS)("injected"), draw.choice(POINTS), "write", [number], draw.choice(STEPS)
        )
        for fqn in (OLD, NEW, CHILD)
        for number in range(1, 7)
        if draw.random() < rate
    ]
    team = Team(fake := EditsAdapter(*faults, seed=seed), draw)
    events = draw.choices(_EVENTS, k=3)
    for night in range(_NIGHTS):
        for _ in range(draw.choice((0, 1, 2)) if night else 1):
            team.source.write()
        fake.runtime.crash_after(draw.randrange(40) if draw.random() < rate else None)
        team.run(
            **draw.choice(({}, {}, {}, {"init": True}, {"select": team.feed}, {"resume": True}))
            if night
            else {}
        )
        if night == chosen_night:
            _kill(team, KINDS[seed % len(KINDS)], kill_at)
        for event in draw.choices(events, k=draw.randrange(3)):
            fake.runtime.crash_after(draw.randrange(20) if draw.random() < rate else None)
            event(team)
            fake.runtime.crash_after(None)
    _heal(team)
    return team


def _kill(team: Team, kind: str, step: int | None) -> None:
    team.source.write()
    team.fake.runtime.crash_after(step)
    if kind == "undo":
        team.undo()
    elif kind == "rename":
        team.rename()
        team.run()
    else:
        team.try_in_an_environment(**team.draw.choice(({}, {"fresh": True}, {"select": CHILD})))
    if team.was_killed:
        team.note("the chosen step is reached")


def _heal(team: Team) -> None:
    """A run that is refused succeeds once the operator does as it says."""
    team.fake.heal()
    if team.undoing:
        team.undo()
    team.source.write()
    reached = team.fake.engine.reached
    # Production may have taken back or renamed the rows that the environment has read.
    may_be_stale = team.has_initialised or reached["a run is undone"] or reached["a table is renamed"]
    if not (team.try_in_an_environment() or may_be_stale or "--fresh" in team.last_refusal):
        team.violations.append(Violation("the_next_run_succeeds", f"in the environment: {team.last_refusal}"))
    if not (team.run() or (team.has_initialised and team.run(init=True))):
        team.violations.append(Violation("the_next_run_succeeds", f"in production: {team.last_refusal}"))
    if not team.try_in_an_environment(fresh=True):
        team.violations.append(
            Violation("the_next_run_succeeds", f"in a fresh environment: {team.last_refusal}")
        )
