"""Plays generated cases on every core: `python -m tests.soak.scenarios simulator|arrivals COUNT FIRST_SEED`."""

import logging
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial

from pipetree_fakes.arrivals import play_arrivals
from pipetree_fakes.scenario import play, random_scenario, report

CHUNK = 5000


def play_scenario(seed):
    scenario = random_scenario(seed)
    played = play(scenario)
    return report(scenario, played) if played.violations else None


def first_failure(kind, seeds):
    logging.disable(logging.WARNING)
    for seed in seeds:
        if witness := {"simulator": play_scenario, "arrivals": play_arrivals}[kind](seed):
            return f"{witness}\n\nReplay: python -m tests.soak.scenarios {kind} 1 {seed}"
    return None


def main(kind, count, first):
    print(f"{kind}: {count:,} case(s) from seed {first}", flush=True)
    seeds, started = range(first, first + count), time.monotonic()
    with ProcessPoolExecutor() as pool:
        for failure in pool.map(
            partial(first_failure, kind), (seeds[at : at + CHUNK] for at in range(0, count, CHUNK))
        ):
            if failure:
                pool.shutdown(cancel_futures=True)
                sys.exit(failure)
    print(f"no violation, in {time.monotonic() - started:.0f}s")


if __name__ == "__main__":
    main(sys.argv[1], *map(int, sys.argv[2:]))
