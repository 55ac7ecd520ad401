"""Opens a report in headless Chromium."""

import shutil

import pytest


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    if not (chromium := next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)):
        pytest.skip("needs Chromium: ci/install-packages chromium")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=chromium)


@pytest.fixture
def browse(browser):
    """Also fails the test if the page asks for anything, complains or opens a dialog."""
    events, contexts = [], []

    def open_page(path, width=1300, **settings):
        contexts.append(browser.new_context(viewport={"width": width, "height": 800}, offline=True, **settings))
        page = contexts[-1].new_page()
        for event in ("console", "pageerror", "dialog"):
            page.on(event, events.append)
        page.on("request", lambda request: request.url == path.as_uri() or events.append(request))
        page.goto(path.as_uri())
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert not events


def verdicts(page):
    """By card."""
    return dict(zip(*(page.locator(f".health {part}").all_inner_texts() for part in ("h3", ".verdict")), strict=True))
