"""What `validate --strict` refuses, and a run leaves to the engine."""

from collections.abc import Iterator

from pipetree.config.names import Names
from pipetree.config.pipeline import Pipeline
from pipetree.errors import Code, Problem
from pipetree.graph.dependencies import reads_of


def strict_problems(pipeline: Pipeline, names: Names) -> Iterator[Problem]:
    schemas = {fqn.lower().partition(".")[0] for fqn in pipeline.tables}
    new_names = {table.renamed_from: fqn for fqn, table in pipeline.tables.items()}
    for fqn, logic in pipeline.logic.items():
        reads = reads_of(pipeline, pipeline.tables[fqn])
        for line, reason in reads.unparsable:
            yield Problem(Code.DEPENDENCIES_UNREADABLE, reason, logic.place(line))
        for name, line in reads.tables().items():
            # With a catalog before it, it may be another's table.
            is_plain = name in reads.in_full and "." in name
            if is_plain and name.partition(".")[0] in schemas and not names.matching(name):
                hint = f" It is now {new_names[name]}." if name in new_names else names.hint(name)
                yield Problem(Code.UNKNOWN_TABLE, f"no table is named {name!r}.{hint}", logic.place(line))
