"""A real Chromium that fails a test on any console error or network request."""

import shutil
from contextlib import contextmanager

import pytest
from playwright.sync_api import sync_playwright

WIDE = {"width": 1280, "height": 900}
NARROW = {"width": 390, "height": 800}
# The headless shell opens a page in a third of the processor time.
_PROGRAMS = ("chromium-headless-shell", "chromium", "chromium-browser", "google-chrome")


@contextmanager
def chromium():
    """Keep it in a module-scoped fixture: while it is open, its thread can't start an event loop."""
    program = next(filter(None, map(shutil.which, _PROGRAMS)), None)
    if program is None:
        pytest.skip("Chromium is not on PATH")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program)
        yield browser
        browser.close()


@contextmanager
def visit(browser, path, **options):
    """Open a file. The options are Playwright's: viewport, color_scheme, java_script_enabled and so on."""
    context = browser.new_context(**{"viewport": WIDE, "offline": True, **options})
    context.set_default_timeout(15_000)
    page = context.new_page()
    problems = []
    page.on("console", lambda said: said.type in ("error", "warning") and problems.append(said.text))
    page.on("pageerror", lambda error: problems.append(str(error)))
    page.on("request", lambda sent: sent.url.startswith(("file:", "data:")) or problems.append(sent.url))
    try:
        page.goto(path.as_uri())
        yield page
    finally:
        context.close()
    assert not problems, problems


def overflows(page):
    """Whether the page as a whole scrolls sideways."""
    return page.evaluate("document.documentElement.scrollWidth > document.documentElement.clientWidth")
