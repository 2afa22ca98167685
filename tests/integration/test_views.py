"""The live view on a pseudo-terminal, and the page in a browser."""

import os
import pty
import re
import shutil
import subprocess
import sys
import threading

import pytest
from playwright.sync_api import expect, sync_playwright

from pipetree import run_pipeline
from pipetree.report.live_page import LivePage
from pipetree_fakes import FakeAdapter, Fault

HOSTILE = "<script>alert(1)</script> [red]x[/red] \x1b[2J"
# Its first write of t.a fails, and t.b waits for a line on stdin.
PROGRAM = f"""
import sys
from pipetree import api
from pipetree.cli.main import main
from pipetree_fakes import FakeAdapter, Fault

class Waiting(FakeAdapter):
    def run_table(self, table, **options):
        if table.name == "b":
            sys.stdin.readline()
        return super().run_table(table, **options)

api.default_adapter = lambda: Waiting(Fault("t.a", TimeoutError({HOSTILE!r})))
main()
"""


@pytest.mark.parametrize("no_color", ["", "1"])
def test_the_live_view(folder, no_color):
    folder.pipeline({"t.a": {}, "t.b": {}}, defaults={"retry": {"base_delay": 3}})
    ours, theirs = pty.openpty()
    env = os.environ | {"TERM": "xterm", "CI": "", "NO_COLOR": no_color, "COLUMNS": "160"}
    command = [sys.executable, "-c", PROGRAM, "run", "--config", folder.config]
    with subprocess.Popen(command, stdin=theirs, stderr=theirs, stdout=subprocess.PIPE, env=env) as run:
        os.close(theirs)
        shown = b""
        while "1/2" not in shown.decode(errors="ignore"):
            shown += os.read(ours, 4096)
        os.write(ours, b"\n")
        assert b"1 succeeded, 1 retried" in run.stdout.read()
    os.close(ours)
    text = shown.decode(errors="ignore")
    assert re.search(r"▶ t\.b  \d\.\ds", text)
    assert re.search(r"↻ t\.a  retry in \ds after TimeoutError: <script>.*\[red\]x\[/red\] \\x1b\[2J", text)
    assert ("\x1b[2J" in text, "\x1b[36m" in text) == (False, not no_color)


def test_the_page_follows_a_run_in_a_browser(folder):
    folder.graph(a="", b="a", c="b", d="")
    go, path = threading.Event(), folder.path / "new" / "run.html"

    class Waiting(FakeAdapter):
        def run_table(self, table, **options):
            if table.name == "b":
                go.wait()
            return super().run_table(table, **options)

    options = {"adapter": Waiting(Fault("t.b", ValueError(HOSTILE))), "observer": LivePage(path)}
    threading.Thread(target=run_pipeline, args=[folder.config], kwargs=options, daemon=True).start()
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        trouble, requests = [], set()
        for kind in ("console", "pageerror", "dialog"):
            page.on(kind, lambda event: trouble.append(event))
        page.on("request", lambda request: requests.add(request.url))
        page.goto(path.as_uri())
        expect.set_options(timeout=30_000)
        expect(page.locator('svg [href="#t.b"]')).to_contain_text("▶ running")
        expect(page.locator('svg [href="#t.c"]')).to_contain_text("waiting")
        go.set()
        expect(page.locator("#verdict")).to_contain_text("failed")
        expect(page.locator('svg [href="#t.c"]')).to_contain_text("upstream_failed")
        expect(page.locator('[id="t.b"]')).to_contain_text("<script>alert(1)</script>")
        assert page.locator(".critical td:first-child").all_inner_texts() == ["t.a ★", "t.b ★"]
    assert (trouble, requests, "reload" in path.read_text()) == ([], {path.as_uri()}, False)


def test_simulate_draws_the_page_and_one_that_cannot_be_written_only_warns(folder):
    folder.graph(a="")
    assert folder.cli("simulate", "--live-html", folder.path / "run.html").exit_code == 0
    assert "This is a simulation" in (folder.path / "run.html").read_text()
    result = folder.cli("simulate", "--live-html", folder.config / "run.html")
    assert (result.exit_code, "cannot be written" in result.stderr) == (0, True)


def test_the_docs_of_500_tables_are_searched_and_followed_by_keyboard(folder):
    hostile = f"</script><img src=x onerror=alert(2)> <!-- {HOSTILE} {{{{ 7 * 7 }}}}"
    tables = {"raw.t0": {"sql": "SELECT 1 AS id, 2 AS amount", "description": hostile}}
    for number in range(1, 500):
        parent = "raw.t0" if number < 100 else f"mart.t{number // 2}"
        tables[f"mart.t{number}"] = {"sql": f"SELECT id, amount + 1 AS amount FROM {parent} -- </pre><b>"}
    tables["mart.t499"] |= {
        "columns": {"amount": {"description": f"Net revenue {hostile}"}},
        "checks": [{"unique": "id"}],
    }
    folder.pipeline(tables)
    path = folder.path / "site/docs.html"
    assert folder.cli("docs", "--out", path).exit_code == 0
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        trouble, requests = [], set()
        for kind in ("console", "pageerror", "dialog"):
            page.on(kind, lambda event: trouble.append(event))
        page.on("request", lambda request: requests.add(request.url.partition("#")[0]))
        page.goto(path.as_uri())
        expect(page.locator("main")).to_contain_text("500 table(s)")
        page.keyboard.type("/net revenue")
        expect(page.locator("#count")).to_have_text("1 table(s)")
        page.keyboard.press("Enter")
        expect(page.locator("tr[aria-current]")).to_contain_text("<img src=x onerror=alert(2)>")
        assert page.locator(".neighbours a").all_inner_texts() == ["mart.t249"]
        for name in ("mart.t249", "mart.t124", "mart.t62", "raw.t0"):
            page.keyboard.press("Tab")
            page.keyboard.press("Enter")
            expect(page.locator("h1")).to_have_text(name)
            expect(page.locator("tr[aria-current] th")).to_have_text("amount")
        expect(page.locator("#description")).to_have_text(hostile.replace("\x1b", r"\x1b"))
        for width in (1280, 375):
            page.set_viewport_size({"width": width, "height": 800})
            page.screenshot(path=folder.path / f"{width}.png", full_page=True)
            assert page.evaluate("document.documentElement.scrollWidth") <= width
        assert page.locator("img, b").count() == 0
    assert (trouble, requests) == ([], {path.as_uri()})
