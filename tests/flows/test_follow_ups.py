"""Asking about a plan, and revising it."""

import json

import pytest

from slow_thinker.assessment.follow_up import follow_up_request
from slow_thinker.home import run_report_path
from slow_thinker.models.errors import BudgetReached, InputError, SlowThinkerError
from slow_thinker.protocol.follow_ups import follow_ups
from slow_thinker.runtime.listener import Listener
from slow_thinker.runtime.requests import revision_request
from slow_thinker.service.follow_ups import ask_locally
from slow_thinker.service.local_flow import run_locally
from slow_thinker.service.stored import load_run
from slow_thinker.store.exporting import export_folder
from slow_thinker.store.importing import read_export
from tests.support.commands import slow_thinker
from tests.support.recorded import Recording
from tests.support.standin import Answer

ANSWER = "Step 3 <script>alert(1)</script> needs it."


@pytest.fixture
def run(collaborate, provider):
    provider.script = recording = Recording("orders-structured")
    made = collaborate(recording.case, **recording.base(provider))
    provider.script = lambda seen: {"answer": ANSWER}
    provider.requests.clear()
    return made


def ask(*arguments, **options):
    return ask_locally(follow_up_request(*arguments, **options), Listener())


def test_a_question_is_one_call_that_is_stored_priced_remembered_and_shown(run, provider, tmp_path):
    first = json.loads(slow_thinker("ask", "last", "Why a <b>flag</b>?", "--json").stdout)
    ask(run.id, "And then?", model="openai/m3")
    stored, (asked, again) = load_run(run.id), provider.requests
    winner = next(each for each in run.proposals if each.id == run.plan.proposal_id)

    assert (first["answer"], asked.model, again.model) == (ANSWER, f"m{winner.slot}", "m3")
    assert all(each.steps[-1].title in asked.text for each in run.proposals[-3:])
    assert all(
        vote.flaws[0].fix[-20:] in asked.text or vote.flaws[0].fault[-20:] in asked.text for vote in run.votes
    )
    assert f"The user asked: Why a <b>flag</b>?\nYou answered: {ANSWER}" in again.text
    assert first["usage"]["known_cost_usd"] > 0 and (stored.plan, stored.usage) == (run.plan, run.usage)
    page = run_report_path(run.id).read_text("utf-8")
    assert "Why a &lt;b&gt;flag" in page and "Step 3 &lt;script&gt;" in page and "<script>alert" not in page
    exported = read_export(export_folder(stored, tmp_path))
    assert [each.question for each in follow_ups(exported)] == ["Why a <b>flag</b>?", "And then?"]


def test_a_question_without_an_answer_says_why(run, provider):
    with pytest.raises(InputError, match="empty"):
        ask(run.id, " ")
    with pytest.raises(BudgetReached, match="ask again"):
        ask(run.id, "Why?", overrides={"budget_usd": run.usage.known_cost_usd})
    assert not provider.requests
    provider.script = lambda seen: Answer(status=400, error="Not today.")
    with pytest.raises(SlowThinkerError, match=r"gave no answer.*Not today"):
        ask(run.id, "Why?")
    assert "No answer." in run_report_path(run.id).read_text("utf-8")


def test_a_revision_carries_the_whole_plan_and_shows_what_changed(run, provider):
    winner = next(each for each in run.proposals if each.id == run.plan.proposal_id)
    reply = json.loads(next(call.reply for call in run.calls if call.id == winner.call_id))
    dropped = reply["steps"].pop()
    reply["steps"][0]["owner"] = "The auditor"
    provider.script = lambda seen: reply
    alone = {"num_proposers": 1, "num_voters": 0, "refinement_rounds": 0}
    revised = run_locally(
        revision_request(run.id, "Be brief.", None, alone, answers={2: "Never."}), Listener()
    )

    flaw = next(flaw for vote in run.votes for flaw in vote.flaws if flaw.proposal_id == winner.id)
    answered = f"“{winner.questions[1]}” My answer: Never."
    for text in (winner.summary, *winner.success_metrics, *winner.risks, flaw.fault[-30:], answered):
        assert text in provider.requests[0].text
    section = run_report_path(revised.id).read_text("utf-8").split('id="revision"')[1].split("</section>")[0]
    assert "now with The auditor" in section and dropped["title"] in section.split("Dropped · 1")[1]
    assert (
        revision_request(revised.id, "More.").prompt.earlier_plan.earlier_feedback[0].startswith("Be brief.")
    )
    with pytest.raises(InputError, match=r"no question 9\. It asks:\n  1\. "):
        revision_request(run.id, "", answers={9: "Yes."})
