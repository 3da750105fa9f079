"""The page in Chromium."""

import shutil
from dataclasses import replace

import pandas as pd
import pytest
from playwright.sync_api import sync_playwright

from syncap.metrics.registry import METRICS
from syncap.storage.rejects import Reject, write_rejects
from syncap.syntax.tokens import tokenize
from syncap.syntax.trees import read_tree
from tests.report.factories import MARKUP, artifact, built, change_rows, many_outputs, rows_of

CHROMIUM = shutil.which("chromium")
UNFOLD = "document.querySelectorAll('details').forEach(one => one.open = true)"
CUT_OFF = """[...document.querySelectorAll('.block table')]
    .filter(one => one.offsetWidth > Math.min(one.parentElement.clientWidth, innerWidth) + 1)
    .map(one => one.closest('.block').id)"""
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="chromium is not installed")


def ready(page):
    page.wait_for_selector("#cases[aria-busy=false]")
    return page


def texts(page, selector):
    return ready(page).locator(selector).all_text_contents()


def only(record, *systems):
    return replace(record, systems={name: record.systems[name] for name in systems})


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
        return ready(page)

    yield open_report
    assert {url for url in requests if not url.startswith("data:")} == {page.url.partition("#")[0]}
    assert not faults
    page.close()


def test_sorting_and_searching_cover_every_output(visit, record):
    scores = {name: many_outputs(record, name, n) for name, n in (("scvc", 900), ("a", 450))}
    page = visit(built(only(record, "scvc", "a")))
    first = texts(page, ".exemplar")
    assert texts(page, "#count") == ["900 cases."]
    for system, columns in scores.items():
        page.select_option("#system", system)
        for order in ("ted falling", "cos rising", "cos falling"):
            page.select_option("#order", order)
            metric, direction = order.split()
            page.click("#more")
            shown = list(map(float, texts(page, f"[data-system={system}] .{metric}")))
            assert shown == sorted(columns[metric], reverse=direction == "falling")[:20]
    page.fill("#search", "Caption 899.")
    assert texts(page, ".exemplar") == ["e 899"] and page.is_hidden("#more")
    page.check("#only")
    assert texts(page, "#count") == ["0 of 900 cases match."]
    page.fill("#search", "")
    page.select_option("#order", "")
    assert texts(page, ".exemplar") == first


def test_after_back_the_controls_agree_with_the_cases(visit, reported):
    def state():
        controls = [page.input_value(f"#{name}") for name in ("search", "system", "order")]
        return controls, texts(page, ".exemplar"), texts(page, ".trees h4")

    page = visit(reported.run)
    page.click("nav >> text=Gallery")
    page.select_option("#system", "css")
    page.click("nav >> text=Scores")
    page.select_option("#order", "cos rising")
    page.fill("#search", "clip11")
    chosen = state()
    assert chosen[2] == ["Exemplar", "css"] * 3
    page.goto("about:blank")
    page.go_back()
    assert ready(page) and state() == chosen
    page.go_back()
    assert state() == chosen


def test_the_marks_in_two_trees_add_up_to_their_distance(visit, reported):
    page, distances = visit(reported.run), []
    for system in ("exemplar_only", "scvc", "css", "seq2seq"):
        page.select_option("#system", system)
        marks = (
            ready(page)
            .locator(".case")
            .evaluate_all(
                """all => all.map(one => one.querySelectorAll('.lone').length
                + one.querySelectorAll('.changed').length / 2)"""
            )
        )
        assert marks == list(map(float, texts(page, f"[data-system={system}] .ted")))
        distances += marks
    assert min(distances) == 0 and max(distances) > 5


def test_the_page_opens_with_the_answers_and_explains_what_it_shows(visit, reported):
    page = visit(reported.run)
    assert texts(page, ".answer h4") == ["At form", "At meaning", "At sense"]
    assert page.locator(".answer").last.bounding_box()["y"] < 500
    rivals = [row for row in rows_of(reported.run, "scores") if row["System"] != "exemplar_only"]
    best = min(rivals, key=lambda row: float(row["TED"]))
    assert texts(page, ".best")[0].startswith(f"{best['System']} TED")
    assert len(texts(page, "#systems dd")) == 9 and "cln = no" in page.inner_text("#systems")
    for block in page.locator(".block:has(table)").all():
        headings, notes = (
            texts(page, f"#{block.get_attribute('id')} {part}") for part in ("thead th", ".note")
        )
        assert all(
            one.about in " ".join(notes) for one in METRICS.values() if one.heading in headings
        )


def test_a_table_can_be_copied_and_every_file_is_linked(visit, reported):
    page = visit(reported.run)
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    page.click("#scores >> text=Copy as LaTeX")
    page.wait_for_selector("#scores >> text=Copied")
    copied = page.evaluate("navigator.clipboard.readText()")
    assert copied == (reported.run / "tables" / "scores.tex").read_text(encoding="utf-8")
    links = page.locator(".files a").evaluate_all("all => all.map(a => a.getAttribute('href'))")
    files = {*reported.run.glob("tables/*"), *reported.run.glob("figures/*")}
    assert {reported.run / link for link in links} == files


def test_a_wide_window_and_a_printed_page_show_every_column(visit, reported):
    page = visit(reported.run)
    assert page.evaluate(CUT_OFF) == []
    page.emulate_media(media="print")
    page.set_viewport_size({"width": 680, "height": 900})  # A4, less margins of 15 mm.
    assert page.locator(".block:not([open]) table").count() > 1
    assert all(table.is_visible() for table in page.locator(".block:not(#all-rejects) table").all())
    assert page.evaluate(CUT_OFF) == []


def test_focus_never_hides_under_the_bar(visit, reported):
    page = visit(reported.run)
    page.locator(".case button").last.focus()
    for _ in range(45):
        page.keyboard.press("Shift+Tab")
        assert page.evaluate(
            """document.activeElement.getBoundingClientRect().top
                >= document.querySelector('nav').getBoundingClientRect().bottom"""
        )


def test_a_run_with_one_plain_system_no_videos_and_many_rejects(visit, record):
    rejects = [Reject("clip", f"gone{n}", f"reason {n % 3}") for n in range(2000)]
    write_rejects(rejects, record.artifact("Ingest"))
    change_rows(record, "seq2seq", exemplar=[""] * 9)
    page = visit(built(only(record, "seq2seq")))
    assert "No system here writes in an exemplar's form." in texts(page, ".verdict")
    assert "There is no other system to compare it with." in texts(page, ".verdict")
    assert len(texts(page, ".case")) == 9 and not texts(page, ".strip, #differences, strong")
    assert texts(page, "#rejects .number")[1:] == ["667", "667", "666"]
    page.click("#all-rejects summary")
    assert page.locator("#all-rejects tbody tr").count() == 2000
    assert page.is_visible("#all-rejects >> text=gone1999")


def test_markup_stays_text(visit, record):
    change_rows(record, "scvc", caption=[MARKUP] * 9)
    path = artifact(record, "scvc", "parse") / "outputs.parquet"
    pd.read_parquet(path).assign(caption=MARKUP, tree='(ROOT (NN "><b>x</b>))').to_parquet(path)
    page = visit(built(only(record, "scvc")))
    page.fill("#search", "<img src=x onerror=alert(1)>")
    assert set(texts(page, ".caption mark")) == {"<img src=x onerror=alert(1)>"}
    assert set(page.locator("[data-system=scvc] .caption").all_text_contents()) == {MARKUP}
    assert MARKUP in page.locator(".case li").all_text_contents()
    assert '"><b>x</b>' in page.locator(".word").all_text_contents()
    assert "=1+1<i>_&" in page.locator("#rejects table").inner_text()
    assert not page.locator("b, i, [onerror]").count()


def test_a_case_shows_its_pictures_and_two_trees_side_by_side(visit, reported):
    case = visit(reported.run).locator(".case").first
    widths = case.locator("img").evaluate_all("all => all.map(one => one.naturalWidth)")
    assert len(widths) == 7 and all(widths)
    assert "dog" in case.locator(".box").first.inner_text()
    assert case.locator(".triple dd").count() == 3
    case.get_by_role("button", name="seq2seq").click()
    ready(case.page)
    left, right = case.locator(".trees svg").all()
    for drawn, source in ((left, ".exemplar"), (right, "[data-system=seq2seq] .caption")):
        tree = read_tree(drawn.locator("title").text_content())
        assert tree.words() == list(tokenize(case.locator(source).inner_text()))
        assert drawn.locator(".word").all_text_contents() == tree.words()
        assert drawn.locator(".pos").all_text_contents() == tree.tags()
    one, other = left.bounding_box(), right.bounding_box()
    assert one["x"] + one["width"] <= other["x"]


def test_a_narrow_window_does_not_scroll_sideways(visit, reported):
    page = visit(reported.run)
    page.set_viewport_size({"width": 360, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    page.evaluate(UNFOLD)
    assert not {"settings", "signatures"} & set(page.evaluate(CUT_OFF))


def test_a_signature_wraps_only_between_its_entries(visit, reported):
    cell = visit(reported.run).locator("#signatures td").first
    cell.page.click("#signatures summary")
    heights = cell.locator("span").evaluate_all("all => all.map(one => one.offsetHeight)")
    assert cell.inner_text() == rows_of(reported.run, "signatures")[0]["Signature"]
    assert len(set(heights)) == 1 and cell.bounding_box()["height"] > 2 * heights[0]
