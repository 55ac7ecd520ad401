"""The page in headless Chromium."""

import shutil

import pytest
from PIL import Image

from pytest_mangekyo import cli

from .support import save, score

NAME = "<script>document.title='run'</script>"
HOSTILE = "\"'></script><img src=x onerror=alert(1)>"


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    failed = {"test": HOSTILE, "case": HOSTILE, "device": "card", "outcome": "failed", "reason": HOSTILE}
    for day, value in enumerate((100, 123.4567, 110), 1):
        told = {"features": HOSTILE * (day > 1), "review": [HOSTILE], "driver": HOSTILE, "commit": f"c{day}"}
        rows = [
            score(score=value, device_name=NAME, **told),
            score(contract="membw_v3", device="other", device_name="W" * 300, curves={HOSTILE: [[1, 9], [64, 3]]}),
            score(tier="quick", device_name=NAME, unit=HOSTILE),
        ]
        save(folder, day, *rows, cases=[failed])
    Image.new("RGB", (30, 20)).save(folder / "fractal-card.png")
    page = folder / "report.html"
    assert cli.main(["report", str(folder / ".benchmarks"), f"--html={page}", f"--gpu-artifacts={folder}"]) == 0
    return page


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    if not (chromium := next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)):
        pytest.skip("needs Chromium: ci/install-packages chromium")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=chromium)


@pytest.fixture
def opened(browser, report):
    """Also fails the test if the page asks for anything, complains or opens a dialog."""
    events, contexts = [], []

    def open_page(width=1300, **settings):
        contexts.append(browser.new_context(viewport={"width": width, "height": 800}, offline=True, **settings))
        page = contexts[-1].new_page()
        for event in ("console", "pageerror", "dialog"):
            page.on(event, events.append)
        page.on("request", lambda request: request.url == report.as_uri() or events.append(request))
        page.goto(report.as_uri())
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert not events


def point(page, number):
    """Where that point of the first score's history is on the screen."""
    line = page.locator("#part1 .plot polyline").first
    line.scroll_into_view_if_needed()
    return line.evaluate(
        "(line, at) => { const {x, y} = line.points[at].matrixTransform(line.getScreenCTM()); return [x, y]; }", number
    )


def test_text_stays_text_and_nothing_is_fetched(opened):
    page = opened()
    assert (page.title(), page.locator("script").count()) == ("GPU report", 2)
    assert page.locator(".bar .label").first.inner_text() == NAME
    assert page.locator("img").evaluate_all("all => all.map(image => image.naturalWidth)") == [30]
    assert page.locator("h2").all_inner_texts() == ["Needs attention", "Formal scores", "Previews", "Gates", "Pictures"]
    assert HOSTILE in page.locator("#gates").inner_text()


def test_hovering_shows_exact_values(opened):
    page = opened()
    page.mouse.move(*point(page, 1))
    lines = page.locator("#tip").inner_text().splitlines()
    assert lines[:2] == ["123.4567 GB/s", NAME]
    assert {"commit c2", f"changed: features (none) → {HOSTILE}"} <= set(lines)
    page.locator(".bar").first.hover()
    assert "123.4567 GB/s\nthe best of 3 runs" in page.locator("#tip").inner_text()
    page.mouse.move(0, 0)
    assert page.locator("#tip").is_hidden()


def test_a_phone_needs_no_sideways_scrolling_and_a_tap_shows_a_value(opened):
    page = opened(width=340, has_touch=True)
    page.touchscreen.tap(*point(page, 2))
    assert page.locator("#tip").inner_text().startswith("110 GB/s")
    assert page.evaluate("document.documentElement.scrollWidth") == 340
    boxes = page.locator(".plot text, #tip").evaluate_all(
        "all => all.map(each => each.getBoundingClientRect().toJSON())"
    )
    assert all(box["left"] >= 0 and box["right"] <= 340 for box in boxes)


def luminance(colour):
    shares = [int(part) / 255 for part in colour.removeprefix("rgb(").removesuffix(")").split(",")]
    red, green, blue = (each / 12.92 if each <= 0.04045 else ((each + 0.055) / 1.055) ** 2.4 for each in shares)
    return 0.2126 * red + 0.7152 * green + 0.0722 * blue


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_both_schemes_have_the_contrast_that_wcag_asks_for(opened, scheme):
    page = opened(color_scheme=scheme)

    def shades(selector, name):
        script = "(all, name) => all.map(each => getComputedStyle(each)[name])"
        return [luminance(colour) for colour in set(page.locator(selector).evaluate_all(script, name))]

    (ground,) = shades(".card", "backgroundColor")
    assert (ground > 0.5) == (scheme == "light")
    for selector, name, least in (("main *", "color", 4.5), (".plot text", "fill", 4.5), ("polyline", "stroke", 3)):
        assert min((max(ground, each) + 0.05) / (min(ground, each) + 0.05) for each in shades(selector, name)) >= least
