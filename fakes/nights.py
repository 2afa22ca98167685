"""Histories of several nights: files arrive, runs fail and die, and tables and records drift apart in between."""

import random
from collections.abc import Callable, Sequence
from typing import Any

from pipetree.errors import Throttled
from pipetree_fakes.drift import EVENTS
from pipetree_fakes.faults import POINTS, STEPS, Fault
from pipetree_fakes.invariants import Violation
from pipetree_fakes.promises import FEED, WHOLE
from pipetree_fakes.scenario import STRATEGIES, Node
from pipetree_fakes.site import TIMEOUT, Site

_ERRORS = (TimeoutError, Throttled, ValueError)


def play_nights(seed: int, choices: Sequence[Callable[[Site], None]] = EVENTS) -> Site:
    """The seed also picks which events are on, since a few at a time reach deeper than all at once."""
    draw = random.Random(seed)
    rate, events = draw.choice((0.05, 0.2, 0.5)), draw.choices(choices, k=draw.randint(1, 4))
    nodes = _nodes(draw)
    faults = [
        Fault(
            node.fqn,
            draw.choice(_ERRORS)("injected"),
            draw.choice(POINTS),
            "write",
            [number],
            draw.choice(STEPS),
        )
        for node in nodes
        for number in range(1, 9)
        if draw.random() < rate
    ]
    site = Site(nodes, faults, draw, seed)
    for _ in range(draw.randint(2, 4)):
        _night(site, rate)
        for _ in range(draw.choice((0, 1, 1, 2))):
            # People act once nothing is in flight. A run that follows at once may still meet a late commit.
            site.fake.runtime.settle()
            site.fake.runtime.pass_time(1)
            draw.choice(events)(site)
    _heal(site)
    return site


def _nodes(draw: random.Random) -> tuple[Node, ...]:
    feed = Node(
        FEED,
        draw.choice(("append", "append", "scd1", "scd2")),
        feed=draw.choice(("stream", "stream", "stream", "watermark")),
        has_quarantine=draw.random() < 0.25,
        has_surrogate_key=draw.random() < 0.5,
    )
    if draw.random() < 0.8:
        return (feed,)
    return feed, Node(WHOLE, draw.choice(STRATEGIES), draw.choice(((), (FEED,))))


def _night(site: Site, rate: float) -> None:
    draw, source, runtime = site.draw, site.source, site.fake.runtime
    site.backups.append(site.records.copy())
    for _ in range(draw.choice((0, 1, 1, 2))):
        source.write()
    if draw.random() < 0.2:
        runtime.later(1 + 2 * draw.random(), source.write)
    if draw.random() < 0.05:
        source.malformed.add(source.write())
        site.note("a malformed file arrives")
    _arrange_faults(site, rate)
    night = site.run(**_options(site))
    site.records.failures.clear()
    site.seconds[FEED] = 1
    runtime.crash_after(None)
    if night:
        site.last = night
        if night.digest is None and night.record.crashed:
            site.note("an --init is killed" if night.record.run.init else "a run is killed")
        if night.digest and night.digest.results[FEED].error_type == "Interrupted":
            site.note("a signal stops a table")
        if night.digest and "outcome unknown" in night.digest.results[FEED].notes:
            site.note("an attempt is given up")
        if night.was_refused:
            site.note("a table is refused")
    if source.malformed and draw.random() < 0.5:
        site.withdraw(source.malformed)
    source.malformed.clear()


def _arrange_faults(site: Site, rate: float) -> None:
    draw, runtime = site.draw, site.fake.runtime
    if draw.random() < rate:
        site.records.failures = [*[None] * draw.randrange(4), draw.choice(("before", "after", "late"))]
    if draw.random() < 0.1 + rate / 2:
        runtime.crash_after(draw.randrange(16))
    elif draw.random() < rate / 3:
        runtime.later(1 + 2 * draw.random(), lambda: runtime.interrupt("SIGTERM"))
    if draw.random() < rate / 3:
        site.seconds[FEED] = TIMEOUT * draw.choice((2, 10))
        site.note("a write outlasts its timeout")


def _options(site: Site) -> dict[str, Any]:
    plain: dict[str, Any] = {}
    if site.last is None:
        return plain
    again = {"execution_id": site.last.record.run.execution_id}
    if site.last.succeeded:
        return site.draw.choice((*[plain] * 7, {"init": True}, {"init": True}, {"resume": True}, again))
    return site.draw.choice((plain, plain, plain, {"resume": True}, {"resume": True}, {"init": True}, again))


def _heal(site: Site) -> None:
    """A run without faults succeeds; or it is refused, and succeeds once the operator does as it says."""
    site.fake.heal()
    site.allow_init = True
    # A signal that is still to come is a fault too.
    site.fake.runtime.pass_time(3)
    night = site.run()
    if night and not night.succeeded:
        site.fake.runtime.settle()
        wants_init = night.was_refused and site.draw.random() < 0.3
        if night.was_refused:
            site.note("a table is refused")
            if not wants_init:
                site.adopt()
        night = site.run(init=wants_init)
    if night and night.succeeded:
        site.fake.runtime.settle()
        site.judge(night)
    else:
        site.violations.append(Violation("the_next_run_succeeds", "a run without faults failed"))
