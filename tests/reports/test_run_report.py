"""What the run report says. What a reader can do with it is in test_run_report_browser.py."""

import re
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from html import unescape

import pytest

from slow_thinker.models.base import new_id
from slow_thinker.models.case import Attachment, EarlierPlan
from slow_thinker.models.proposal import Round
from slow_thinker.models.run import StudyCell
from slow_thinker.reports.pages import write_run_report
from slow_thinker.reports.run import call_words
from slow_thinker.reports.run.graph import draw
from slow_thinker.reports.run.timeline import timeline
from tests.support import records
from tests.support.recorded import NAMES, recorded_run
from tests.support.records import (
    make_run,
    make_steps,
    with_analysis,
    with_scores,
    with_structure,
    with_winner,
)


def sections(run):
    """The words of each section of the run's report. No link within the page may be dead."""
    page = write_run_report(run).read_text("utf-8").partition("<body>")[2].replace("<wbr>", "")
    ids = re.findall(r' id="([^"]+)"', page)
    assert len(ids) == len(set(ids))
    assert set(re.findall(r'href="#([^"]+)"', page)) <= set(ids)
    page = re.sub("<script.*?</script>", "", page, flags=re.DOTALL)
    found = re.findall(r'<section id="(\w+)"[^>]*>(.*?)</section>', page, re.DOTALL)
    return {name: " ".join(unescape(re.sub("<[^>]+>", " ", body)).split()) for name, body in found}


def changed(record, **fields):
    return record.model_copy(update=fields)


def test_a_plain_run():
    run = make_run()
    said = sections(run)
    assert list(said) == ["brief", "plan", "process", "votes", "provenance"]
    assert "Plan B (P2) won with 2 of 3 valid votes" in said["brief"]
    assert "A P1 anthropic/model-one B P2 openai/model-two" in said["process"]
    assert (
        "Winner B P2 Votes 2 of 3 valid Steps 7 Estimated complexity high Written in Round 1" in said["plan"]
    )
    assert "V2 openai openai/model-two temperature 0.7 B P2 winner self-vote Saw 1 B 2 C 3 A" in said["votes"]
    assert said["votes"].count("self-vote") == 1
    assert "1 changed vote would overturn the result: had V1 voted otherwise, A (P1)" in said["votes"]
    assert all(
        each in said["provenance"] for each in (run.id, run.prompt_id, run.config_id, "not carried out")
    )


def test_the_brief_says_what_to_do_who_does_it_what_is_wrong_and_what_to_decide():
    said = sections(with_structure(make_run()))["brief"]
    in_order = [
        "What to do Order the network first. Move over one weekend.",
        "Who does it Office manager steps 1 , 4 , 7 IT lead steps 2 , 5",
        "3 of 3 voters Nobody tests the phones before Monday. step 1 Fix: Call in on Sunday.",
        "What you must decide May staff work from home on Friday?",
        "It loses no working day.",
        "Only plan B moves over one weekend.",
        "Spend at most $80,000 Quotes are capped. step 2",
        "Support stays reachable throughout No step claims to meet it",
    ]
    places = [said.index(words) for words in in_order]
    assert places == sorted(places)


def test_a_doubted_premise_comes_after_a_warning_and_before_all_else():
    said = sections(with_winner(records.tied_run(), wrong_premise="The lease has ended."))["brief"]
    assert said.index("tied") < said.index("The lease has ended.") < said.index("Task:")


def test_steps_and_votes_show_their_structure():
    said = sections(with_structure(make_run()))
    assert re.search(r"Owner: Office manager Day 1 .{0,20}Done when: The checklist is signed", said["plan"])
    assert "Assumptions The lift can be booked. Risks The line is late" in said["plan"]
    assert said["votes"].count("Only plan B moves over one weekend.") == 3
    assert said["votes"].count("before Monday. step 1 Fix: Call in on Sunday.") == 3
    assert "No step claims to meet constraint 2" in said["process"]


@pytest.mark.parametrize("name", NAMES)
def test_a_recorded_run_names_each_plan_that_a_model_mentions(name):
    page = write_run_report(recorded_run(name)).read_text("utf-8")
    quoted = " ".join(re.findall(r'<div class="markdown">(.*?)</div>', page, re.DOTALL))
    assert quoted.count('class="mention') > 10
    assert not re.search(r"(Proposals?|[Pp]ropuestas?) \d|\[#\d", re.sub("<[^>]+>", "", quoted))


def test_a_run_stored_without_structure_has_no_empty_part():
    run = recorded_run("incident")
    said = sections(run)
    assert all(step.title in said["brief"] for step in run.plan.steps)
    assert re.search(r"What is wrong with it 3 of 3 voters .{0,80}sickness", said["brief"])
    absent = ("Who does it", "must decide", "disagreed", "Timeline", "Assumptions", "Risks", "Done when:")
    assert [words for words in absent if words in said["brief"] + said["plan"]] == []
    assert not re.search(r"P\d, round \d", said["plan"])


def test_the_analysts_mentions_follow_the_order_that_it_read():
    run = with_analysis(make_run())
    [analysis] = run.analyses
    ranking = changed(
        analysis.rankings[0], shown=analysis.rankings[0].shown[::-1], justification="[#1] is late."
    )
    comparison = changed(analysis.comparisons[0], justification="Proposal 2 is thin; `[#1]` is code.")
    comment = changed(analysis.comments[0], text="Weaker than [#2].")
    analysis = changed(analysis, rankings=[ranking], comparisons=[comparison], comments=[comment])
    said = sections(changed(run, analyses=[analysis]))
    assert "Plan C is late." in said["assessment"]
    assert "Plan A (round 0) is thin; [#1] is code." in said["assessment"]
    assert "Weaker than plan B ." in said["process"]


def test_a_degraded_run_says_so_before_the_task_and_shows_each_cause():
    said = sections(records.tied_run())
    opening = said["brief"].partition("Task")[0]
    assert all(each in opening for each in ("tied", "2 of 3 proposers", "2 of 3 voters"))
    assert re.search(r"at least \$[\d.]+, 1 call unpriced", said["process"])
    assert "P2, round 0: Call failed The provider answered 401" in said["process"]
    assert "Not counted. The reply is not JSON." in said["votes"]


def test_words_meant_for_a_model_show_only_in_the_raw_exchange():
    run = records.tied_run()
    error = 'The reply holds no JSON object with "choice". Give one, as the format asks.'
    run = changed(run, calls=[changed(call, error=error) if call.error else call for call in run.calls])
    page = re.sub(
        '<details class="exchange">.*?</details>', "", write_run_report(run).read_text("utf-8"), flags=re.S
    )
    assert "holds no JSON object" in page and "as the format asks" not in page


def test_a_fallback_has_no_winner():
    said = sections(with_analysis(records.fallback_run()))
    assert "No voter chose this plan" in said["brief"].partition("Task")[0]
    assert "No valid votes" in said["votes"]
    assert "There is no vote to set beside that" in said["assessment"]
    assert "Fallback A P1" in said["plan"]
    assert "winner" not in said["process"] + said["votes"]


@pytest.mark.parametrize(
    ("run", "words"),
    [
        (records.failed_run(), "every key was refused"),
        (records.unfinished_run(), "has not reached a result"),
        (records.unfinished_run("interrupted"), "ended before a plan"),
        (changed(records.unfinished_run(), calls=[], proposals=[], rounds=[]), "has not reached a result"),
    ],
)
def test_a_run_without_a_plan(run, words):
    said = sections(run)
    assert "No plan selected" in said["plan"] and words in said["plan"]
    assert "No valid votes" in said["votes"]


def test_the_plan_stands_when_its_proposal_is_missing():
    run = make_run()
    said = sections(changed(run, proposals=[p for p in run.proposals if p.id != run.plan.proposal_id]))
    assert "Metrics unavailable" in said["plan"]
    assert all(step.title in said["plan"] for step in run.plan.steps)


def test_scores_and_each_analysis_stand_beside_the_vote():
    said = sections(with_analysis(with_analysis(with_scores(make_run(), values=(0, 1, None))), (2, 1, 3)))
    assert (
        "A P1 1 vote place 1 place 2 0.00 not passed B P2 2 votes winner place 2 place 1 1.00 passed"
        " C P3 0 votes place 3 place 3 unscored"
    ) in said["assessment"]
    assert "disagrees with the vote: it ranks A (P1) first" in said["assessment"]
    assert "it puts A (P1) above B (P2)" in said["assessment"]
    assert "The analyst agrees with the vote" in said["brief"]
    assert said["process"].count("comment openai/analyst-model It names no owners.") == 12
    assert "way back" in said["assessment"] and "way back" not in said["votes"] + said["brief"]


@pytest.mark.parametrize(("places", "words"), [((1, 1, 1), "could not tell"), ((1, 1, 3), "partly agrees")])
def test_a_shared_first_place_is_not_passed_off_as_agreement(places, words):
    run = with_analysis(make_run())
    analysis = changed(run.analyses[0], places=dict(zip(run.plan.tally, places, strict=True)))
    assert words in sections(changed(run, analyses=[analysis]))["brief"]


def test_an_analysis_that_gave_nothing():
    run = with_analysis(make_run())
    nothing = {"rankings": [], "places": {}, "comparisons": [], "verdict": None, "best_first_draft_id": None}
    said = sections(
        changed(run, analyses=[changed(run.analyses[0], status="failed", error="A gap.", **nothing)])
    )
    assert all(each in said["assessment"] for each in ("A gap.", "no valid ranking", "no valid comparison"))


def test_ranked_ballots_are_counted_under_each_rule():
    ballots = [[1, 2, 3]] * 3 + [[2, 3, 1]] * 2
    said = sections(make_run(voting_rule="borda", choices=ballots))
    assert "Plurality A P1 3 2 0 Borda count used B P2 6 7 2 Condorcet (Copeland) A P1 2 1 0" in said["votes"]


def test_an_approval_ballot_shows_all_that_it_approved():
    said = sections(make_run(voting_rule="approval", choices=([2, 1], [3], [2])))
    assert "B P2 winner A P1 self-vote" in said["votes"]
    assert "2 approvals winner" in said["votes"]


def test_a_first_draft_is_told_from_its_authors_final_plan():
    said = sections(make_run(first_drafts_on_ballot=True, choices=(5, 5, 2)))
    assert "B P2 1 vote" in said["votes"] and "B P2 round 0 2 votes winner" in said["votes"]


def test_what_the_checker_and_merging_kept_off_the_ballot():
    checks = [{"name": "coverage", "type": "checks"}]
    run = with_scores(make_run(evaluators=checks, checker="coverage", choices=(2, 2, 2)), values=(0, 1, 1))
    a, b, c = run.rounds[-1].proposal_ids
    said = sections(changed(run, plan=changed(run.plan, tally={b: 3}, screened_out=[a], merged={c: b})))
    assert "“coverage” took part" in said["brief"] and "screened out A (P1)" in said["brief"]
    assert "C P3 was identical to B P2" in said["votes"]


def test_a_run_that_took_every_shortcut():
    shortcuts = {
        "straggler_grace": 0.2,
        "stop_when_stable": True,
        "skip_decided_votes": True,
        "refine_by_reference": True,
    }
    run = make_run(**shortcuts, refinement_rounds=2, choices=(2, 2), num_voters=3)
    late, unasked = run.proposals[2], run.proposals[5]
    first, second, last = (ended.proposal_ids for ended in run.rounds)
    run = changed(
        run,
        config=changed(run.config, refinement_rounds=4),
        proposals=[each for each in run.proposals if each is not unasked],
        calls=[call for call in run.calls if call.id != unasked.call_id],
        rounds=[
            Round(number=0, proposal_ids=first[:2], late_slots=[3]),
            Round(number=1, proposal_ids=[*second[:2], late.id]),
            Round(number=2, proposal_ids=last),
        ],
    )
    said = sections(run)
    for words in ("late: joined round 1", "still on its earlier call", "stopped early, after round 2 of 4"):
        assert words in said["process"]
    assert re.search(r"Idea from the first draft of agent P\d, kept by reference", said["process"])
    assert "Skipped: its vote could not have changed the winner" in said["votes"]


def test_a_lone_proposer_is_unopposed():
    said = sections(make_run(num_proposers=1, choices=()))
    assert "No vote was held" in said["votes"] and "Votes unopposed" in said["plan"]


def test_links_attachments_and_shared_drafts():
    earlier, study = new_id(), new_id()
    prompt = changed(
        records.PROMPT,
        attachments=[Attachment(name="lease.txt", text="The lease ends in June.")],
        earlier_plan=EarlierPlan(run_id=earlier, steps=[], feedback="Cut this to two weeks."),
    )
    run = make_run(prompt=prompt)
    run = changed(
        run,
        cell=StudyCell(study_id=study, case="move", arm="lean", repeat=1),
        flow_run_url="http://127.0.0.1:4200/runs/flow-run/1",
        calls=[changed(run.calls[0], shared_from=new_id()), *run.calls[1:]],
    )
    for words in ("lease.txt The lease ends in June.", "Cut this to two weeks."):
        assert words in sections(run)["brief"]
    assert "Includes 1 call for first" in sections(run)["process"]
    links = re.findall(r'<a href="([^"#]+)"', write_run_report(run).read_text("utf-8"))
    its_study = f"../studies/{study}.html"
    assert links == [its_study, f"{earlier}.html", run.flow_run_url, its_study]
    assert "javascript:" not in write_run_report(changed(run, flow_run_url="javascript:1")).read_text("utf-8")


def test_a_passage_that_prompts_repeat_is_in_the_page_once():
    run = make_run()
    passage = run.calls[3].prompt[1].content.split("\n\n")[1]
    assert sum(passage in call.prompt[1].content for call in run.calls) == 3
    assert write_run_report(run).read_text("utf-8").count(passage) == 1


def test_a_list_of_distinct_steps_is_held_once_whatever_each_reader_calls_them():
    run = make_run()
    steps = [f"Move floor {number}\n    {'Carry on. ' * 30}\n    Owner: Porter" for number in range(100)]
    lists = [
        "".join(f"\n[S{at}] {step}" for at, step in enumerate(order, 1)) for order in (steps, steps[::-1])
    ]
    calls = [changed(call, reply=text) for call, text in zip(run.calls, lists, strict=False)]
    assert write_run_report(changed(run, calls=calls)).read_text("utf-8").count("Owner: Porter") == 100


def test_many_threads_write_reports_at_once():
    runs = [make_run(seed=seed) for seed in range(8)] * 2
    with ThreadPoolExecutor(8) as pool:
        paths = set(pool.map(write_run_report, runs))
    assert set(next(iter(paths)).parent.iterdir()) == paths
    assert all(path.read_text("utf-8").endswith("</html>") for path in paths)


def test_a_setting_that_was_not_sent_is_not_shown_as_effective():
    asked = {"temperature": 0.2, "max_tokens": 90, "timeout_s": 300}
    sent = {"max_completion_tokens": 90, "response_format": "json_schema"}
    call = changed(make_run().calls[0], settings_asked=asked, settings_sent=sent)
    assert call_words.settings(call) == "max_completion_tokens 90 (asked for: temperature 0.2)"


def test_the_pause_before_a_resume_is_cut_out_of_the_timeline():
    first, second = (changed(call, duration_s=10) for call in make_run().calls[:2])
    drawn = timeline([first, changed(second, started_at=first.started_at + timedelta(days=2))])
    assert (drawn.seconds, drawn.pauses, drawn.lanes["P2"][0].start) == (20, [0.5], 0.5)


def test_a_step_is_drawn_below_all_that_it_needs_and_on_top_of_no_other():
    for proposal in make_run(steps=20).proposals:
        graph = draw(proposal.steps)
        corners = dict(zip((step.id for step in proposal.steps), graph.corners, strict=True))
        for step in proposal.steps:
            x, y = corners[step.id]
            assert all(corners[each][1] + graph.node_height < y for each in step.depends_on)
            assert [abs(x - u) < graph.node_width and y == v for u, v in graph.corners].count(True) == 1
        assert len(graph.paths) + graph.implied == sum(len(step.depends_on) for step in proposal.steps)


def test_dense_broad_and_circular_plans_are_drawn():
    steps = make_steps(*"abcdefghijkl")
    dense = [changed(step, depends_on=[each.id for each in steps[:at]]) for at, step in enumerate(steps)]
    assert len(draw(dense).paths) == 11
    broad = draw([*(changed(step, depends_on=[]) for step in steps[:-1]), steps[-1]]).corners
    assert broad[:-1] == sorted(broad[:-1]) and broad[0][0] == broad[-2][0] < broad[-1][0]
    assert len(draw([changed(steps[0], depends_on=[steps[1].id]), steps[1]]).paths) == 2


def test_a_card_says_how_owners_and_days_changed():
    run = with_winner(make_run(num_proposers=1, choices=()), steps=make_steps("Pack"))
    [step] = make_steps("Pack")
    first = changed(run.proposals[0], steps=[changed(step, owner="Porter", end_day=4, done_when="Shut.")])
    said = sections(changed(run, proposals=[first, run.proposals[1]]))["process"]
    assert "Changed · 1 Pack no owner now; no days now; new “done when”" in said


def test_a_card_says_how_dependencies_and_metrics_changed():
    run = make_run(num_proposers=1, choices=())
    first, second = run.proposals
    proposals = [
        changed(first, steps=make_steps("Pack", "Label"), success_metrics=["Zero downtime"]),
        changed(second, steps=make_steps("Label", "Pack"), success_metrics=["Downtime under 9 hours"]),
    ]
    said = sections(changed(run, proposals=proposals))["process"]
    assert "Changed · 2 Label no longer after “Pack” Pack now after 1" in said
    assert "Success metrics: 0 kept, 1 changed, 0 added, 0 dropped." in said
