"""The run report in a real browser. `visit` fails a test on any console error or network request."""

import pytest
from playwright.sync_api import expect

from slow_thinker.reports.pages import write_library, write_run_report
from tests.support import records
from tests.support.browser import NARROW, overflows, visit

TABS = {"Graph": ".graph", "Steps": ".steps", "Success metrics": ".metrics"}
WITH_AND_WITHOUT_SCRIPT = pytest.mark.parametrize("script", [True, False], ids=["script", "no script"])


@pytest.fixture
def run():
    return records.with_analysis(records.with_scores(records.make_run(steps=4)))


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
        assert len(set(targets)) == 6 + 6 + 3  # Sections, cards and voters.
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
        page.locator("#plan").get_by_role("link", name="Round 1").focus()
        keys.press("Tab")
        keys.press("ArrowRight")
        expect(page.locator("#plan .steps")).to_be_visible()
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


def test_two_proposals_side_by_side(browser):
    run = records.make_run(refinement_rounds=0)
    plans = [("Pack", "Label", ("Insure", "Old.")), (("Insure", "New."), "Pack", "Celebrate"), ("Rest",)]
    proposals = [
        proposal.model_copy(update={"steps": records.make_steps(*texts)})
        for proposal, texts in zip(run.proposals, plans, strict=True)
    ]
    with visit(browser, write_run_report(run.model_copy(update={"proposals": proposals}))) as page:
        page.get_by_text("side by side").click()
        expect(page.locator("#compare output")).to_have_text("1 same, 1 reworded, 1 left only, 1 right only.")
        page.get_by_label("Left proposal").select_option("r0-p3")
        expect(page.locator("#compare strong")).to_have_text(["Rest", "Insure", "Pack", "Celebrate"])


def test_markup_stays_text_and_a_phone_needs_no_sideways_scroll(browser):
    run = records.markup_run()
    with visit(browser, write_run_report(run), viewport=NARROW) as page:
        page.get_by_role("button", name="Open all cards").click()
        expect(page.locator(".card[open]")).to_have_count(9)
        page.locator("details").evaluate_all("all => all.forEach(each => each.open = true)")
        expect(page.locator("#compare strong").first).to_contain_text(records.MARKUP)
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


def test_dark_on_screen_and_light_with_every_tab_in_print(browser, run):
    with visit(browser, write_run_report(run), color_scheme="dark") as page:
        expect(page.locator("body")).to_have_css("background-color", "rgb(19, 20, 23)")
        page.emulate_media(media="print")
        expect(page.locator("body")).to_have_css("color", "rgb(29, 30, 34)")
        for content in TABS.values():
            expect(page.locator(f"{content}:visible")).to_have_count(1 + len(run.proposals))
        expect(page.locator(".exchange:visible")).to_have_count(0)
