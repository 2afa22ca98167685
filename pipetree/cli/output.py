"""Where a command's text goes: results to stdout, all else to stderr, and nothing as a control code."""

import io
import json
import logging
import os
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from typing import TYPE_CHECKING, TypeVar

import click

from pipetree.errors import PipetreeError
from pipetree.executor.attempt import current_attempt
from pipetree.masking import masked
from pipetree.report.text import printable

if TYPE_CHECKING:
    from rich.console import Console

T = TypeVar("T")


class Output:
    def __init__(self) -> None:
        self._stdout, self._stderr = sys.stdout, sys.stderr
        if isinstance(self._stdout, io.TextIOWrapper):
            # As stderr does, where the locale lacks a character.
            self._stdout.reconfigure(errors="backslashreplace")
        self._console: Console | None = None
        self.is_terminal = self._stderr.isatty() and os.environ.get("TERM") != "dumb"

    def console(self) -> "Console":
        """From now on progress goes through it, so that lines appear above a live view."""
        from rich.console import Console

        self._console = Console(file=self._stderr, markup=False, highlight=False, emoji=False)
        return self._console

    def result(self, text: str) -> None:
        click.echo(printable(text), file=self._stdout)

    def data(self, text: str) -> None:
        """For another program, which needs each character as it is."""
        click.echo(
            printable(text) if self._stdout.isatty() else masked(text),
            file=self._stdout,
            nl=False,
            color=True,
        )

    def json(self, value: object, *, has_own_keys: bool = True) -> None:
        """Under pipetree's own keys, a table's name, a status and a code are never masked."""
        kept = ("name", "status", "code") if has_own_keys else ()
        click.echo(json.dumps(_masked(value, kept), indent=2, default=str), file=self._stdout)

    def progress(self, text: str) -> None:
        if self._console:
            self._console.print(printable(text), soft_wrap=True)
        else:
            click.echo(printable(text), file=self._stderr)

    def confirms(self, yes: bool) -> bool:
        """Without --yes it asks, on a terminal only."""
        if not yes and sys.stdin.isatty() and self._stderr.isatty():
            click.echo("Go ahead? [y/N] ", file=self._stderr, nl=False)
            yes = sys.stdin.readline().strip().lower() in ("y", "yes")
        if not yes:
            self.result("Nothing was changed. To do this, add --yes.")
        return yes

    def tracked(self, steps: Iterator[T], count: int, label: str) -> Iterator[T]:
        """Shows a progress bar, on a terminal only."""
        hidden = not self._stderr.isatty()
        with click.progressbar(steps, count, label=label, file=self._stderr, hidden=hidden) as bar:
            yield from bar


def _masked(value: object, kept: tuple[str, ...]) -> object:
    if isinstance(value, dict):
        return {key: each if key in kept else _masked(each, kept) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [_masked(each, kept) for each in value]
    return masked(value) if isinstance(value, str) else value


@contextmanager
def command_output(*, verbose: bool = False, as_json: bool = False) -> Iterator[Output]:
    """Ends the command with exit code 1 on a refusal."""
    output = Output()
    prints = _Prints(output, verbose)
    try:
        with _logging_to(output, verbose), redirect_stdout(prints), redirect_stderr(prints):
            yield output
    except PipetreeError as error:
        if verbose and error.__cause__:
            output.progress("".join(traceback.format_exception(error.__cause__)))
        for problem in error.problems:
            output.progress(f"error: {problem}")
        if as_json:
            output.json({"exit_code": 1, "error": {"code": error.code, "message": str(error)}})
        sys.exit(1)
    finally:
        prints.close()


class _Prints(io.TextIOBase):
    """What logic files and libraries print: labelled with its table under --verbose, otherwise dropped."""

    encoding = "utf-8"

    def __init__(self, output: Output, verbose: bool) -> None:
        self._output = output
        self._verbose = verbose
        self._unfinished: dict[str | None, str] = {}

    def write(self, text: str) -> int:
        if self._verbose:
            attempt = current_attempt.get()
            table = attempt.table.fqn if attempt else None
            *lines, self._unfinished[table] = (self._unfinished.get(table, "") + text).split("\n")
            for line in lines:
                self._show(table, line)
        return len(text)

    def close(self) -> None:
        while self._unfinished:
            table, line = self._unfinished.popitem()
            if line:
                self._show(table, line)

    def _show(self, table: str | None, line: str) -> None:
        self._output.progress(f"[{table}] {line}" if table else line)


class _Handler(logging.Handler):
    def __init__(self, output: Output) -> None:
        super().__init__()
        self._output = output

    def emit(self, record: logging.LogRecord) -> None:
        self._output.progress(
            ("warning: " if record.levelno >= logging.WARNING else "") + record.getMessage()
        )


@contextmanager
def _logging_to(output: Output, verbose: bool) -> Iterator[None]:
    logger, handler = logging.getLogger("pipetree"), _Handler(output)
    level = logger.level
    logger.addHandler(handler)
    logger.setLevel(logging.DEBUG if verbose else logging.INFO)
    try:
        yield
    finally:
        logger.removeHandler(handler)
        logger.setLevel(level)
