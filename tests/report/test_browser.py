"""The page in Chromium."""

import shutil

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import sync_playwright

from syncap.syntax.trees import read_tree
from tests.report.factories import MARKUP, artifact, built, change_rows, rows_of

CHROMIUM = shutil.which("chromium")
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="chromium is not installed")


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM)


@pytest.fixture
def visit(browser):
    """Opens a report, and fails the test if the page asks for anything or raises an error."""
    page, requests, faults = browser.new_page(offline=True), [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("pageerror", lambda error: faults.append(error))
    page.on("console", lambda message: faults.append(message.text))

    def open_report(folder):
        page.goto((folder / "report.html").as_uri())
        return page

    yield open_report
    assert [url for url in requests if not url.startswith("data:")] == [page.url]
    assert not faults
    page.close()


def test_the_gallery_sorts_by_worst_ted_and_worst_cos(visit, record):
    rng = np.random.default_rng(0)
    for system in record.systems:
        scores = {"ted": [None, *rng.permutation(8)], "cos": rng.uniform(-1, 1, 9)}
        change_rows(record, system, exemplar=list("abcdefghi"), **scores)
    page = visit(built(record))
    first = page.locator(".exemplar").all_text_contents()
    for system in ("scvc", "a"):
        page.select_option("#system", system)
        for metric, descending in (("ted", True), ("cos", False)):
            page.select_option("#order", metric)
            shown = page.locator(f"[data-system={system}] .{metric}").all_text_contents()
            values = [float(text) for text in shown if text != "–"]
            assert len(values) > 4 and values == sorted(values, reverse=descending)
            assert "–" not in shown[: len(values)]
    page.select_option("#order", "")
    assert page.locator(".exemplar").all_text_contents() == first


def test_markup_stays_text(visit, record):
    change_rows(record, "scvc", caption=[MARKUP] * 9)
    path = artifact(record, "scvc", "parse") / "outputs.parquet"
    pd.read_parquet(path).assign(caption=MARKUP, tree='(ROOT (NN "><b>x</b>))').to_parquet(path)
    page = visit(built(record))
    assert set(page.locator("[data-system=scvc] .caption").all_text_contents()) == {MARKUP}
    assert MARKUP in page.locator(".case li").all_text_contents()
    assert '"><b>x</b>' in page.locator(".word").all_text_contents()
    assert "=1+1<i>_&" in page.locator("#rejects").inner_text()
    assert not page.locator("b, i, [onerror]").count()


def test_a_case_shows_its_pictures_and_two_trees_side_by_side(visit, reported):
    case = visit(reported.run).locator(".case").first
    widths = case.locator("img").evaluate_all("all => all.map(one => one.naturalWidth)")
    assert len(widths) == 7 and all(widths)
    assert "dog" in case.locator(".box").first.inner_text()
    assert case.locator(".triple dd").count() == 3
    case.get_by_role("button", name="seq2seq").click()
    left, right = case.locator(".trees svg").all()
    for drawn, source in ((left, case), (right, case.locator("[data-system=seq2seq]"))):
        tree = read_tree(source.get_attribute("data-tree"))
        assert drawn.locator(".word").all_text_contents() == tree.words()
        assert drawn.locator(".pos").all_text_contents() == tree.tags()
    one, other = left.bounding_box(), right.bounding_box()
    assert one["x"] + one["width"] <= other["x"]


def test_a_narrow_window_does_not_scroll_sideways(visit, reported):
    page = visit(reported.run)
    page.set_viewport_size({"width": 360, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_a_signature_wraps_only_between_its_entries(visit, reported):
    cell = visit(reported.run).locator("#signatures td").first
    heights = cell.locator("span").evaluate_all("all => all.map(one => one.offsetHeight)")
    assert cell.inner_text() == rows_of(reported.run, "signatures")[0]["Signature"]
    assert len(set(heights)) == 1 and cell.bounding_box()["height"] > 2 * heights[0]
