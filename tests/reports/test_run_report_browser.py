"""The run report in a real browser. `visit` fails a test on any console error or network request."""

import re
import shutil

import pytest
from playwright.sync_api import expect

from slow_thinker.models.run import StudyCell
from slow_thinker.reports.pages import write_library, write_run_report
from slow_thinker.store.importing import read_export, run_folders
from tests.support import records
from tests.support.browser import NARROW, WIDE, overflows, visit
from tests.support.commands import ROOT
from tests.support.recorded import NAMES, recorded_run

TABS = {"Graph": ".graph", "Steps": ".steps", "Success metrics": ".metrics"}
WITH_AND_WITHOUT_SCRIPT = pytest.mark.parametrize("script", [True, False], ids=["script", "no script"])
ON_BOTH_SCREENS = pytest.mark.parametrize("viewport", [WIDE, NARROW], ids=["wide", "phone"])


@pytest.fixture
def run():
    return records.with_analysis(records.with_scores(records.with_structure(records.make_run(steps=4))))


def work_the_tabs(place):
    for label, content in TABS.items():
        place.locator(".tab-list").get_by_text(label).click()
        assert [each for each in TABS.values() if place.locator(each).is_visible()] == [content]


@WITH_AND_WITHOUT_SCRIPT
def test_every_tab_and_popover(browser, run, script):
    with visit(browser, write_run_report(run), java_script_enabled=script) as page:
        work_the_tabs(page.locator("#plan"))
        for proposal in run.proposals:
            card = f"#r{proposal.round}-p{proposal.slot}"
            page.locator(f'.cell[href="{card}"]').click()
            work_the_tabs(page.locator(card))
        for vote in run.votes:
            page.get_by_role("button", name=f"V{vote.slot}").click()
            expect(page.locator(":popover-open")).to_contain_text(run.config.llm_for(vote.slot).model)
            page.keyboard.press("Escape")


def test_every_link_brings_its_target_into_view(browser, run):
    write_library([records.summary_of(run)], [])
    with visit(browser, write_run_report(run)) as page:
        targets = page.locator("a[href^='#']:visible:not(.skip)").evaluate_all("all => all.map(a => a.hash)")
        assert len(set(targets)) == 6 + 6 + 3 + 4  # Sections, cards, voters and steps.
        for target in dict.fromkeys(targets):
            page.locator(f"a[href='{target}']:visible").first.click()
            expect(page.locator(target)).to_be_in_viewport()
        page.get_by_role("link", name="Library").click()
        expect(page.locator("h1")).to_have_text("Library")


def test_by_keyboard_alone(browser, run):
    with visit(browser, write_run_report(run)) as page:
        keys = page.keyboard
        keys.press("Tab")
        expect(page.get_by_text("Skip to the content")).to_be_in_viewport()
        page.locator("#brief a:visible").last.focus()
        for key in (
            "Tab",
            "ArrowRight",
            "Tab",
            "Enter",
        ):  # To the tabs, the graph, its first node and its step.
            keys.press(key)
        expect(page.locator("#plan-s1")).to_be_focused()
        cell = page.locator(".cell.chosen")
        cell.focus()
        for _ in range(2):  # The second time, its address is in the address bar already.
            keys.press("Enter")
            expect(page.locator(".card[open] > summary")).to_be_focused()
            keys.press("Enter")
            expect(page.locator("#r1-p2")).to_be_hidden()
            expect(cell).to_be_focused()


def test_show_gives_the_whole_prompt_and_reply(browser, run):
    with visit(browser, write_run_report(run)) as page:
        voter, call = page.locator("#v3"), run.calls[-1]
        assert voter.locator(".again").count() == 3
        voter.get_by_text("Show the raw").click()
        expect(voter.locator(".again")).to_have_count(0)
        assert voter.locator(".raw").all_text_contents() == [*(m.content for m in call.prompt), call.reply]


def test_long_lists_in_other_orders_are_held_once_and_restored(browser, run):
    lines = [f"Step {number}: {'go on ' * 40}" for number in range(200)]
    texts = ["\n".join(lines), "\n".join(reversed(lines)), "Again:\n\n" + "\n".join(reversed(lines))]
    asked = [c.model_copy(update={"reply": text}) for c, text in zip(run.calls[6:], texts, strict=True)]
    path = write_run_report(run.model_copy(update={"calls": run.calls[:6] + asked}))
    assert path.read_text("utf-8").count(lines[7]) == 1
    with visit(browser, path) as page:
        page.locator("#v3").get_by_text("Show the raw").click()
        expect(page.locator("#v3 .again")).to_have_count(0)
        assert page.locator("#v3 .raw").last.text_content() == texts[2]


def test_without_a_script_a_repeated_passage_links_to_its_text(browser, run):
    with visit(browser, write_run_report(run), java_script_enabled=False) as page:
        page.locator("#v3").get_by_text("Show the raw").click()
        page.locator("#v3 .again").first.click()
        expect(page.locator(":target")).to_be_visible()
        assert page.locator(":target").text_content() == run.calls[-1].prompt[1].content.split("\n\n")[1]
        expect(page.locator("#compare")).to_be_hidden()


def test_side_by_side_marks_words_dependencies_owners_days_and_metrics(browser):
    run = records.make_run(refinement_rounds=0)
    plans = [
        ("Pack", "Label", ("Insure", "Cover 🚚 vans.")),
        (("Insure", "Cover 🚚 desks."), "Pack", "Cheer"),
        ("Rest",),
    ]
    facts = [
        {"owner": "IT lead", "start_day": 1, "end_day": 5},
        {"owner": "HR lead", "start_day": 1, "end_day": 9},
        {},
    ]
    metrics = ["Zero downtime", "Under 9 hours downtime", "Rested"]
    proposals = []
    for proposal, texts, fields, metric in zip(run.proposals, plans, facts, metrics, strict=True):
        steps = [s.model_copy(update=fields) if s.title == "Pack" else s for s in records.make_steps(*texts)]
        proposals.append(proposal.model_copy(update={"steps": steps, "success_metrics": [metric]}))
    with visit(browser, write_run_report(run.model_copy(update={"proposals": proposals}))) as page:
        page.get_by_text("side by side").click()
        expect(page.locator("#compare output")).to_contain_text("0 kept, 2 changed, 1 added, 1 dropped.")
        expect(page.locator(".row del")).to_have_text(["2", "vans", "IT", "5", "Zero"])
        expect(page.locator(".row ins")).to_have_text(["desks", "HR", "9", "1", "Under 9 hours"])
        page.get_by_label("Left proposal").select_option("r0-p3")
        expect(page.locator("#compare output")).to_contain_text("From right to left")
        expect(page.locator(".row.added .side:nth-child(2) .field-title").first).to_have_text("Rest")


def test_a_large_run_finds_a_partner_for_any_plan(browser):
    with visit(browser, write_run_report(records.make_run(refinement_rounds=7))) as page:
        page.get_by_text("side by side").click()
        page.get_by_label("Left proposal").select_option("r0-p1")
        page.get_by_label("Right proposal").select_option("r3-p3")
        expect(page.get_by_label("Left proposal")).to_have_value("r7-p2")
        expect(page.locator(".row").first).to_be_visible()


@pytest.mark.parametrize("name", NAMES)
def test_side_by_side_agrees_with_each_card_and_fits_a_phone(browser, name):
    run = recorded_run(name)
    with visit(browser, write_run_report(run), viewport=NARROW) as page:
        page.get_by_text("side by side").click()
        for plan in run.proposals[-3:]:
            page.get_by_label("Left proposal").select_option(f"r{plan.round - 1}-p{plan.slot}")
            page.get_by_label("Right proposal").select_option(f"r{plan.round}-p{plan.slot}")
            counts = re.findall(r"\b[1-9]\d* \w+", page.locator("#compare output").text_content())
            assert (
                counts
                == page.locator(f'.cell[href="#r{plan.round}-p{plan.slot}"] .nowrap').all_text_contents()
            )
            assert page.locator("#compare").bounding_box()["height"] < 5 * NARROW["height"]
        assert not overflows(page)


def assert_nodes_are_whole_and_apart(page, steps):
    page.locator("#plan .tab-list").get_by_text("Graph").click()
    assert sorted(page.locator("#plan .node > span").all_text_contents()) == sorted(s.title for s in steps)
    boxes = page.locator("#plan .node").evaluate_all(
        "all => all.map(node => ({...node.getBoundingClientRect().toJSON(),"
        " hidden: node.scrollHeight - node.clientHeight,"
        " title: node.children[1].scrollWidth - node.children[1].clientWidth}))"
    )
    for box in boxes:
        assert box["hidden"] == box["title"] == 0
        beside = [each for each in boxes if each["left"] < box["right"] and box["left"] < each["right"]]
        assert sum(each["top"] < box["bottom"] and box["top"] < each["bottom"] for each in beside) == 1
    if page.viewport_size == NARROW:
        assert all(box["left"] >= 0 and box["right"] <= NARROW["width"] for box in boxes)
    assert not overflows(page)


@ON_BOTH_SCREENS
@pytest.mark.parametrize("name", NAMES)
def test_a_recorded_run_opens_with_its_brief_and_draws_whole_titles(browser, name, viewport):
    run = recorded_run(name)
    with visit(browser, write_run_report(run), viewport=viewport) as page:
        expect(page.get_by_role("heading", name="What to do")).to_be_in_viewport()
        assert page.locator("#plan").bounding_box()["y"] < 4 * viewport["height"]
        assert_nodes_are_whole_and_apart(page, run.plan.steps)


@ON_BOTH_SCREENS
@pytest.mark.parametrize(
    "title", ["完成新冷库温度分布验证并取得药监部门的许可变更" * 2, "WMS AND MDM WORKSHOP " * 4, "x" * 90]
)
def test_long_titles_in_any_script_fit_their_nodes(browser, run, title, viewport):
    first, *rest = run.plan.steps
    steps = [first, *(s.model_copy(update={"title": title.strip(), "depends_on": [first.id]}) for s in rest)]
    steps.append(first.model_copy(update={"id": "last", "number": 9, "depends_on": [s.id for s in rest]}))
    with visit(browser, write_run_report(records.with_winner(run, steps=steps)), viewport=viewport) as page:
        assert_nodes_are_whole_and_apart(page, steps)


@WITH_AND_WITHOUT_SCRIPT
@pytest.mark.parametrize(("tab", "link"), [("Graph", ".node"), ("Timeline", ".lane a")])
def test_a_node_or_a_bar_opens_its_step(browser, run, script, tab, link):
    with visit(browser, write_run_report(run), java_script_enabled=script, viewport=NARROW) as page:
        page.locator("#plan .tab-list").get_by_text(tab).click()
        page.locator(f"#plan {link}", has_text=run.plan.steps[2].title).click()
        expect(page.locator("#plan-s3")).to_be_in_viewport()


def test_a_timeline_of_the_longest_plan_with_long_owners_fits_a_phone(browser):
    run = records.with_structure(records.make_run(refinement_rounds=0, num_proposers=1, choices=()))
    steps = [
        step.model_copy(
            update={"owner": f"{'Responsable' * 9} {at % 40}", "start_day": at * 150 or None, "end_day": 900}
        )
        for at, step in enumerate(records.make_steps(*(f"Move floor {number}" for number in range(200))))
    ]
    with visit(browser, write_run_report(records.with_winner(run, steps=steps)), viewport=NARROW) as page:
        expect(page.locator(".lane a:visible")).to_have_count(200)
        expect(page.locator("#plan summary")).to_contain_text("conflicts in the days")
        assert not overflows(page)


@pytest.mark.parametrize(
    "links",
    [["#votes .mention"], [".cell.chosen", ".card[open] .mention", ".card[open] .node"], ["#plan .node"]],
)
def test_back_returns_to_the_readers_place(browser, links):
    with visit(browser, write_run_report(recorded_run("incident")), viewport=NARROW) as page:
        page.locator("#plan .tab-list").get_by_text("Graph").click()
        left = []
        for selector in links:
            link = page.locator(selector).last.element_handle()
            link.scroll_into_view_if_needed()
            link.evaluate("link => link.scrollIntoView({block: 'center'})")
            left.append((link, link.bounding_box()["y"]))
            link.click()
        for link, height in reversed(left):
            page.go_back()
            page.wait_for_function("link => link === document.activeElement", arg=link)
            assert link.bounding_box()["y"] == pytest.approx(height, abs=2)


@WITH_AND_WITHOUT_SCRIPT
def test_a_file_that_was_sent_alone_links_to_no_other(browser, run, tmp_path, script):
    cell = StudyCell(study_id=run.id, case="move", arm="lean", repeat=1)
    sent = shutil.copy(write_run_report(run.model_copy(update={"cell": cell})), tmp_path)
    with visit(browser, tmp_path / sent, java_script_enabled=script) as page:
        expect(page.locator("a[href$='.html']")).to_have_count(3)
        expect(page.locator("a[href$='.html']:visible")).to_have_count(0)


def test_a_printout_has_the_brief_and_the_plan_in_a_few_pages(browser):
    with visit(browser, write_run_report(recorded_run("orders"))) as page:
        assert len(re.findall(rb"/Type /Page\b", page.pdf(format="A4"))) <= 7
        page.emulate_media(media="print")
        assert page.locator("section:visible").evaluate_all("all => all.map(each => each.id)") == [
            "brief",
            "plan",
        ]


def test_markup_stays_text_and_a_phone_needs_no_sideways_scroll(browser):
    run = records.markup_run()
    with visit(browser, write_run_report(run), viewport=NARROW) as page:
        page.get_by_role("button", name="Open all cards").click()
        expect(page.locator(".card[open]")).to_have_count(9)
        page.locator("details").evaluate_all("all => all.forEach(each => each.open = true)")
        expect(page.locator("#compare .field-title").first).to_contain_text(records.MARKUP)
        expect(page.locator("#plan .node").first).to_contain_text(records.MARKUP)
        assert page.title() == f"{run.title} · Slow Thinker"
        assert page.locator("img").count() == 0
        assert not overflows(page)


def test_the_policy_stops_a_script_that_is_not_the_pages_own(browser, run):
    path = write_run_report(run)
    path.write_text(
        path.read_text("utf-8").replace("</main>", "<script>document.title='ran'</script>"), "utf-8"
    )
    with pytest.raises(AssertionError, match="Content Security Policy"), visit(browser, path) as page:
        title = page.title()
    assert title != "ran"


def test_dark_on_screen_and_light_with_every_tab_in_a_whole_printout(browser, run):
    with visit(browser, write_run_report(run), color_scheme="dark") as page:
        expect(page.locator("body")).to_have_css("background-color", "rgb(19, 20, 23)")
        page.get_by_label("Print the rest too").check()
        page.emulate_media(media="print")
        expect(page.locator("body")).to_have_css("color", "rgb(29, 30, 34)")
        for content in TABS.values():
            expect(page.locator(f"{content}:visible")).to_have_count(1 + len(run.proposals))
        expect(page.locator(".exchange:visible")).to_have_count(0)


@ON_BOTH_SCREENS
def test_the_shipped_example_says_what_it_is_and_that_it_was_rewritten(browser, viewport):
    [folder] = run_folders(ROOT / "examples" / "recorded")
    with visit(browser, write_run_report(read_export(folder)), viewport=viewport) as page:
        expect(page.locator("h1")).to_contain_text("recorded, model-written")
        expect(page.locator("#plan")).to_contain_text("a rewrite that no voter has seen")
        assert not overflows(page)
