import datetime as dt
import json
import shutil
from collections import Counter

import pytest
from playwright.sync_api import sync_playwright

from nfetc_jobs.lake import Lake
from nfetc_jobs.report.page import render, type_tree
from nfetc_jobs.report.summary import MOST_TYPES, Night, Summary
from tests.command_line import nfetc
from tests.marked_text import fill_lake, marked_document

EARLIER, DATE, LATER = (dt.date(2025, 3, day) for day in (1, 2, 3))
SCRIPT = "<script>alert(1)</script>"
PHONE = {"width": 360, "height": 740}
QUIET = [
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=["--disable-gpu", *QUIET])


@pytest.fixture
def open_page(browser):
    """Opens a file at phone width, and fails the test if the page logs, asks or fetches anything."""
    page, complaints = browser.new_page(viewport=PHONE), []
    for event in ("console", "pageerror", "dialog"):
        page.on(event, lambda what: complaints.append(what))
    page.on("request", lambda request: request.is_navigation_request() or complaints.append(request))

    def open_file(path):
        page.goto(path.as_uri())
        return page

    yield open_file
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]
    page.close()
    assert complaints == []


@pytest.fixture(scope="module")
def report(spark, tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    night = [
        marked_document("a", "[Ada|/person/actor] and [Bo|/person/actor] met.\n" + "[Bo|/person/actor] " * 5),
        marked_document("b", f"[Ada|/person/actor] saw {SCRIPT} in [Oslo|/location/gpe]. {'w' * 3000}", title=SCRIPT),
        marked_document(SCRIPT, "[<img src=x onerror=alert(1)>|/person] left."),
    ]
    nights = {EARLIER: [marked_document("c", "[Oslo|/location/gpe] slept.")], DATE: night, LATER: night[:1]}
    reasons = ["bad JSON at byte 7", "bad JSON at byte 91", SCRIPT]
    quarantine = [{"crawl_date": DATE, "file": "a" * 200, "line": 4, "reason": reason} for reason in reasons]
    lake = fill_lake(Lake(spark, folder / "lake"), nights, quarantine)
    nfetc("report", "--lake", lake.root, "--date", DATE, "--out", folder / "new" / "report.html")
    return folder / "new" / "report.html"


def rows(page, table):
    return [row.locator("td").all_inner_texts() for row in page.locator(f"{table} tr:has(td):visible").all()]


def test_clicking_into_the_picture_reaches_names_ranked_by_documents(open_page, report):
    page = open_page(report)
    page.locator(".icicle a:visible", has_text="person").click()
    assert "9 mentions, 90.0% of the night's. 1 have no finer type" in page.locator(".panel:visible").inner_text()
    page.locator(".icicle a:visible", has_text="actor").click()
    assert rows(page, ".names") == [["Ada", "2"], ["Bo", "1"]]
    page.locator("a:visible", has_text="All types").click()
    assert page.locator(".panel:visible").get_attribute("id") == "all-types"


def test_crawled_markup_is_shown_as_text(open_page, report):
    page = open_page(report)
    assert page.locator("script, img").count() == 0
    assert page.locator("#articles").inner_text().count(SCRIPT) == 3
    assert "<img src=x onerror=alert(1)>" in page.locator("#types").inner_text()


def test_pointing_at_a_mention_shows_its_scores(open_page, report):
    mention = open_page(report).locator("mark", has_text="Oslo")
    tooltip = "mark => getComputedStyle(mark, '::before').content"
    assert mention.evaluate(tooltip) == "none"
    mention.hover()
    assert "0.50  /location/gpe" in mention.evaluate(tooltip)


def test_the_night_is_set_against_earlier_nights_only(open_page, report):
    page = open_page(report)
    assert [row[:2] for row in rows(page, ".nights")] == [[str(DATE), "3"], [str(EARLIER), "1"]]
    assert rows(page, ".shifts")[0] == ["/location/gpe", "100.0%", "10.0%"]


def test_quarantine_reasons_are_grouped_and_counted(open_page, report):
    counted = [(reason.splitlines()[0], count) for reason, count in rows(open_page(report), "#quarantine")]
    assert counted == [("bad JSON at byte 7", "2"), (SCRIPT, "1")]


def test_a_date_that_was_never_run_is_an_error(report, tmp_path):
    arguments = ["--lake", report.parents[1] / "lake", "--date", "2024-01-01", "--out", tmp_path / "report.html"]
    assert "no documents of 2024-01-01" in nfetc("report", *arguments, exit_code=2).stderr
    assert not list(tmp_path.iterdir())


def test_a_night_without_mentions_still_has_a_page():
    assert "No mentions were found" in render(Summary([Night(EARLIER), Night(DATE, skipped=1)], {}, [], 0, []))


def test_rare_types_leave_the_picture_but_not_their_parents_count():
    top, parent, *leaves = type_tree(Counter({f"/thing/{number}": 1 for number in range(1_000)}))
    assert (top.count, parent.count, len(leaves)) == (1_000, 1_000, MOST_TYPES)


@pytest.mark.slow
def test_a_report_of_real_news(open_page, spark, shared_data, tmp_path):
    damaged = tmp_path / "damaged.jsonl"
    damaged.write_text(json.dumps({"id": "x", "text": "They met in Oslo."}) + "\nnot JSON\n")
    nfetc("run", shared_data / "news" / "worldwide_gold.jsonl.gz", "--lake", tmp_path / "lake", "--date", EARLIER)
    night = ["--lake", tmp_path / "lake", "--date", DATE]
    nfetc("run", shared_data / "news" / "allsides.jsonl.gz", damaged, *night)
    nfetc("report", *night, "--out", tmp_path / "report.html")
    page = open_page(tmp_path / "report.html")
    assert page.locator("article").count() == 6
    assert [count for _, count in rows(page, "#quarantine")] == ["1"]
    page.locator(".icicle a:visible", has_text="person").first.click()
    assert any("Trump" in name for name, _ in rows(page, ".names"))
    assert (tmp_path / "report.html").stat().st_size < 1_000_000
