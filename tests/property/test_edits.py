"""Undo, renames and an environment's first copy, each killed at every step, in histories that mix them."""

from collections import Counter

import pytest

from pipetree_fakes.edits.nights import killed_at_each_step
from tests.property.planting import planted

DONE_AT_ONCE = (
    '[self.store.write(_FOLDER, f"{fqn}-{at}", Copy(fqn, None, 0, {})._asdict()) for at in ("begun", "done")]'
)
BUGS = {
    "the counter of keys stays where RESTORE puts it": (
        "no_key_is_given_twice",
        "applying",
        "if step.next_key:",
        "if False:",
    ),
    "the quarantine keeps its rows": (
        "nothing_is_doubled",
        "applying",
        "for restore in step.restores:",
        "for restore in step.restores[:1]:",
    ),
    "another writer's rows go too": (
        "others_lose_nothing",
        "trace",
        "if not self._is_own(name, each)",
        "if False",
    ),
    "a run may start during an undo": (
        "half_undone_tables_stay_shut",
        "ledger",
        "self._undos.check_clear(tables)",
        "pass",
    ),
    "an undone parent stops its child": (
        "the_next_run_succeeds",
        "new_rows",
        "commits := lasting_commits(self.log, version, later)",
        "commits := self.log.commits(version.number + 1, later.number)",
    ),
    "a rename leaves the records behind": (
        "the_next_run_succeeds",
        "renaming",
        "self._journal(old).copy_to(store, new)",
        "pass",
    ),
    "a half dropped table is moved again": (
        "nothing_is_lost",
        "renaming",
        "if moved not in names:",
        "if True:",
    ),
    "a half copied table counts": (
        *("the_next_run_succeeds", "environment"),
        *('self.store.write(_FOLDER, f"{fqn}-begun", None)', DONE_AT_ONCE),
    ),
    "an environment writes production": (
        "production_is_untouched",
        "environment",
        "if fqn in written or self",
        "if self",
    ),
}


def test_every_promise_is_kept_whichever_step_is_killed():
    reached = Counter()
    for seed in range(36):
        for step, team in enumerate(killed_at_each_step(seed)):
            assert not team.violations, f"seed {seed}, step {step}: {team.violations}\n{team.fake.timeline()}"
            reached += team.fake.engine.reached
    killed = {f"{what} is killed" for what in ("an undo", "a run", "a run in an environment")}
    assert killed | {"a rename is undone", "an undo is refused", "a run meets an unfinished undo"} <= set(
        reached
    )


@pytest.mark.parametrize("bug", BUGS)
def test_a_planted_bug_is_caught(bug):
    promise, *change = BUGS[bug]
    play = planted(*change).edits_nights.play_edits
    assert any(each.invariant == promise for seed in range(1500) for each in play(seed, seed % 17).violations)
