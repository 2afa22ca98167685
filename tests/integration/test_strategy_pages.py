"""Each strategy's page shows a declaration, batches and what they leave. Here they are run."""

import re

import pytest
import yaml

from tests.helpers import ROOT, code_blocks


def tables_of(page):
    for label, table in re.findall(
        r"^\*\*(Batch|Table)\b.*\n\n((?:\|.*\n)+)", page.read_text(), re.MULTILINE
    ):
        header, _, *rows = (
            [cell.strip(" `") for cell in line.split("|")[1:-1]] for line in table.splitlines()
        )
        yield label, header, rows


@pytest.mark.parametrize("name", ["replace", "append", "scd1", "scd2", "any-order"])
def test_the_page_shows_what_happens(lake, name):
    page = ROOT / "docs" / "strategies" / f"{name}.md"
    lake.table(**yaml.safe_load(code_blocks(page, "yaml")[0]))
    shown = {None: "NULL", True: "true", False: "false"}
    runs, checked = {}, 0
    for label, header, rows in tables_of(page):
        if label == "Batch":
            values = (", ".join(cell if cell.isdigit() else repr(cell) for cell in row) for row in rows)
            lake.put(", ".join(f"({row})" for row in values), ", ".join(header))
            runs[max(lake.rows("_updated_at"))[0]] = f"run {len(runs) + 1}"
            continue
        found = [
            [str(runs.get(cell, cell)) if type(cell) in (int, str) else shown[cell] for cell in row]
            for row in lake.rows(", ".join(header))
        ]
        assert sorted(found) == sorted(rows)
        checked += 1
    assert checked == 2
