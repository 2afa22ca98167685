"""Hypothesis strategies. Each part shrinks alone, towards one table, one worker and no fault."""

from collections.abc import Sequence

from hypothesis import strategies as st

from pipetree_fakes.faults import POINTS, STEPS
from pipetree_fakes.kinds import KINDS
from pipetree_fakes.scenario import FEEDS, SECONDS, STRATEGIES, Mishap, Node, Scenario

workers = st.integers(1, 4)
latencies = st.sampled_from(SECONDS) | st.floats(0, 100)


def _mishaps(points: Sequence[str]) -> st.SearchStrategy[list[Mishap]]:
    operations = st.sampled_from(("write", "write", "delete"))
    one = st.builds(
        Mishap,
        st.just(""),
        st.sampled_from(list(KINDS)),
        st.sampled_from(points),
        operations,
        step=st.sampled_from(STEPS),
    )
    return st.lists(one, max_size=5)


@st.composite
def scenarios(draw: st.DrawFn, *, points: Sequence[str] = POINTS, crashes: bool = True) -> Scenario:
    """A graph, a selection, latencies and faults. Each table owns its part, so it can be dropped whole."""
    distances = st.sets(st.integers(1, 7), max_size=3)
    part = st.tuples(
        st.sampled_from(STRATEGIES),
        distances,
        st.integers(0, 3),
        latencies,
        st.sampled_from((1, 3, 0)),
        st.tuples(st.sampled_from(FEEDS), st.booleans(), st.booleans()),
        _mishaps(points),
    )
    # Hypothesis seldom deletes an element of many draws from a list, but readily turns one into None.
    slots = st.lists(st.none() | part, min_size=2, max_size=12)
    parts = slots.map(lambda drawn: [each for each in drawn if each][:8]).filter(bool)
    tables: list[Node] = []
    faults: list[Mishap] = []
    for strategy, back, left_out, seconds, rows, (feed, *has), mishaps in draw(parts):
        fqn = f"t.t{len(tables)}"
        parents = tuple(sorted({tables[-distance % len(tables)].fqn for distance in back if tables}))
        tables.append(
            Node(
                fqn,
                strategy,
                parents,
                left_out < 3,
                seconds,
                rows,
                None if strategy == "replace" else feed,
                *has,
            )
        )
        for on in ("write", "delete"):
            own = [each for each in mishaps if each.on == on]
            faults += [each._replace(table=fqn, attempt=number) for number, each in enumerate(own, 1)]
    if not any(node.selected for node in tables):
        tables[0] = tables[0]._replace(selected=True)
    return Scenario(
        tuple(tables),
        tuple(faults),
        workers=draw(workers),
        init=draw(st.booleans()),
        loaded=draw(st.booleans()),
        crash_at=draw(st.none() | st.integers(0, 50)) if crashes else None,
        seed=draw(st.integers(0, 1000)),
    )
