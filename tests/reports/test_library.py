from datetime import timedelta

import pytest
from playwright.sync_api import expect

from slow_thinker.files import write_atomically
from slow_thinker.home import study_report_path
from slow_thinker.models.base import new_id
from slow_thinker.models.case import Prompt
from slow_thinker.models.run import StudyCell
from slow_thinker.models.study import StudyDesign, StudyRecord
from slow_thinker.reports.pages import write_library, write_run_report
from tests.support import records
from tests.support.browser import NARROW, overflows, visit
from tests.support.commands import wait_until
from tests.support.firefox import firefox
from tests.support.studies import ONE_CALL, MadeUpStudy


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


def test_studies_and_tasks_are_searched_and_filtered(browser, runs):
    study = MadeUpStudy({"solo": ONE_CALL}, cases=2, name="Nightly check").record
    cell = StudyCell(study_id=study.id, case="case-01", arm="solo", repeat=1)
    runs[0] = runs[0].model_copy(update={"cell": cell, "decided_by": "tie_break"})
    tasks = {runs[1].prompt_id: "Record a pilot in Lisbon."}
    with visit(browser, write_library(runs, [study], tasks)) as page:
        for words, found, studies in [
            ("lisbon pilot", [1], 0),
            ("nightly", [0], 1),
            (study.id[:8], [0], 1),
            ("case-01", [0], 1),
            ("case-02", [], 1),
        ]:
            page.get_by_label("Search").fill(words)
            assert (listed(page, runs), page.locator("#studies tbody tr:visible").count()) == (found, studies)
        for name, value, found in [
            ("study", study.id, [0]),
            ("study", "none", [3, 2, 1]),
            ("decided", "fallback", [2]),
            ("decided", "tie_break", [0]),
        ]:
            page.get_by_role("button", name="Clear filters").click()
            page.locator(f"select[name={name}]").select_option(value)
            assert listed(page, runs) == found


def test_filters_outlast_a_reload_back_and_the_library_link(browser, runs):
    with visit(browser, write_library(runs, [])) as page:
        page.locator("select[name=status]").select_option("completed")
        page.get_by_label("Sort by").select_option(label="Cheapest")
        assert page.evaluate("location.search") == "?status=completed&sort=cost"

        def is_as_it_was():
            expect(page.locator("#count")).to_have_text("3 of 4 runs")
            assert listed(page, runs) == [1, 2, 0]
            expect(page.get_by_label("Sort by")).to_have_value("cost")

        page.evaluate("sessionStorage.clear()")  # The address alone is enough.
        page.reload()
        is_as_it_was()
        for leave in (
            lambda: page.evaluate("void setTimeout(() => history.back(), 50)"),
            page.get_by_role("link", name="Library").click,
        ):
            page.locator("tr[data-id] a").first.click()
            expect(page.locator("#provenance")).to_contain_text(runs[1].id)
            leave()
            is_as_it_was()


def test_firefox_restores_the_filters_too(runs, tmp_path):
    view = """[location.search, filters.status.value, filters.sort.value,
        ...[...document.querySelectorAll("tr[data-id]")].map((row) => row.dataset.id)].join()"""
    wanted = ",".join(
        ["?status=completed&sort=cost", "completed", "cost", *(runs[each].id for each in (1, 2, 0))]
    )
    with firefox(tmp_path / "profile") as tab:
        tab.goto(write_library(runs, []))
        tab.evaluate("""for (const [name, value] of [["status", "completed"], ["sort", "cost"]]) {
            filters[name].value = value;
            filters[name].dispatchEvent(new Event("input", { bubbles: true }));
        }""")
        for leave in ("history.back()", "document.querySelector('nav .away').click()"):
            tab.evaluate("document.querySelector('tr[data-id] a').click()")
            wait_until(lambda: tab.evaluate("document.readyState == 'complete' && !!window.provenance"), 30)
            tab.evaluate(leave)
            wait_until(lambda: tab.evaluate(view) == wanted, 30)
        tab.evaluate("window.stale = true; location.reload()")
        wait_until(lambda: tab.evaluate(f"!window.stale && {view}") == wanted, 30)
