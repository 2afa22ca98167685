"""Selection against an oracle that asks about one table at a time, and never builds a set."""

import re

from hypothesis import given
from hypothesis import strategies as st

from pipetree import PipetreeError
from pipetree.config.tables import Source
from pipetree.graph.selection import Selection, select_tables
from pipetree_fakes.scenario import Node, Scenario

FQNS = ["raw.a", "raw.ab", "stg.b", "stg.ba", "out.c", "out.cb"]
WORDS = [
    *FQNS,
    "a",
    "AB",
    "b",
    "c",
    "*",
    "*b",
    "b*",
    "raw.*",
    "*.c*",
    "tag:x",
    "tag:y",
    "source:s.a",
    "source:s.*",
]


@st.composite
def projects(draw):
    nodes = [
        Node(fqn, parents=tuple(p for p in FQNS[:at] if draw(st.integers(0, 2)) == 0))
        for at, fqn in enumerate(FQNS)
    ]
    project = Scenario(tuple(nodes)).project()
    for fqn, table in project.pipeline.tables.items():
        source = Source(system="s", object=table.name) if table.layer == "raw" else None
        tags = draw(st.sampled_from([(), ("x",), ("y",), ("x", "y")]))
        project.pipeline.tables[fqn] = table.model_copy(update={"tags": tags, "source": source})
    return project


ATOMS = st.tuples(st.sampled_from(["", "", "+"]), st.sampled_from(WORDS), st.sampled_from(["", "", "+"]))
GROUPS = st.lists(st.lists(ATOMS, min_size=1, max_size=3), max_size=2)
TAGS = st.sampled_from([(), (), (), ("x",), ("x", "y")])


class Oracle:
    def __init__(self, project):
        self.tables, self.parents = project.pipeline.tables, project.tree.parents

    def reads(self, fqn, other):
        return fqn == other or any(self.reads(parent, other) for parent in self.parents[fqn])

    def is_named(self, fqn, word):
        table, (method, _, pattern) = self.tables[fqn], word.lower().rpartition(":")
        if method == "tag":
            return pattern in table.tags
        text = f"s.{table.name}" if method else fqn if "." in pattern else table.name
        return bool(
            (not method or table.source)
            and re.fullmatch(pattern.replace(".", r"\.").replace("*", ".*"), text)
        )

    def in_atom(self, fqn, up, word, down):
        return any(
            other == fqn or (up and self.reads(other, fqn)) or (down and self.reads(fqn, other))
            for other in FQNS
            if self.is_named(other, word)
        )

    def in_group(self, fqn, group):
        plain = [atom for atom in group if re.fullmatch(r"[\w.]+", "".join(atom))]
        return all(self.in_atom(fqn, *atom) for atom in group if atom not in plain) and (
            not plain or any(self.in_atom(fqn, *atom) for atom in plain)
        )

    def select(self, groups, tags, dependents, ancestors, exclusions, exclude_tags):
        def tagged(fqn, wanted):
            return any(tag in self.tables[fqn].tags for tag in wanted)

        def kept(fqn):
            return (not groups or any(self.in_group(fqn, each) for each in groups)) and (
                not tags or tagged(fqn, tags)
            )

        def below(fqn):
            return kept(fqn) or (dependents and any(kept(other) and self.reads(fqn, other) for other in FQNS))

        def above(fqn):
            return below(fqn) or (
                ancestors and any(below(other) and self.reads(other, fqn) for other in FQNS)
            )

        if not all(
            any(self.in_group(fqn, group) for fqn in FQNS)
            for group in groups + [[("", f"tag:{t}", "")] for t in tags]
        ):
            return []
        return [
            fqn
            for fqn in FQNS
            if above(fqn)
            and not tagged(fqn, exclude_tags)
            and not any(self.in_group(fqn, each) for each in exclusions)
        ]


@given(
    projects(), GROUPS, TAGS, st.booleans(), st.booleans(), GROUPS, TAGS, st.sampled_from([",", " , ", ", "])
)
def test_selection_agrees_with_the_oracle(
    project, groups, tags, dependents, ancestors, exclusions, exclude_tags, comma
):
    def text(groups):
        return (" ".join(comma.join(map("".join, group)) for group in groups),)

    selection = Selection(
        text(groups) if groups else None, tags, exclude_tags, dependents, ancestors, text(exclusions)
    )
    try:
        found = list(select_tables(project, selection))
    except PipetreeError:
        found = []
    assert sorted(found) == sorted(
        Oracle(project).select(groups, tags, dependents, ancestors, exclusions, exclude_tags)
    )
