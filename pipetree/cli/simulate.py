"""`pipetree simulate`: the one command that uses the fakes, which it imports only when it is called."""

import logging
import shlex
import sys
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import click

from pipetree.api import selected
from pipetree.cli.options import (
    Load,
    json_option,
    page_option,
    project_options,
    selection_options,
    workers_option,
)
from pipetree.cli.output import Output, command_output
from pipetree.errors import Code, PipetreeError
from pipetree.executor.results import Digest
from pipetree.graph.project import Project
from pipetree.graph.selection import Selection, table_named
from pipetree.report.digest import digest_json, digest_text
from pipetree.report.text import columns

if TYPE_CHECKING:
    from pipetree_fakes.simulation import Simulation, Tally

_DISCLAIMER = "This is a simulation: no SQL ran and no data was read."
_SHOWN = 5


def _kinds(context: click.Context, parameter: click.Parameter, values: tuple[str, ...]) -> tuple[str, ...]:
    from pipetree_fakes.simulation import FAULT_KINDS

    choice = click.Choice(FAULT_KINDS)
    given = [choice(kind.strip(), parameter, context) for value in values for kind in value.split(",")]
    return tuple(kind for kind in FAULT_KINDS if kind in given or not given)


def _rate(context: click.Context, parameter: click.Parameter, rate: float) -> float:
    if not 0 <= rate <= 1:
        raise click.BadParameter(f"{rate} is not between 0 and 1")
    return rate


@click.command()
@project_options
@selection_options
@click.option("--fail", metavar="TABLE", multiple=True, help="What if: one run in which this table fails.")
@click.option("--runs", type=click.IntRange(min=1), help="How many runs.  [default: 1000, or 1 with --trace]")
@click.option(
    "--seed", type=click.IntRange(min=0), default=0, show_default=True, help="The first run's seed."
)
@click.option(
    "--faults",
    metavar="KINDS",
    multiple=True,
    callback=_kinds,
    help="Some of throttle,conflict,timeout,reset,permanent,crash.  [default: all]",
)
@click.option("--rate", default=0.1, show_default=True, callback=_rate, help="The chance that a write fails.")
@click.option("--trace", is_flag=True, help="Print one run as a timeline.")
@workers_option
@page_option
@json_option
def simulate(
    load: Load,
    selection: Selection,
    fail: tuple[str, ...],
    runs: int | None,
    seed: int,
    faults: tuple[str, ...],
    rate: float,
    trace: bool,
    max_workers: int,
    live_html: Path | None,
    as_json: bool,
) -> None:
    """Run the tree on a fake engine, under injected faults."""
    from pipetree_fakes.simulation import Simulation, Tally

    if (fail or trace or live_html) and runs not in (None, 1):
        raise click.UsageError("--fail, --trace and --live-html are for one run; leave --runs out")
    with command_output(as_json=as_json) as output:
        project = load()
        simulation = Simulation(project, frozenset(selected(project, selection)), max_workers, faults, rate)
        if live_html:
            from pipetree.report.live_page import LivePage

            simulation = replace(simulation, observer=LivePage(live_html, simulated=True))
        # A simulated run's own lines, such as "resuming run", would read as real.
        logging.getLogger("pipetree").setLevel(logging.WARNING)
        tally, played = Tally(), None
        if fail:
            played = simulation.with_failure_of(_failing(project, simulation.tables, fail))
            tally.add(seed, played)
        elif trace or live_html:
            played = simulation.with_seed(seed)
            tally.add(seed, played)
        else:
            shares = simulation.shares(range(seed, seed + (runs or 1000)))
            for each in output.tracked(simulation.tallies(shares), len(shares), "simulating"):
                tally.include(each)
        timeline = played.fake.timeline() if played and trace else None
        digest = played.digest if played else None
        if as_json:
            output.progress(_DISCLAIMER)
            output.json(_as_json(simulation, tally, timeline, digest if fail else None))
        else:
            _print(output, simulation, tally, timeline, digest if fail or trace else None)
    sys.exit(1 if tally.violations else 0)


def _failing(project: Project, chosen: frozenset[str], names: tuple[str, ...]) -> list[str]:
    tables = list(
        dict.fromkeys(table_named(project, name.strip()) for each in names for name in each.split(","))
    )
    for fqn in tables:
        if fqn not in chosen:
            raise PipetreeError(Code.NO_MATCH, f"{fqn} is not selected, so it cannot fail")
    return tables


def _as_json(simulation: "Simulation", tally: "Tally", timeline: str | None, digest: Digest | None) -> object:
    found: dict[str, object] = {
        "violations": [
            {"seed": seed, **each._asdict(), "replay": _replay(seed)} for seed, each in tally.violations
        ],
        **({"timeline": timeline.splitlines()} if timeline is not None else {}),
    }
    if digest:
        return digest_json(digest) | found
    counts = {key: getattr(tally, key) for key in ("runs", "clean", "recovered", "failed")}
    blockers = [
        dict(zip(("table", "blocks", "failures"), row, strict=True))
        for row in tally.blockers(simulation, _SHOWN)
    ]
    return counts | {"blockers": blockers} | found


def _print(
    output: Output, simulation: "Simulation", tally: "Tally", timeline: str | None, digest: Digest | None
) -> None:
    if timeline is not None:
        output.result(timeline + "\n")
    if digest:
        output.result(digest_text(digest) + "\n")
    else:
        output.result(
            f"{tally.runs:,} run(s): {tally.clean:,} clean, {tally.recovered:,} recovered, {tally.failed:,} failed\n"
        )
        if rows := [
            (fqn, f"{blocks:,}", f"{count:,}") for fqn, blocks, count in tally.blockers(simulation, _SHOWN)
        ]:
            output.result(
                columns([("a failure of", "blocks tables", "failed in runs"), *rows], right=(1, 2)) + "\n"
            )
    for seed, violation in tally.violations[:_SHOWN]:
        output.result(f"VIOLATED {violation}\n  replay: {_replay(seed)}")
    output.result(f"{len(tally.violations):,} violation(s)." if tally.violations else "Every invariant held.")
    output.result(_DISCLAIMER)


def _replay(seed: int) -> str:
    """The command as it was given, narrowed to one run."""
    context = click.get_current_context()
    words = ["pipetree", "simulate"]
    for parameter in context.command.params:
        name = str(parameter.name)
        given = context.get_parameter_source(name) is click.core.ParameterSource.COMMANDLINE
        if given and name not in ("runs", "seed", "trace", "live_html", "as_json"):
            value = context.params[name]
            value = (
                tuple(f"{key}={text}" for key, text in value.items()) if isinstance(value, dict) else value
            )
            for each in value if isinstance(value, tuple) else [value]:
                words += [parameter.opts[0]] if each is True else [parameter.opts[0], str(each)]
    return shlex.join([*words, "--seed", str(seed), "--runs", "1", "--trace"])
