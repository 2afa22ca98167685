"""The load protocol over histories of nights. `make soak` plays a million."""

import random
from collections import Counter

import pytest

from pipetree_fakes import promises
from pipetree_fakes.faults import POINTS, STEPS, Fault
from pipetree_fakes.nights import play_nights
from pipetree_fakes.scenario import Node
from tests.property.planting import planted

EVENTS = {
    *(f"the {step} commit fails {point}" for step in STEPS for point in POINTS),
    *(f"a record's write fails {point}" for point in ("before", "after", "late")),
    *(f"a run in dev, {how}" for how in ("with the same state folder", "in the session")),
    *(f"a table's folder is deleted{when}" for when in ("", " after a failed run")),
    *(f"another writer {does}" for does in ("appends", "deletes")),
    *(f"{what} is killed" for what in ("a run", "an --init")),
    *(f"a table is {what}" for what in ("restored", "refused", "compacted and vacuumed")),
    *(f"adopt {does}" for does in ("mends a table", "finds nothing to mend")),
    "older records are put back",
    "the records are lost",
    "allow_init is switched",
    "the path is widened",
    "the project is moved",
    "an empty file is filled",
    "a taken file changes its size",
    "a taken file is archived",
    "a malformed file arrives",
    "the source gains a column",
    "Delta cleans up a table's log",
    "a write outlasts its timeout",
    "an attempt is given up",
    "a signal stops a table",
}
LOST, DOUBLED, NEEDLESS = "nothing_is_lost", "nothing_is_doubled", "no_needless_refusal"
NEVER_EMPTY = """(seen := self.list_files())._replace(
    files={name: facts._replace(size=facts.size or 1) for name, facts in seen.files.items()})"""
# A bug that takes two events in a row is looked for among those alone, which is quicker.
FOCUS = {
    "a merge without records reads everything again": ["archive_a_taken_file", "lose_records"],
    "--resume ignores allow_init": ["forbid_init"],
    "--resume keeps a table that was restored": ["restore"],
}
BUGS = {
    "warehouses share their records": (NEEDLESS, "records", 'f"warehouses/{self.key}/{folder}"', "folder"),
    "a session keeps the first warehouse's names": (LOST, "catalog", "is_here and is_there:", "True:"),
    "a RESTORE leaves the position": (LOST, "reconcile", "if taken != journal.taken:", "if False:"),
    "a RESTORE takes the keys back": (
        "no_key_is_given_twice",
        *(
            "keys",
            "    write.set_next_key(first + count)",
            "    write.set_next_key((first := write.next_key()) + count)",
        ),
    ),
    "a RESTORE leaves rejected rows": (
        "rejected_rows_are_kept_once",
        *("steps", "self.sink.forget_rejected(replaced)", "pass"),
    ),
    "older records are believed": (
        DOUBLED,
        *("reconcile", "        raise _unrecorded(label)", "        return self.journal.taken"),
    ),
    "a merge without records reads everything again": (
        DOUBLED,
        *("reconcile", "if not is_harmless and", "if not self.merges and"),
    ),
    "a deleted table keeps its position": (LOST, "reconcile", "return self._start_again()", "return"),
    "a plain run finishes an --init": (
        "only_init_discards",
        *("steps", 'pending.load.kind == "init" and self.sink.has_rows()', "False"),
    ),
    "--resume ignores allow_init": ("only_init_discards", "starting", "if start.init:", "if False:"),
    "a file is known by its name below the path": (
        DOUBLED,
        *("stream", "for root in self._roots(position, label)", "for root in [self._folder.root]"),
    ),
    "a file is known by its absolute path": (
        DOUBLED,
        *(
            "stream",
            "[folder.root if label == folder.label else self.locate(label), *as_it_lay]",
            "as_it_lay",
        ),
    ),
    "an empty file is taken": (LOST, "stream", "self.list_files()", NEVER_EMPTY),
    "a changed size goes unsaid": (
        "a_changed_file_is_named",
        "steps",
        "+= feed.remarks(",
        "and feed.remarks(",
    ),
    "another writer's commit is taken for a load": (
        NEEDLESS,
        *(
            "reconcile",
            "if commit.label and commit.label != ignored:",
            "if commit.edits_rows: raise Unaccounted()\n            if commit.label and commit.label != ignored:",
        ),
    ),
    "--resume keeps a table that was restored": (
        "a_whole_table_holds_its_batch",
        *("ledger", "if not stands(fqn)", "if False"),
    ),
    "nothing is pending": (NEEDLESS, "steps", "if journal.pending is not pending:", "if False:"),
    "a later run lists afresh": (
        "rejected_rows_are_kept_once",
        *("steps", "if pending := journal.pending:", "if pending := None:"),
    ),
    "an id that is done writes again": (
        LOST,
        "steps",
        'str(self.execution_id) in journal.taken["runs"]',
        "False",
    ),
    "a batch is pending before it is checked": (
        NEEDLESS,
        *("steps", "        assert pending.load.execution_id is not None\n", "        announce()\n"),
    ),
}


def test_every_promise_is_kept_and_every_event_reached():
    reached = Counter()
    for seed in range(6000):
        site = play_nights(seed)
        assert not site.violations, f"seed {seed}: {site.story()}"
        reached += site.fake.engine.reached
    assert set(reached) == EVENTS


@pytest.mark.parametrize("bug", BUGS)
def test_a_planted_bug_is_caught(bug):
    promise, *change = BUGS[bug]
    copy = planted(*change)
    events = [getattr(copy.drift, name) for name in FOCUS.get(bug, ())] or copy.drift.EVENTS
    found = (copy.nights.play_nights(seed, events).violations for seed in range(10_000))
    assert any(each.invariant == promise for violations in found for each in violations)


@pytest.mark.parametrize(
    ("seed", "promise", "change"),
    [
        (
            93405,
            LOST,
            ("steps", "is_done = False", 'is_done = str(self.execution_id) in journal.taken["runs"]'),
        ),
        (33891, "no_key_is_given_twice", ("steps", "if count and journal.pending:", "if False:")),
        (287963, LOST, ("resuming", " and load.reads_source", "")),
        (841255, NEEDLESS, ("reconcile", "max(first, self._first_unchecked(head, number))", "first")),
    ],
    ids=[
        "a resumed --init after a RESTORE",
        "keys that only a cleaned log knew of",
        "a second resume after a RESTORE",
        "a retry after the log was cleaned",
    ],
)
def test_a_rare_history(seed, promise, change):
    assert planted(*change).nights.play_nights(seed).violations[0].invariant == promise
    assert not play_nights(seed).violations


def test_a_load_without_a_record_is_repeated_once_it_is_restored():
    def violations(copy):
        nodes = (Node(promises.FEED, "append", feed="stream"), Node(promises.WHOLE, "replace"))
        site = copy.site.Site(nodes, [Fault(promises.FEED, ValueError(), attempts=[2])], random.Random(0), 0)
        site.run()
        journal = site.records.copy()[folder := f"tables/{promises.WHOLE}"]
        site.run()
        site.records.folders[folder] = journal
        site.fake.stored(promises.WHOLE).restore(0, site.fake.runtime.now())
        site.run(resume=True)
        return [each.invariant for each in site.violations]

    assert violations(planted("resuming", "import suppress", "import suppress")) == []
    assert violations(planted("resuming", "not any(commit.is_restore for", "not any(False for")) == [
        "a_whole_table_holds_its_batch"
    ]


def test_every_promise_has_a_planted_bug():
    assert {promise for promise, *_ in BUGS.values()} >= {each.__name__ for each in promises.PROMISES}


def test_a_copy_without_a_bug_breaks_nothing():
    play = planted("records", "import zlib", "import zlib").nights.play_nights
    assert not any(play(seed).violations for seed in range(300))
