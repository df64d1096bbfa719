"""The site in a real browser, from disk and with the network off."""

import json
import math
from contextlib import contextmanager
from datetime import UTC, datetime
from itertools import combinations

import pandas as pd
import pytest
import time_machine
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

import warn
from tests.office import HIGH, LOW, MONTHS, POPULATION, Scripted
from warn.report.links import district_page

HOSTILE = "</script><img src=x onerror=alert(1)>\"'&{{ 7*7 }}"
NAMES = ["Đà Nẵng", HOSTILE, "../../CON", "aru", "W" * 200, "Tiền Giang", "An Giang"]
NAMES += [f"Town {number}" for number in range(2, 55)]
PHONE = {"viewport": {"width": 360, "height": 640}, "has_touch": True, "is_mobile": True}
DESKTOP = {"viewport": {"width": 1280, "height": 800}}


@pytest.fixture(scope="module")
def archive(tmp_path_factory):
    """Đà Nẵng and the hostile district were warned of in January. Only the first rose, in February."""
    folder = tmp_path_factory.mktemp("site")
    features = [
        {
            "type": "Feature",
            "properties": {"name": name, "region": "<b>North" if y else "South"},
            "geometry": {"type": "Polygon", "coordinates": [[(x, y), (x + 1, y), (x + 1, y + 1), (x, y + 1), (x, y)]]},
        }
        for name, (y, x) in zip(NAMES, (divmod(number, 10) for number in range(len(NAMES))), strict=True)
    ]
    (folder / "map.geojson").write_text(json.dumps({"type": "FeatureCollection", "features": features}))
    cases = {("2020-02", NAMES[0]): HIGH, ("2020-03", NAMES[0]): 3 * HIGH, ("2020-03", "Town 54"): 40}
    table = pd.DataFrame(
        [(p, name, cases.get((p, name), LOW), POPULATION) for p in MONTHS.span("2017-01", "2020-03") for name in NAMES],
        columns=["time_period", "location", "disease_cases", "population"],
    )
    for last in ("2020-01", "2020-03"):
        job = warn.make_job(
            "dengue",
            title="<i>Dengue",
            source=[warn.FrameSource(function=lambda last=last: table[table.time_period <= last])],
            boundaries={"path": str(folder / "map.geojson"), "id": "name", "parent": "region"},
            model=Scripted(script={"2020-01": {NAMES[0]: "hll", HOSTILE: "hll"}}),
        )
        with time_machine.travel(datetime.combine(MONTHS.last_day(MONTHS.shift(last, 1)), datetime.min.time(), UTC)):
            assert warn.run_cycle(job, folder).problems == ()
    return folder / "bulletins"


@contextmanager
def visit(browser, archive, **device):
    """Start from the list of jobs. Any error, dialog, or request for anything but a file fails the test."""
    context, faults = browser.new_context(offline=True, **device), []
    page = context.new_page()
    page.on("console", lambda message: faults.append(message.text))
    for event in ("pageerror", "dialog"):
        page.on(event, faults.append)
    # Leaving a page aborts the pictures that it was still loading.
    page.on("requestfailed", lambda request: request.failure == "net::ERR_ABORTED" or faults.append(request))
    page.on("request", lambda request: request.url.startswith("file:") or faults.append(request.url))
    page.goto((archive / "index.html").as_uri())
    page.get_by_role("link", name="<i>Dengue").click()
    page.wait_for_load_state()
    yield page
    context.close()
    assert faults == []


def fits(page):
    page.wait_for_load_state()
    return page.evaluate("document.documentElement.scrollWidth") == page.viewport_size["width"]


@pytest.mark.parametrize("device", [PHONE, DESKTOP], ids=["phone", "desktop"])
def test_the_map_leads_to_a_district_its_warning_and_the_bulletin_that_gave_it(browser, archive, device):
    with visit(browser, archive, **device) as page:
        assert fits(page)
        shape, tip = page.locator('.shapes a[data-name="Đà Nẵng"]'), page.locator(".tip")
        shape.tap() if device is PHONE else shape.hover()
        expect(tip).to_contain_text("High. Latest report: 600 cases in Mar 2020")
        for _ in range(3):
            page.get_by_label("Earlier").press("Enter")
        expect(page.locator("#map h3")).to_contain_text("January 2020: reported")
        expect(shape).to_have_css("fill", "rgb(185, 229, 203)")
        page.get_by_label("Smooth surface").check()
        assert "#surface" in shape.evaluate("shape => getComputedStyle(shape).fill")
        page.get_by_label("Later").press("Enter")
        if device is DESKTOP:
            shape.hover()
        expect(tip).to_contain_text("High. 200 cases")
        shape.tap() if device is PHONE else shape.click()

        expect(page.locator("h1")).to_have_text("Đà Nẵng: high")
        assert fits(page)
        expect(page.locator("#warnings tbody")).to_contain_text("Came true")
        page.locator("#warnings tbody a").click()
        expect(page.locator("body")).to_contain_text("Forecast to reach high, February 2020")
        page.get_by_role("link", name="Now").click()
        expect(page.locator("#map")).to_be_visible()


@pytest.mark.parametrize("device", [PHONE, DESKTOP], ids=["phone", "desktop"])
@pytest.mark.parametrize(
    ("typed", "name", "outcome"), [("da nang", NAMES[0], "Came true"), ("<img", HOSTILE, "Did not")]
)
def test_a_search_leads_to_a_district_and_its_warnings_by_keyboard(browser, archive, device, typed, name, outcome):
    with visit(browser, archive, **device) as page:
        page.locator("#districts").get_by_role("searchbox").press_sequentially(typed)
        expect(page.locator("#districts tbody th")).to_have_text([name])
        page.keyboard.press("Enter")
        expect(page.locator("h1 bdi")).to_have_text(name)
        expect(page.locator("#warnings tbody")).to_contain_text(outcome)
        assert fits(page)


def test_tables_sort_and_show_more_and_every_page_fits_a_phone_with_names_as_text(browser, archive):
    with visit(browser, archive, **PHONE) as page:
        districts = page.locator("#districts")
        names = districts.locator("tbody th:visible")
        expect(names).to_have_count(50)
        districts.get_by_role("button", name="Show more (10)").click()
        expect(names).to_have_count(60)
        expect(names.nth(50).get_by_role("link")).to_be_focused()
        districts.get_by_role("button", name="Cases").click()
        assert names.all_inner_texts()[:2] == [NAMES[0], "Town 54"]
        districts.get_by_role("button", name="District").click()
        assert names.all_inner_texts()[2:8] == ["An Giang", "aru", NAMES[0], "Tiền Giang", "Town 2", "Town 3"]
        expect(page.get_by_text("This page has not been updated")).to_be_visible()  # It was built in 2020.
        site = archive / "dengue"
        for path in [*site.glob("*.html"), *site.glob("areas/*"), *site.glob("districts/[csw]*")]:
            page.goto(path.as_uri())
            assert fits(page), path
            assert page.locator("img, i, a b, body script:not([type])").count() == 0


def test_without_scripts_every_district_can_be_read_and_reached(browser, archive):
    with visit(browser, archive, java_script_enabled=False, **DESKTOP) as page:
        expect(page.locator("#districts tbody tr:visible")).to_have_count(len(NAMES))
        expect(page.locator("#map button:visible")).to_have_count(0)
        page.locator('.shapes a[data-name="Đà Nẵng"]').click()
        expect(page.locator(".chart path.count")).to_have_count(2)
        expect(page.locator("#warnings tbody")).to_contain_text("Came true")


def test_enter_opens_the_district_that_was_typed_and_back_keeps_the_search(browser, archive):
    with visit(browser, archive, **DESKTOP) as page:
        box = page.locator("#districts").get_by_role("searchbox")
        box.fill("an giang")
        box.press("Enter")
        expect(page.locator("h1 bdi")).to_have_text("An Giang")
        page.go_back()
        expect(box).to_have_value("an giang")
        expect(page.locator("#districts tbody th")).to_have_text(["An Giang"])


def test_a_print_has_every_row_or_says_that_a_filter_is_on(browser, archive):
    with visit(browser, archive, **DESKTOP) as page:
        page.emulate_media(media="print")
        expect(page.locator("#districts tbody tr:visible")).to_have_count(len(NAMES))
        page.emulate_media(media="screen")
        page.locator("#districts").get_by_role("searchbox").fill("giang")
        page.emulate_media(media="print")
        expect(page.get_by_text("Only rows that match: “giang” (2 / 60)")).to_be_visible()


def test_the_table_follows_the_maps_step_by_keyboard(browser, archive):
    with visit(browser, archive, **DESKTOP) as page:
        expect(page.locator("#districts .latest")).to_contain_text("March 2020")
        for _ in range(2):
            page.get_by_label("Earlier").press("Enter")
        expect(page.locator("#districts thead")).to_contain_text("February 2020: reported")
        expect(page.locator("#districts tbody tr", has_text=NAMES[0]).locator(".step")).to_have_text("High 200 cases")


@pytest.mark.parametrize("device", [PHONE, DESKTOP], ids=["phone", "desktop"])
def test_the_map_fits_one_screen_with_its_pins_apart_and_zooms_to_a_district(browser, archive, device):
    with visit(browser, archive, **device) as page:
        frame = page.locator("#map .window")
        assert frame.bounding_box()["height"] < device["viewport"]["height"]
        pins = [pin.bounding_box() for pin in page.locator("#map .priority b").all()]
        assert pins and all(math.dist((a["x"], a["y"]), (b["x"], b["y"])) > 15 for a, b in combinations(pins, 2))
        for _ in range(3):
            page.get_by_label("Zoom in").click()
        frame.scroll_into_view_if_needed()
        expect(page.locator('.shapes a[data-name="Đà Nẵng"]')).to_be_in_viewport()


def test_a_bulletin_links_to_its_districts_and_neighbours_with_no_public_url(browser, archive):
    with visit(browser, archive, **PHONE) as page:
        page.goto(min(archive.glob("dengue/2*/bulletin.html")).as_uri())
        expect(page.get_by_text("This is an old bulletin, of 29 February 2020.")).to_be_visible()
        page.get_by_role("link", name="Later").click()
        page.wait_for_url("**/2020-03*/bulletin.html")
        expect(page.get_by_text("old bulletin")).to_have_count(0)
        page.get_by_role("link", name=NAMES[0]).first.click()
        expect(page.locator("h1 bdi")).to_have_text(NAMES[0])


@pytest.mark.parametrize("device", [PHONE, DESKTOP], ids=["phone", "desktop"])
def test_every_kind_of_page_passes_an_accessibility_check(browser, archive, device):
    site = archive / "dengue"
    pages = [archive / "index.html", *site.glob("*.html"), *site.glob("2*/*.html"), min(site.glob("areas/*"))]
    with visit(browser, archive, **device) as page:
        for path in [*pages, site / district_page(NAMES[0])]:
            page.goto(path.as_uri())
            options = {"runOnly": ["wcag2a", "wcag2aa", "wcag21a", "wcag21aa"], "preload": False}
            results = Axe().run(page, options=options)
            assert results.violations_count == 0, (path, results.generate_report())
