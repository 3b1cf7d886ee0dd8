import math
from base64 import b64decode
from itertools import combinations
from xml.etree import ElementTree

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from slow_thinker.home import run_report_path, study_report_path
from slow_thinker.reports.study.charts import Axis
from slow_thinker.reports.study.page import study_markdown, write_study_report
from tests.support.browser import NARROW, WIDE, chromium, overflows, visit
from tests.support.studies import ONE_CALL, MadeUpStudy, varied_study

MARKUP = "<img src=x onerror=alert(1)> | [a](b) {{7*7}} " + "long" * 30


@pytest.fixture(scope="module")
def browser():
    with chromium() as opened:
        yield opened


@pytest.fixture(scope="module")
def study():
    return varied_study(arm=MARKUP, name=MARKUP)


@pytest.mark.parametrize(("viewport", "scheme"), [(WIDE, "light"), (NARROW, "dark")])
def test_the_page_keeps_names_as_text(browser, study, viewport, scheme):
    path = write_study_report(study.findings())
    assert path == study_report_path(study.record.id)
    with visit(browser, path, viewport=viewport, color_scheme=scheme) as page:
        assert (page.locator("script").count(), page.locator("img").count()) == (1, 0)
        assert page.inner_text("h1") == MARKUP
        assert not overflows(page)
        warnings = page.inner_text(".notice.warn")
        assert all(words in warnings for words in ("failed", "fallback", "never started", "unscored"))
        assert page.locator(".headlines li").count() == 3
        assert "“two-rounds” ran with a checker" in page.inner_text("#findings")
        assert page.locator(".charts .mark").count() == 12
        assert page.locator(".charts .frontier").count() >= 3
        links = page.locator("#cases a").evaluate_all("links => links.map(link => link.href)")
        assert sorted(links) == sorted(run_report_path(run.id).as_uri() for run in study.runs)


def test_markdown_opens_with_what_is_degraded_and_keeps_names_as_text(study):
    blocks = study_markdown(study.findings()).split("\n\n")
    assert (
        blocks[1]
        == "> **The evaluator “puzzle” left plans unscored in 1 run (1 in “vote-only”): It timed out.**"
    )
    assert blocks[2].startswith("> **1 of 96 runs failed")
    assert not any(text in block.replace("\\<", "") for block in blocks for text in ("<img", "[a](b)"))
    for table in (block for block in blocks if block.startswith("|")):
        assert len({line.replace("\\|", "").count("|") for line in table.splitlines()}) == 1


def test_with_no_evaluator_nothing_is_claimed_about_quality():
    findings = varied_study(cases=4, repeats=1, evaluators=()).findings()
    for text in (write_study_report(findings).read_text(), study_markdown(findings)):
        assert "says nothing about which arm" in text
        assert "times the cost" in text and "Agreement" in text
        assert "Score against" not in text and "higher than" not in text


@pytest.mark.parametrize(
    ("calls", "shown", "absent"),
    [
        ({"cost_usd": 0}, "tokens stand in for cost", "Score against cost"),
        ({"cost_usd": None}, "unknown, 1 call unpriced", "$0.00"),
        ({"input_tokens": None, "output_tokens": None, "duration_s": None}, "unknown", "Score against time"),
    ],
)
def test_free_and_unknown_amounts(calls, shown, absent):
    study = MadeUpStudy({"one": ONE_CALL, "other": ONE_CALL}, cases=1)
    for arm in ("one", "other"):
        study.add(arm, "case-01", 1)
        study.change_calls(**calls)
    page = write_study_report(study.findings()).read_text()
    assert shown in page and absent not in page


@pytest.mark.parametrize("arms", [{"one": ONE_CALL}, {"one": ONE_CALL, "other": {}}])
def test_a_study_with_no_plan_still_has_a_report(arms):
    study = MadeUpStudy(arms, cases=2)
    assert "never started" in write_study_report(study.findings()).read_text()
    study.fail("one", "case-01")
    assert "no plan" in write_study_report(study.findings()).read_text()
    assert "0 of 2, 1 failed, 1 not run" in study_markdown(study.findings())


@settings(derandomize=True, deadline=None, database=None)
@given(st.floats(1e-7, 1e9), st.floats(0, 0.99))
def test_an_axis_covers_its_range_in_a_few_steps(high, share):
    axis = Axis.round_about(high * share, high)
    assert axis.low <= high * share + 1e-6 * high and axis.high >= high * (1 - 1e-6)
    assert 2 <= len(axis.ticks) <= 6


def test_each_chart_downloads_as_a_standalone_svg(browser, study):
    with visit(browser, write_study_report(study.findings(), study.record.design)) as page:
        links = page.get_by_role("link", name="Download SVG")
        assert links.count() == page.locator(".plot, table:has(.range)").count() == 6
        with page.expect_download() as download:
            page.get_by_role("link", name="Download SVG: Score by round").click()
        assert download.value.suggested_filename == f"study-{study.record.id[:8]}-rounds.svg"
        assert MARKUP in ElementTree.parse(download.value.path()).getroot().itertext()
        for address in links.evaluate_all("links => links.map(link => link.href)"):
            drawing = ElementTree.fromstring(b64decode(address.partition(",")[2]))
            assert drawing.findall(".//{http://www.w3.org/2000/svg}circle")


def test_on_a_phone_marks_stay_apart_and_cases_and_scales_stay_in_view(browser):
    study = MadeUpStudy({f"arm-{number}": ONE_CALL for number in range(7)}, cases=1)
    for arm in study.settings:
        study.add(arm, "case-01", 1, seed=1)
    with visit(browser, write_study_report(study.findings(), study.record.design), viewport=NARROW) as page:
        boxes = [each.bounding_box() for each in page.locator(".plot").first.locator(".mark circle").all()]
        assert len(boxes) == 7
        assert all(math.dist((a["x"], a["y"]), (b["x"], b["y"])) >= 18 for a, b in combinations(boxes, 2))
        page.locator(".grid").evaluate("grid => grid.scrollLeft = 1000")
        for kept in (page.locator(".grid tbody th"), page.get_by_role("link", name="Library")):
            assert 0 <= kept.bounding_box()["x"] <= NARROW["width"] - kept.bounding_box()["width"]
        assert page.locator("#differences .scale:visible").count() == 6
