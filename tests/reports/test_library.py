from datetime import timedelta

import pytest
from playwright.sync_api import expect

from slow_thinker.files import write_atomically
from slow_thinker.home import study_report_path
from slow_thinker.models.base import new_id
from slow_thinker.models.case import Prompt
from slow_thinker.models.study import StudyDesign, StudyRecord
from slow_thinker.reports.pages import write_library, write_run_report
from tests.support import records
from tests.support.browser import NARROW, overflows, visit


@pytest.fixture
def runs():
    """Oldest first: a plain run, one of another case and model, a fallback, and a failure."""
    launch = Prompt(task=f"Launch a podcast {records.MARKUP}"[:70])
    other = records.make_run(prompt=launch, llm_configs=[{"model": "openai/model"}], choices=(1,), steps=2)
    made = [records.make_run(), other, records.fallback_run(), records.failed_run()]
    return [
        records.summary_of(run, report=str(write_run_report(run)), created_at=records.START + timedelta(day))
        for day, run in enumerate(made)
    ]


def listed(page, runs):
    ids = [run.id for run in runs]
    shown = page.locator("tr[data-id]:visible").evaluate_all("rows => rows.map(row => row.dataset.id)")
    return [ids.index(each) for each in shown]


def test_search_and_every_filter(browser, runs):
    with visit(browser, write_library(runs, [])) as page:
        assert listed(page, runs) == [3, 2, 0, 1]
        for name, value, found in [
            ("prompt", runs[1].prompt_id, [1]),
            ("config", runs[0].config_id, [3, 2, 0]),
            ("status", "failed", [3]),
            ("model", "openai/model", [1]),
        ]:
            page.locator(f"select[name={name}]").select_option(value)
            assert listed(page, runs) == found
            page.locator(f"select[name={name}]").select_option("")
        for words, found in {"PODCAST": [1], "office fallback": [2], runs[0].id: [0], "zebra": []}.items():
            page.get_by_label("Search").fill(words)
            assert listed(page, runs) == found
        page.keyboard.press("Enter")
        expect(page.locator("#count")).to_have_text("No run matches.")


def test_sorting_never_takes_an_unknown_cost_for_a_low_one(browser, runs):
    with visit(browser, write_library(runs, [])) as page:
        page.get_by_label("Keep a prompt").uncheck()
        orders = {
            "Oldest": [0, 1, 2, 3],
            "Cheapest": [1, 2, 0, 3],
            "Dearest": [0, 2, 1, 3],
            "Case": [1, 3, 2, 0],
        }
        for label, order in orders.items():
            page.get_by_label("Sort by").select_option(label=label)
            assert listed(page, runs) == order


def test_a_long_list_comes_a_page_at_a_time_and_is_searched_whole(browser, runs):
    many = [runs[0].model_copy(update={"id": new_id()}) for _ in range(250)]
    with visit(browser, write_library(many, [])) as page:
        assert len(listed(page, many)) == 200
        page.get_by_label("Search").fill(many[-1].id)
        assert listed(page, many) == [249]
        page.get_by_label("Search").fill("")
        page.get_by_role("button", name="Show more").click()
        assert len(listed(page, many)) == 250


def test_links_work_on_a_phone_without_a_script(browser, runs):
    design = StudyDesign(name="Does it help?", cases=[], arms=["a"], configs={}, baseline="a", repeats=1)
    study = StudyRecord(
        id=new_id(), design_id="", design=design, status="completed", created_at=records.START
    )
    runs[0] = runs[0].model_copy(update={"report": None})
    assert "studies/" not in write_library(runs, [study]).read_text("utf-8")
    write_atomically(study_report_path(study.id), "The study's report")
    library = write_library(runs, [study])
    with visit(browser, library, java_script_enabled=False, viewport=NARROW) as page:
        assert not overflows(page)
        assert page.locator("img").count() == 0
        link = page.get_by_role("link", name="Does it help?").get_attribute("href")
        assert library.parent / link == study_report_path(study.id)
        expect(page.locator(f"[data-id='{runs[0].id}'] a")).to_have_count(0)
        page.locator(f"[data-id='{runs[2].id}'] a").click()
        expect(page.locator("#provenance")).to_contain_text(runs[2].id)


def test_an_empty_library(browser):
    with visit(browser, write_library([], [])) as page:
        expect(page.locator("main")).to_contain_text("No runs yet")
        expect(page.locator(".eyebrow")).to_contain_text("UTC")
