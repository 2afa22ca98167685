"""Skipping, slices, new rows and windows, each crashed at every step of a night."""

from collections import Counter

import pytest

from pipetree_fakes.changes.nights import crashed_at_each_step
from pipetree_fakes.changes.world import KINDS
from tests.property.planting import planted

EQUAL, DOUBLED, LOST = "it_equals_a_rebuild", "nothing_is_doubled", "nothing_is_lost"
BUGS = {
    "changed code is skipped": (
        "skip_unchanged",
        EQUAL,
        "comparing",
        "then.fingerprint != now.fingerprint",
        "False",
    ),
    "a parent is taken as read before it changed": (
        *("skip_unchanged", EQUAL, "refresh"),
        *("else self.load.as_read(begun)", "else begun._replace(origin=self.load.origin())"),
    ),
    "a compaction is a change": (
        *("skip_unchanged", "an_idle_night_costs_nothing", "comparing"),
        *("if any(commit.changes_rows for commit in commits):", "if commits:"),
    ),
    "another writer's rows stay": ("by", EQUAL, "comparing", "if commit.changes_rows]", "if False]"),
    "a writer during the load goes unseen": (
        "by",
        EQUAL,
        "refresh",
        "each.changes_rows and each.label",
        "False and each.label",
    ),
    "commits that are cleaned up changed nothing": (
        *("by", EQUAL, "comparing"),
        *('return Differences(f"the versions of {name} since its last load are gone")', "continue"),
    ),
    "the record names a later version than was read": (
        *("by", EQUAL, "refresh"),
        *("load = begun if self", "load = begun._replace(origin=self.load.origin()) if self"),
    ),
    "a restored parent's rows are new": ("new_rows_of", DOUBLED, "new_rows", "commit.is_restore or (", "("),
    "a pending batch is read up to the parent's head": (
        *("new_rows_of", DOUBLED, "new_rows"),
        *("else None, _version(end)).batch", "else None, self._head()).batch"),
    ),
    "a compaction hides new rows": (
        "new_rows_of",
        LOST,
        "new_rows",
        "return any(commit",
        "return all(commit",
    ),
    "missed nights are not made up": (
        "window",
        EQUAL,
        "windows",
        "covered.toordinal() + 1",
        "today.toordinal()",
    ),
    "a backfill makes up for them": (
        "window",
        EQUAL,
        "windows",
        '(load.day or load.work != "incremental")',
        "True",
    ),
    "a backfill vouches for the table": (
        "window",
        EQUAL,
        "refresh",
        "not (decision.span and self.flags.is_backfill)",
        "True",
    ),
    "a RESTORE leaves the window": (
        "window",
        EQUAL,
        "windows",
        "not any(commit.is_restore for commit in commits)",
        "True",
    ),
}


def test_every_promise_is_kept_whichever_step_a_run_dies_at():
    reached = Counter()
    for seed in range(80):
        for step, world in enumerate(crashed_at_each_step(seed)):
            assert not world.violations, (
                f"seed {seed}, step {step}: {world.violations}\n{world.fake.timeline()}"
            )
            reached += world.fake.engine.reached
    works = {f"{kind}: {work}" for kind in KINDS for work in ("full", "incremental", "unchanged")}
    assert works - set(reached) == {"skip_unchanged: incremental"}
    assert {"a run is killed", "a table is refused", "a backfill", "the rows commit fails late"} <= set(
        reached
    )


@pytest.mark.parametrize("bug", BUGS)
def test_a_planted_bug_is_caught(bug):
    kind, promise, *change = BUGS[bug]
    play = planted(*change).changes_nights.play_changes
    found = (play(seed, seed % 23).violations for seed in range(list(KINDS).index(kind), 8000, len(KINDS)))
    assert any(each.invariant == promise for violations in found for each in violations)
