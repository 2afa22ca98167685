"""One unit test: its runs are merged into a table of its own, by the code that a real run uses."""

import difflib
import re
import time
import uuid
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace

from pyspark.sql import DataFrame

from pipetree.adapters.spark.lakehouse import Lakehouse
from pipetree.adapters.spark.unit.given import given_frame
from pipetree.adapters.spark.unit.values import Written, frame_of
from pipetree.config.environments import name_in
from pipetree.config.tables import Table, quarantine_of
from pipetree.config.unit_tests import SOURCE
from pipetree.delta.differences import differing
from pipetree.delta.names import folded
from pipetree.delta.target import Target
from pipetree.engines.sql import ddl, quote
from pipetree.engines.views import temporary_view
from pipetree.errors import Code, PipetreeError, did_you_mean
from pipetree.graph.project import Project
from pipetree.graph.unit_tests import Case, pipeline_for
from pipetree.load.journal import Journal
from pipetree.load.record import Origin
from pipetree.load.steps import TableLoad
from pipetree.merge.audit import Stamp
from pipetree.merge.replacing import Delivery
from pipetree.merge.sink import DeltaSink
from pipetree.report.comparison import row_text
from pipetree.sources.logic import run_logic
from pipetree.sources.logic_session import session_for_logic
from pipetree.sources.redirecting import Redirecting

_FIRST_STAMP, _DAY = 260101000000000, 1_000_000_000
_SHOWN = 20


def failure_of(house: Lakehouse, project: Project, case: Case) -> str | None:
    """`project` has the test's variables. Nothing of the test stays stored."""
    project = replace(project, pipeline=pipeline_for(project, case.fqn, set(case.inputs.values())))
    table = project.pipeline.tables[case.fqn]
    catalog, fqn = house.engine.catalog.of_production(), case.fqn.lower()
    catalog.environment = f"unit_{uuid.uuid4().hex[:12]}"
    catalog.moved = {name: name_in(catalog.environment, name) for name in (fqn, quarantine_of(fqn))}
    own = Lakehouse(project, house.engine.seeing(catalog), house.platform, house.store)
    try:
        return next(_failures(own, table, case), None)
    except PipetreeError as error:
        return str(error)
    finally:
        with suppress(Exception):
            for name in catalog.moved:
                own.shelf.drop(name)
            own.shelf.drop_schema(catalog.stored_name(fqn).partition(".")[0])


def _failures(house: Lakehouse, table: Table, case: Case) -> Iterator[str]:
    latest: dict[str, tuple[int, str]] = {}
    for number, run in enumerate(case.test.runs):
        latest |= {case.inputs[name]: (number, name) for name in run.given}
        place, error = case.place("runs", number), None
        try:
            _load(house, table, case, number, latest)
        except PipetreeError as raised:
            error = raised
        if error and error.code != run.expect_error:
            yield _wrong_column(case, error) or f"{place}: {error}"
        if run.expect_error and not error:
            yield f"{place}: it should have failed with {run.expect_error}, and succeeded"
        if run.expect is not None:
            with house.inspecting(table) as target:
                if lines := _differences(target, case, number):
                    yield "\n".join([f"{case.place('runs', number, 'expect')}: the rows differ", *lines])


def _load(
    house: Lakehouse, table: Table, case: Case, number: int, given: Mapping[str, tuple[int, str]]
) -> None:
    stamp, spark = Stamp(number + 1, _FIRST_STAMP + number * _DAY), house.engine.spark
    with house.inspecting(table) as target, house.reading(target, spark, False) as reading:
        frames = {input_: given_frame(reading, case, *where, stamp) for input_, where in given.items()}
        if not (rows := frames.get(SOURCE)):
            views = {
                name: reading.resources.enter_context(temporary_view(spark, each))
                for name, each in frames.items()
            }
            rows = run_logic(reading, Redirecting(session_for_logic(reading), views))
        sink = DeltaSink(target, target.log, stamp.time, reading.resources)
        load = TableLoad(
            table,
            sink,
            house.store,
            stamp.execution_id,
            False,
            lambda: Origin("", "", {}),
            time.time,
            lambda: None,
        )
        delivery = Delivery(rows, read=lambda fqn: frames.get(fqn.lower()) or target.other(fqn))
        write = sink.prepare(delivery, stamp.execution_id, False, load.before_commit)
        load.commit(write, load.begin(target.log.head()), Journal(house.store, table.fqn, time.time))


def _differences(target: Target, case: Case, number: int) -> list[str]:
    expected = [
        Written(case.place("runs", number, "expect", at), row)
        for at, row in enumerate(case.test.runs[number].expect or ())
    ]
    if not (expected or target.is_stored):
        return []
    stored, engine = target.stored(), target.engine
    fields = {folded(each.name): each for each in stored.schema}
    for place, name in [
        (row.place, name) for row in expected for name in row.values if folded(name) not in fields
    ]:
        message = f"{case.fqn} has no column {name!r}.{did_you_mean(name, stored.columns, or_list=True)}"
        raise PipetreeError(Code.MISSING_COLUMN, message, f"{place}.{name}")
    names = list({name.lower(): name for row in expected for name in row.values}.values()) or stored.columns
    kinds = {name: fields[folded(name)].dataType for name in names}
    refs = {f"c{index}": kind for index, kind in enumerate(kinds.values())}

    def signed(rows: DataFrame, sign: int) -> DataFrame:
        return rows.toDF(*refs).selectExpr(
            *(f"CAST({ref} AS {ddl(refs[ref])}) AS {ref}" for ref in refs), f"{sign} AS sign"
        )

    actual = stored.selectExpr(*(quote(fields[folded(name)].name) for name in names))
    found = differing(signed(frame_of(engine, expected, kinds), 1).union(signed(actual, -1)), refs)
    rows = engine.collect(
        found.selectExpr(*(f"CAST({ref} AS string) AS {ref}" for ref in refs), "net").limit(_SHOWN + 1)
    )
    lines = sorted(
        f"  {'missing   ' if net > 0 else 'unexpected'}  {row_text(dict(zip(names, values, strict=True)))}"
        + (f"  ({abs(net)} times)" if abs(net) > 1 else "")
        for *values, net in rows[:_SHOWN]
    )
    return [*lines, "  and more"] if len(rows) > _SHOWN else lines


def _wrong_column(case: Case, error: PipetreeError) -> str | None:
    """Where the logic or a key lacks a column, and the test has given one of nearly that name."""
    message = error.problems[0].message
    if error.code != Code.MISSING_COLUMN and not re.search(
        r"(?i)cannot be resolved|cannot resolve|no field named", message
    ):
        return None
    quoted = re.search(
        r"(?:[`'\"]\w+[`'\"]\W*?\.)*[`'\"](\w+)[`'\"]", re.sub(r'Identifier\("\w+"\), ', "", message)
    )
    columns = {
        name: (*path, name)
        for each in set(case.inputs.values())
        for path, row in case.rows(each)
        for name in row
    }
    if (
        quoted
        and (near := difflib.get_close_matches(quoted[1], columns, n=1))
        and near[0].lower() != quoted[1].lower()
    ):
        place = case.place(*columns[near[0]])
        return f"{place}: {case.fqn} reads no column {near[0]!r} here. Did you mean {quoted[1]!r}?"
    return None
