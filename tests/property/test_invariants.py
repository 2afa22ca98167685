import os
import subprocess
import sys
from collections import Counter
from dataclasses import replace
from itertools import product

import pytest
from hypothesis import given, settings

from pipetree import run_pipeline
from pipetree.executor.retry import RetryPolicy
from pipetree_fakes.faults import OPERATIONS, POINTS
from pipetree_fakes.scenario import STRATEGIES, Mishap, Node, Scenario, check, random_scenario
from pipetree_fakes.strategies import scenarios


@given(scenarios(crashes=False))
def test_every_invariant_holds_under_faults(scenario):
    check(scenario)


@given(scenarios())
def test_every_invariant_holds_under_faults_and_crashes(scenario):
    check(scenario)


@settings(max_examples=200)
@given(scenarios(points=["before", "during", "after"], crashes=False))
def test_threads_and_virtual_time_agree(scenario):
    def outcome(virtual):
        fake = scenario.fake()
        options = {"runtime": fake.runtime} if virtual else {"retry_policy": RetryPolicy(base_delay=0)}
        digest = run_pipeline(
            scenario.project(), adapter=fake, execution_id=7, **scenario.options(), **options
        )
        assert fake.violations(digest) == []
        return {
            fqn: (result.status, result.attempts, fake.rows(fqn)) for fqn, result in digest.results.items()
        }

    assert outcome(virtual=True) == outcome(virtual=False)


def landing(call, fake):
    """Where a late commit met the rest of its run."""
    time = call.committed or call.rejected
    record = next(record for record in fake.engine.runs if call in record.calls)
    later = [each for each in record.calls if each.table == call.table and each.first_tick > call.first_tick]
    if time is None or not later:
        return None
    if time > max(each.ended for each in record.calls):
        return "after the run"
    if time <= later[0].started:
        return "before the retry"
    return "after the retry" if time > later[-1].ended else "during the retry"


def test_the_soaks_scenarios_reach_every_fault_point():
    fired, landings, rare = Counter(), Counter(), Counter()
    for seed in range(3000):
        fake = check(random_scenario(seed)).fake
        for record in fake.engine.runs:
            for call in record.calls:
                if call.fault and call.error:
                    fired[call.operation, call.fault.at] += 1
                    if call.fault.at == "late":
                        landings[landing(call, fake)] += 1
                rare["a retry loses to a late commit"] += bool(call.rejected and not call.fault)
                rare["a repeat finds its rows"] += call.found
                if call.ended == float("inf"):
                    rare["lands after a crash" if call.committed else "is lost in a crash"] += 1
    assert set(fired) == set(product(OPERATIONS, POINTS))
    assert set(landings) >= {"before the retry", "during the retry", "after the retry", "after the run"}
    assert (len(rare), min(rare.values()) >= 10, min(fired.values()) >= 10) == (4, True, True), (rare, fired)


@pytest.mark.parametrize(("strategy", "point"), list(product(STRATEGIES, POINTS)))
def test_a_crash_at_every_step(strategy, point):
    tables = (Node("t.a", strategy), Node("t.b", "append", ("t.a",)), Node("t.c", "scd2"))
    scenario = Scenario(tables, (Mishap("t.a", "timeout", point),), workers=2, loaded=True)
    for seed in range(5):
        uncrashed = replace(scenario, seed=seed)
        fake = uncrashed.fake()
        run_pipeline(uncrashed.project(), adapter=fake, runtime=fake.runtime, **uncrashed.options())
        steps = fake.runtime.steps
        runs = [
            check(replace(scenario, seed=seed, crash_at=step)).fake.engine.runs for step in range(steps + 1)
        ]
        assert steps >= 10
        assert [each[0].crashed is not None for each in runs] == [True] * steps + [False]


def test_a_seed_gives_one_history_whatever_pythons_hash_seed():
    program = (
        "from pipetree_fakes.scenario import play, random_scenario\n"
        "for seed in range(300): print(play(random_scenario(seed)).fake.timeline())"
    )
    first, second = (
        subprocess.run(
            [sys.executable, "-c", program],
            env=os.environ | {"PYTHONHASHSEED": seed},
            capture_output=True,
            check=True,
        ).stdout
        for seed in ("1", "2")
    )
    assert first == second
    assert b"commits, late" in first
