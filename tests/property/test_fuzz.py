"""Seeded damage to good input gives a result or a PT error, and nothing else."""

import random
import re
import shutil
from collections import Counter

import pytest

from pipetree import PipetreeError
from pipetree.graph.project import load_project
from pipetree.graph.python_reads import python_reads
from pipetree.graph.selection import Selection, select_tables
from pipetree.graph.sql_reads import sql_reads
from tests.helpers import ROOT, SHOP

JUNK = [
    *"+*,:.-[]{}()'\"`&!|>#%@?\\\t\n\0é\ud800",
    "~",
    "<<: ",
    "${x}",
    "${",
    "/*",
    "--",
    "- ",
    "1e999",
    "tag:",
]


def damaged(text, count):
    draw, pieces = random.Random(text), re.findall(r"\w+|\s+|.", text)
    for _ in range(count):
        changed = list(pieces)
        for _ in range(draw.randint(1, 3)):
            at = draw.randrange(len(changed))
            changed[at : at + draw.randint(0, 2)] = [draw.choice(draw.choice([JUNK, pieces, [""]]))]
        yield "".join(changed)


def outcome(call, *arguments):
    try:
        call(*arguments)
    except PipetreeError as error:
        return error.code
    return "result"


def test_selectors():
    project = load_project(SHOP / "pipeline.yaml")
    texts = damaged("+order_lines+,tag:daily gold.*  source:crm.*+ orders,visits", 3000)
    seen = Counter(
        outcome(select_tables, project, Selection((text,), exclude=(text[:12],))) for text in texts
    )
    assert {"result", "PT3001", "PT3003", "PT3006"} <= seen.keys()


@pytest.mark.parametrize("source", [SHOP, ROOT / "pipetree" / "starter"])
def test_pipeline_files(folder, source):
    shutil.copytree(source / "logic", folder.path / "logic")
    seen = Counter(
        outcome(load_project, folder.write("pipeline.yaml", text.encode(errors="surrogatepass")))
        for text in damaged((source / "pipeline.yaml").read_text(), 700)
    )
    assert {"result", "PT1002", "PT1004", "PT1006", "PT1009"} <= seen.keys()


@pytest.mark.parametrize("file", sorted((SHOP / "logic").glob("*.*")), ids=lambda file: file.name)
def test_logic(file):
    read = sql_reads if file.suffix == ".sql" else python_reads
    found = map(read, damaged(file.read_text(), 500))
    assert {bool(each.unreadable or each.unparsable) for each in found} == {True, False}
