"""The playground in Chromium, for its tests and its benchmarks."""

import json
import os
import shutil
import subprocess
import sys
from contextlib import contextmanager

CHROMIUM = os.environ.get("RECALLNET_CHROMIUM") or shutil.which("chromium") or shutil.which("google-chrome")

_PYTHON = os.environ.get("RECALLNET_PYTHON", sys.executable)  # Another install to serve from.
_SEEDED = "{ let seed = 2027; Math.random = () => (seed = (seed * 48271) % 2147483647) / 2147483647; }"
_QUIET = [
    "--disable-gpu",
    "--disable-quic",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


@contextmanager
def served(*words):
    """Run `recallnet play`, and yield its address and its process."""
    command = [_PYTHON, "-m", "recallnet", "play", *map(str, words), "--no-browser", "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        try:
            yield json.loads(process.stdout.readline())["url"], process
        finally:
            process.terminate()


@contextmanager
def chromium():
    from playwright.sync_api import sync_playwright

    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=CHROMIUM, args=_QUIET) as browser,
    ):
        yield browser


def open_page(browser, url, name, **options):
    """A new tab on one of the pages, once it is ready. Its `problems` gather what the console reports."""
    page = browser.new_context(**{"viewport": {"width": 1200, "height": 1000}, **options}).new_page()
    page.add_init_script(_SEEDED)
    page.problems = []
    page.on("console", lambda message: message.type == "error" and page.problems.append(message.text))
    page.on("pageerror", lambda error: page.problems.append(str(error)))
    page.on(
        "request",
        lambda r: r.url.startswith((url.split("?")[0], "data:", "blob:")) or page.problems.append(r.url),
    )
    page.goto(f"{url}#{name}")
    page.wait_for_selector(f"#{name}-page[data-ready]", timeout=120_000)
    return page


def stroke(page, canvas, *points):
    """Drag the mouse through points that are given as shares of the canvas."""
    (target := page.locator(canvas)).scroll_into_view_if_needed()
    box = target.bounding_box()
    for i, (x, y) in enumerate(points):
        page.mouse.move(box["x"] + x * box["width"], box["y"] + y * box["height"], steps=4 if i else 1)
        if not i:
            page.mouse.down()
    page.mouse.up()
