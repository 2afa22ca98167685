"""Plays generated scenarios on every core: `python -m tests.soak.scenarios COUNT FIRST_SEED`."""

import logging
import sys
import time
from concurrent.futures import ProcessPoolExecutor

from pipetree_fakes.scenario import play, random_scenario, report

CHUNK = 5000


def first_failure(seeds):
    logging.disable(logging.WARNING)
    for seed in seeds:
        scenario = random_scenario(seed)
        if (played := play(scenario)).violations:
            return f"{report(scenario, played)}\n\nReplay: make soak-simulator SEED={seed} SCENARIOS=1"
    return None


def main(count, first):
    print(f"{count:,} scenario(s) from seed {first}", flush=True)
    seeds, started = range(first, first + count), time.monotonic()
    with ProcessPoolExecutor() as pool:
        for failure in pool.map(first_failure, (seeds[at : at + CHUNK] for at in range(0, count, CHUNK))):
            if failure:
                pool.shutdown(cancel_futures=True)
                sys.exit(failure)
    print(f"no violation, in {time.monotonic() - started:.0f}s")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
