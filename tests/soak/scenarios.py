"""Plays generated cases on every core:

`python -m tests.soak.scenarios simulator|nights|changes|edits COUNT FIRST_SEED`."""

import logging
import sys
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from functools import partial

from pipetree_fakes.changes.nights import crashed_at_each_step
from pipetree_fakes.edits.nights import killed_at_each_step
from pipetree_fakes.nights import play_nights
from pipetree_fakes.scenario import play, random_scenario, report

CHUNK = 1000


def one_run(seed):
    scenario = random_scenario(seed)
    played = play(scenario)
    return played.violations and report(scenario, played), played.fake.engine.reached


def nights(seed):
    site = play_nights(seed)
    return site.violations and site.story(), site.fake.engine.reached


def changes(seed):
    return at_each_step(crashed_at_each_step(seed))


def edits(seed):
    return at_each_step(killed_at_each_step(seed))


def at_each_step(worlds):
    reached = Counter()
    for world in worlds:
        if world.violations:
            return f"{world.violations}\n{world.fake.timeline()}", reached
        reached += world.fake.engine.reached
    return None, reached


def play_all(kind, seeds):
    """The first failure, and in how many cases each event was reached."""
    logging.disable(logging.WARNING)
    reached = Counter()
    for seed in seeds:
        witness, events = {"simulator": one_run, "nights": nights, "changes": changes, "edits": edits}[kind](
            seed
        )
        if witness:
            return f"{witness}\n\nReplay: python -m tests.soak.scenarios {kind} 1 {seed}", reached
        reached.update(events.keys())
    return None, reached


def main(kind, count, first):
    print(f"{kind}: {count:,} case(s) from seed {first}", flush=True)
    seeds, started, total = range(first, first + count), time.monotonic(), Counter()
    with ProcessPoolExecutor() as pool:
        chunks = (seeds[at : at + CHUNK] for at in range(0, count, CHUNK))
        for failure, reached in pool.map(partial(play_all, kind), chunks):
            if failure:
                pool.shutdown(cancel_futures=True)
                sys.exit(failure)
            total += reached
    for event, cases in sorted(total.items()):
        print(f"{cases:>9,}  {event}")
    print(f"no violation, in {time.monotonic() - started:.0f}s")


if __name__ == "__main__":
    main(sys.argv[1], *map(int, sys.argv[2:]))
