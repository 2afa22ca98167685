"""Many runs of a user's own tree, each under the faults that its seed draws."""

import multiprocessing
import os
import random
import signal
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial

from pipetree.api import run_tables
from pipetree.executor.loop import Observer
from pipetree.executor.results import Status
from pipetree.executor.starting import NewRun, Resumption
from pipetree.graph.project import Project
from pipetree_fakes.adapter import FakeAdapter
from pipetree_fakes.faults import STEPS, Fault
from pipetree_fakes.invariants import Violation
from pipetree_fakes.kinds import KINDS, error_of
from pipetree_fakes.trial import Trial, trial

FAULT_KINDS = (*KINDS, "crash")
_TABLES_IN_A_SHARE = 2500
"""About a quarter of a second's work."""


@dataclass(frozen=True)
class Simulation:
    project: Project
    tables: frozenset[str]
    max_workers: int
    kinds: Sequence[str]
    rate: float
    """The chance that one write fails; with `crash`, also the chance that a run's process dies."""
    observer: Observer | None = None

    def with_failure_of(self, tables: Sequence[str]) -> Trial:
        seconds = {
            fqn: min(1, (table.timeout or 2) / 2) for fqn, table in self.project.pipeline.tables.items()
        }
        return self._trial(
            FakeAdapter(*(Fault(fqn, RuntimeError("simulated failure")) for fqn in tables), seconds=seconds)
        )

    def with_seed(self, seed: int) -> Trial:
        draw = random.Random(seed)
        tables = self.project.pipeline.tables
        # Real times are unknown, so none is made to run into its timeout.
        seconds = {
            fqn: min(30, (tables[fqn].timeout or 60) / 2) * (1 + 29 * draw.random()) / 30
            for fqn in self._ordered
        }
        faults = [
            fault for fqn in self._ordered if draw.random() < self.rate for fault in self._faults(draw, fqn)
        ]
        crashes = "crash" in self.kinds and draw.random() < self.rate
        crash_at = draw.randrange(5 * len(self.tables)) if crashes else None
        return self._trial(FakeAdapter(*faults, seconds=seconds, seed=seed, crash_at=crash_at))

    def shares(self, seeds: range) -> list[range]:
        size = max(1, _TABLES_IN_A_SHARE // len(self.tables), len(seeds) // 1000)
        return [seeds[first : first + size] for first in range(0, len(seeds), size)]

    def tallies(self, shares: list[range]) -> Iterator["Tally"]:
        """One for each share, in order. Runs don't depend on each other, so every core takes some."""
        if len(shares) == 1:
            yield self._tally(shares[0])
            return
        processes = min(len(shares), os.cpu_count() or 1)
        # Ctrl-C reaches the whole process group, and only the parent should answer it.
        with multiprocessing.Pool(processes, signal.signal, (signal.SIGINT, signal.SIG_IGN)) as pool:
            yield from pool.imap(self._tally, shares)

    def _tally(self, seeds: range) -> "Tally":
        tally = Tally()
        for seed in seeds:
            tally.add(seed, self.with_seed(seed))
        return tally

    @cached_property
    def _ordered(self) -> list[str]:
        return [fqn for fqn in self.project.tree.order if fqn in self.tables]

    def _faults(self, draw: random.Random, fqn: str) -> list[Fault]:
        kinds = [kind for kind in self.kinds if kind in KINDS]
        calls = [("write", 1)]
        for attempt in range(2, self.project.pipeline.defaults.retry.max_attempts + 1):
            if draw.random() < self.rate:
                calls.append(("delete", attempt - 1))
            if draw.random() >= self.rate:
                break
            calls.append(("write", attempt))
        return [
            Fault(
                fqn,
                error_of(kind, draw.randrange(6)),
                draw.choice(KINDS[kind].points),
                on,
                [attempt],
                draw.choice(STEPS),
            )
            for on, attempt in (calls if kinds else ())
            for kind in [draw.choice(kinds)]
        ]

    def _trial(self, fake: FakeAdapter) -> Trial:
        run = partial(
            run_tables,
            self.project,
            adapter=fake,
            runtime=fake.runtime,
            max_workers=self.max_workers,
            observer=self.observer,
        )
        return trial(fake, partial(run, NewRun(self.tables)), partial(run, Resumption()))


@dataclass
class Tally:
    runs: int = 0
    clean: int = 0
    recovered: int = 0
    failed: int = 0
    failures: Counter[str] = field(default_factory=Counter)
    violations: list[tuple[int, Violation]] = field(default_factory=list)

    def add(self, seed: int, played: Trial) -> None:
        self.runs += 1
        self.violations += [(seed, violation) for violation in played.violations]
        digest, runs = played.digest, played.fake.engine.runs
        if digest is None or not digest.succeeded:
            self.failed += 1
            results = digest.results.values() if digest else ()
            self.failures.update(result.fqn for result in results if result.status is Status.FAILED)
        elif len(runs) > 1 or any(call.error is not None for call in runs[0].calls):
            self.recovered += 1
        else:
            self.clean += 1

    def include(self, other: "Tally") -> None:
        self.runs += other.runs
        self.clean += other.clean
        self.recovered += other.recovered
        self.failed += other.failed
        self.failures += other.failures
        self.violations += other.violations

    def blockers(self, simulation: Simulation, limit: int) -> list[tuple[str, int, int]]:
        """Tables that failed, with the selected tables that each failure blocked and how often; the worst first."""
        tree = simulation.project.tree
        found = [
            (fqn, len(tree.with_descendants([fqn]) & simulation.tables) - 1, count)
            for fqn, count in self.failures.items()
        ]
        return sorted(found, key=lambda each: (-each[1], -each[2], each[0]))[:limit]
