"""Results of tests in the XML that CI services read."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

from pipetree.errors import Code, PipetreeError
from pipetree.report.text import brief, printable


class Tested(NamedTuple):
    table: str
    name: str
    failure: str | None
    seconds: float = 0


def write_junit(file: Path, results: Sequence[Tested]) -> None:
    failures = sum(each.failure is not None for each in results)
    suites = ElementTree.Element("testsuites")
    suite = ElementTree.SubElement(
        suites, "testsuite", name="pipetree", tests=str(len(results)), failures=str(failures)
    )
    for table, name, failure, seconds in results:
        case = ElementTree.SubElement(
            suite, "testcase", classname=table, name=_text(name), time=f"{seconds:.3f}"
        )
        if failure is not None:
            ElementTree.SubElement(case, "failure", message=_text(brief(failure))).text = _text(failure)
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        ElementTree.ElementTree(suites).write(file, "utf-8", xml_declaration=True)
    except OSError as error:
        raise PipetreeError(Code.CANNOT_WRITE, f"cannot write there: {error.strerror}", str(file)) from None


def _text(text: str) -> str:
    """XML can hold neither control codes nor these two."""
    return printable(text).replace("\ufffe", "\ufffd").replace("\uffff", "\ufffd")
