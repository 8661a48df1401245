"""The page, in Chromium."""

import os
import shutil

import msgspec
import pytest
from playwright.sync_api import sync_playwright

from misinfo_model.judgement import Reason, Reasons
from misinfo_model.records import LabelledRow
from misinfo_model.terminal import progress_bars
from misinfo_report.page import render
from misinfo_report.summary import percent
from misinfo_report.survey import Subject, Survey
from misinfo_train.characterization import characterize
from tests.backbones import EXAMPLE
from tests.report.streams import TASK, Stream, judged, report_of, scores_for

STREAM = Stream.of(600)
MARKUP = '</p></style><script>document.title = "ran"</script><img src="x.png"> &amp; {{ 7 * 7 }}'


@pytest.fixture(scope="module")
def browser():
    path = shutil.which("chromium") or shutil.which("chromium-browser")
    if not path and os.environ.get("CI") == "true":
        pytest.fail("under CI=true the browser tests must run: install chromium")
    if not path:
        pytest.skip("Chromium is not on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=["--disable-quic"])


@pytest.fixture
def show(browser, tmp_path):
    """Opens a report, and afterwards checks that it loaded nothing and raised no error."""
    page, events = browser.new_page(), []
    page.on("request", lambda request: events.append(request.url))
    page.on("console", lambda message: events.append(message.text))

    def opened(report):
        (tmp_path / "r.html").write_text(render(report), "utf-8")
        page.goto((tmp_path / "r.html").as_uri())
        return page

    yield opened
    page.close()
    assert events == [(tmp_path / "r.html").as_uri()]


def test_a_full_report_shows_its_figures_and_charts_and_fits_a_laptop_and_a_phone(show):
    survey = STREAM.survey(True, scores_for(STREAM.is_fake, 4, 3), text=lambda n: "w" * 900)
    report = report_of(survey, prevalence=0.005, volume=2_000_000)
    page = show(report)
    model, figures = page.locator(".model").first, report.models[0].figures
    assert percent(figures.recall.value) in model.locator(".tile:has-text('Recall')").inner_text()
    stream = model.locator(".stream").inner_text()
    assert "0.5% positives and 2,000,000 posts a day" in stream
    assert f"{report.models[0].projected_flags_per_day.value:,.0f}" in stream
    assert "better, beyond noise" in page.locator(".comparison").inner_text()
    for width in (1280, 360):
        page.set_viewport_size({"width": width, "height": 800})
        assert page.evaluate("document.documentElement.scrollWidth") == width
        charts = model.get_by_role("img").all()
        assert len(charts) == 5
        for chart in charts:
            frame = chart.bounding_box()
            mark = chart.locator("rect, circle").last.bounding_box()
            assert frame["width"] > 240
            assert 0 < mark["x"] - frame["x"] < frame["width"]


def test_markup_in_posts_and_names_stays_text(show):
    report = report_of(STREAM.survey(True, text=lambda _: MARKUP))
    page = show(
        msgspec.structs.replace(report, source=MARKUP, facts={MARKUP: MARKUP}, caveats=[MARKUP])
    )
    assert set(page.locator(".post, h1, header .note").all_inner_texts()) == {MARKUP}
    assert page.locator(".copies .post").count() == 1
    assert page.locator("script, img").count() == 0


def test_reviewed_flags_show_recall_as_withheld_and_say_why(show):
    page = show(report_of(STREAM.survey(STREAM.flagged)))
    assert "withheld" in page.locator(".tile:has-text('Recall')").inner_text()
    assert "--audit-sample" in page.locator(".warning").inner_text()
    assert page.locator(".stream, .confusion").count() == 0


def test_a_streams_own_flags_a_day_stand_above_those_at_an_example_prevalence(show):
    page = show(report_of(STREAM.survey(True), volume=6000))
    tile = page.locator(".model > .tiles .tile", has_text="Flags a day")
    assert tile.locator(".value").inner_text() == f"{10 * STREAM.flagged.sum():,}"


def test_a_flagged_post_shows_its_reasons_and_marks_their_words(show):
    cited = [Reason("a", "", 0.2, [(2, 6), (900, 905)]), Reason("b", "", 0.1, [(4, 9)])]
    reasons = {TASK.name: Reasons("Raised by <these>.", cited, 0.3, 0.7, 0)}
    survey = Survey([Subject(TASK)])
    survey.add("1", "😀 <b>LIES</b>", [msgspec.structs.replace(judged(0.9), reasons=reasons)])
    page = show(report_of(survey))
    assert page.locator(".post").inner_text() == "😀 <b>LIES</b>"
    assert page.locator("mark").all_inner_texts() == ["<b>LIES"]
    assert page.locator(".reasons").inner_text() == "Raised by <these>."


def test_a_characterization_plots_every_label_and_fits_a_phone(show):
    rows = [
        LabelledRow(None, row["text"], f"{row['label']} <i>{n % 3}", None, None, n)
        for n, row in enumerate(EXAMPLE)
    ]
    page = show(characterize(rows, MARKUP, 3, progress_bars()))
    assert page.locator(".facts").inner_text().count("<i>") == 6
    assert page.locator(".measures .spread").count() == 6 * 7
    for width in (1280, 360):
        page.set_viewport_size({"width": width, "height": 800})
        assert page.evaluate("document.documentElement.scrollWidth") == width
        assert page.locator(".predictors .track i").first.bounding_box()["width"] > 20
