"""A run under faults, followed as an operator would follow it, and judged."""

from collections.abc import Callable
from dataclasses import dataclass

from pipetree.executor.results import Digest
from pipetree_fakes.adapter import FakeAdapter
from pipetree_fakes.invariants import Violation
from pipetree_fakes.runtime import SimulatedCrash, Stalled


@dataclass(slots=True)
class Trial:
    fake: FakeAdapter
    digest: Digest | None
    """Of the run under faults, or of the run that finished it after a crash."""
    violations: list[Violation]


def trial(fake: FakeAdapter, run: Callable[[], Digest], resume: Callable[[], Digest]) -> Trial:
    """Both start a run on `fake`. One that crashes is resumed; one that fails is followed by one without faults."""
    found: list[Violation] = []
    digest = None
    try:
        try:
            digest = run()
        except SimulatedCrash:
            found += fake.violations(None)
            digest = resume() if fake.store.names("runs") else run()
        found += fake.violations(digest)
        if not digest.succeeded:
            fake.heal()
            # Operators do either.
            healed = resume() if fake.runtime.steps % 2 else run()
            found += fake.violations(healed)
            if not healed.succeeded:
                found.append(Violation("the_next_run_succeeds", "a run without faults failed"))
    except Stalled as stalled:
        found += [Violation("a_run_ends", str(stalled)), *fake.violations(None)]
    return Trial(fake, digest, found)
