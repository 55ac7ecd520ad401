"""The page in headless Chromium."""

import json
import platform
from functools import partial

import pytest
from PIL import Image

from pytest_mangekyo import cli

from ..browser import verdicts
from .support import case, record, save, score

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
            score(
                contract="membw_v3",
                device="other",
                device_name="W" * 300,
                curves={HOSTILE: [[1, 9], [64, 3]], "write": [[2, 8], [32, 5]]},
            ),
            score(tier="quick", device_name=NAME, unit=HOSTILE, driver=HOSTILE),
        ]
        save(folder, day, *rows, cases=[failed])
    Image.new("RGB", (30, 20)).save(folder / "fractal-card.png")
    page = folder / "report.html"
    assert cli.main(["report", str(folder / ".benchmarks"), f"--html={page}", f"--gpu-artifacts={folder}"]) == 0
    return page


@pytest.fixture
def opened(browse, report):
    return partial(browse, report)


@pytest.fixture
def reported(mangekyo, browse, tmp_path):
    """The page of `mangekyo report`."""

    def open_page(*arguments):
        assert mangekyo("report", *arguments).status == 0
        return browse(tmp_path / "gpu-report.html")

    return open_page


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
    assert page.locator("td.device").first.inner_text() == f"{NAME} on bench"
    assert page.locator("img").evaluate_all("all => all.map(image => image.naturalWidth)") == [630]
    parts = ["Cards", "Tests", "Inventory", "Formal scores", "Previews", "Pictures"]
    assert page.locator("h2").all_text_contents() == parts
    assert all(HOSTILE in page.locator(part).inner_text() for part in ("h1", "#cards", "#tests", "#inventory"))


def test_two_hosts_with_one_model_are_two_cards_and_one_fails(reported, tmp_path):
    save(tmp_path, 1, score(host="rack1"), cases=[case("test_add", "failed", reason="3 differ")], host="rack1")
    save(tmp_path, 2, score(host="rack2"), cases=[case("test_add")], host="rack2")
    page = reported()
    assert page.locator("h1").inner_text() == "Example Card on rack1: test_add failed"
    assert verdicts(page) == {"Example Card on rack1": "FAIL", "Example Card on rack2": "PASS"}
    assert page.locator("#tests td").all_inner_texts() == ["failed", "passed"]
    grid = page.locator("#tests").bounding_box()
    assert grid["y"] + grid["height"] < page.viewport_size["height"]


def test_a_newest_run_that_is_slower_is_the_headline(reported, tmp_path):
    for day, seconds in enumerate((1e-3, 1e-3, 1.25e-3)):
        save(tmp_path, day, score(seconds), cases=[case("test_copy", case="copy_v1-formal")])
    page = reported()
    assert page.locator("h1").inner_text() == "Example Card on bench: Copy is 20% slower than before"
    assert verdicts(page) == {"Example Card on bench": "WARN"}
    assert page.locator("#tests td, td.score, td.before").all_inner_texts() == ["slower", "800.0 GB/s", "20% slower"]


def test_a_rendered_workload_has_its_picture_or_the_reason(reported, tmp_path):
    save(tmp_path, 1, score(image=[1280, 720], host=platform.node()))
    assert "No picture of copy from Example Card" in reported().locator("#pictures").inner_text()
    (folder := tmp_path / ".pytest_cache/d/gpu-artifacts").mkdir(parents=True)
    Image.new("RGB", (1280, 720)).save(folder / "copy-card.png")
    pictures = reported().locator("#pictures")
    assert pictures.locator("img").bounding_box()["width"] > 560
    assert "No picture" not in pictures.inner_text()


def test_the_originals_records_are_marked_and_neither_ranked_nor_reviewed(reported, tmp_path):
    theirs = {"appVersion": "0.2.6", "workload": "gpu_burn", "workloadVersion": "gpu_burn_v3", "throttlePct": 30}
    records = [record(f"2026-03-0{day} 12:00:00", value) | theirs for day, value in ((1, 70), (2, 7))]
    (tmp_path / "results.json").write_text(json.dumps(records))
    save(tmp_path, 1, score())
    page = reported(".benchmarks", "results.json")
    assert page.locator("h1").inner_text() == "Nothing is wrong with the card"
    assert page.locator("#originals h2").inner_text() == "The original's records"
    assert "7.000 GB/s" in page.locator("#originals").inner_text()
    assert page.locator("td.score").all_inner_texts() == ["1,000 GB/s"]
    assert "review" not in page.locator("main").text_content()


def test_a_chart_gives_its_values_by_keyboard_and_to_a_screen_reader(opened):
    page = opened()
    chart = page.get_by_role("slider", name="Score over time, GB/s").first
    for _ in range(30):
        page.keyboard.press("Tab")
        if chart.evaluate("chart => chart === document.activeElement"):
            break
    told = [chart.get_attribute("aria-valuetext")]
    for key in ("ArrowLeft", "Home", "ArrowLeft", "End"):
        page.keyboard.press(key)
        told.append(chart.get_attribute("aria-valuetext"))
    assert [each.partition(" GB/s")[0] for each in told] == ["110", "123.4567", "100", "100", "110"]
    assert page.locator(".readout").first.inner_text() == told[-1]

    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    table = page.locator(".values table").first
    table.wait_for()
    assert table.locator("td:first-child").all_inner_texts() == ["100 GB/s", "123.4567 GB/s", "110 GB/s"]


def test_up_and_down_go_to_the_nearest_point_of_another_line(opened):
    chart = opened().get_by_role("slider", name="Bandwidth").first
    chart.press("ArrowDown")
    assert chart.get_attribute("aria-valuetext").split() == ["5,", "write;", "at", "32"]


def test_pointing_shows_exact_values(opened):
    page = opened()
    page.mouse.move(*point(page, 1))
    told = page.locator(".readout").first.inner_text()
    assert told.startswith(f"123.4567 GB/s, {NAME}")
    assert all(part in told for part in ("commit c2", f"changed: features (none) -> {HOSTILE}"))


def test_a_phone_needs_no_sideways_scrolling_and_a_tapped_value_stays(opened):
    page = opened(width=340, has_touch=True)
    for number, value in ((0, "100 GB/s"), (2, "110 GB/s")):
        x, y = point(page, number)
        page.touchscreen.tap(x, y - 12)
        page.evaluate("scrollBy(0, 20)")
        assert page.locator(".readout").first.inner_text().startswith(value)
    assert page.evaluate("document.documentElement.scrollWidth") == 340
    boxes = page.locator(".plot text").evaluate_all("all => all.map(each => each.getBoundingClientRect().toJSON())")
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

    (ground,) = shades(".panel", "backgroundColor")
    assert (ground > 0.5) == (scheme == "light")
    for selector, name, least in (
        ("h1, main :not(.verdict)", "color", 4.5),
        (".plot text", "fill", 4.5),
        ("polyline", "stroke", 3),
    ):
        assert min((max(ground, each) + 0.05) / (min(ground, each) + 0.05) for each in shades(selector, name)) >= least
