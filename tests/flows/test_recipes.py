"""`writers`, `voter_configs`, `persona` and the final rewrite."""

import re

import pytest

from slow_thinker.home import run_report_path
from slow_thinker.inputs.config import load_config, override
from slow_thinker.models.config import Config
from slow_thinker.models.errors import InputError
from slow_thinker.reports.run.summary import markdown_summary
from slow_thinker.reports.run.verdict import warnings
from slow_thinker.runtime.listener import Listener
from slow_thinker.runtime.requests import new_request, resume_request
from slow_thinker.service.estimates import estimate_run
from slow_thinker.service.local_flow import run_locally
from tests.support.panels import Panel, plan, plans_in
from tests.support.standin import Answer


def resume(run, **overrides):
    return run_locally(resume_request(run, overrides), Listener())


class Critics(Panel):
    """Each voter names a flaw in every plan. The rewrite fixes the first and declines the second."""

    def __init__(self, rewrites=(), **options):
        super().__init__(**options)
        self.rewrites = list(rewrites)  # Answers for the first attempts.

    def __call__(self, seen):
        if "Write the final plan" in seen.text:
            answers = [
                {"flaw": 1, "fixed": True, "note": "Step 2."},
                {"flaw": 2, "fixed": False, "note": "Rare."},
            ]
            return self.rewrites.pop(0) if self.rewrites else plan("final", 3) | {"flaw_answers": answers}
        answer = super().__call__(seen)
        if seen.schema_name == "vote" and isinstance(answer, dict):
            answer["flaws"] = [
                {"proposal": place, "fault": f"{seen.model} finds [#{place}], {name}, slow.", "fix": "Hurry."}
                for place, name in enumerate(plans_in(seen), 1)
            ]
        return answer


def written(run):
    return [(each.round, each.slot) for each in run.proposals]


@pytest.mark.parametrize(
    ("writers", "expected"),
    [
        (2, [(0, 1), (0, 2), (1, 1), (1, 3), (2, 2), (2, 3)]),
        (1, [(0, 1), (1, 2), (2, 3)]),
        ([3, 1], [(0, 1), (0, 2), (0, 3), (1, 1), (2, 2)]),
        (9, [(number, slot) for number in range(3) for slot in (1, 2, 3)]),
    ],
)
def test_writers_take_turns_and_the_dry_run_counts_their_calls(collaborate, provider, writers, expected):
    provider.script = Panel()
    run = collaborate(writers=writers, refinement_rounds=2)

    assert written(run) == expected
    base = run.config.model_dump(mode="json")
    assert estimate_run(new_request({"task": "Plan."}, base)).most_calls == len(run.calls)


def test_the_next_slot_stands_in_for_a_lone_writer_that_fails(collaborate, provider):
    provider.script = Panel(faults={("m1", "proposal", 0): "No."})
    assert written(collaborate(writers=1)) == [(0, 2), (1, 2)]


def test_voters_can_be_other_models_and_each_persona_reaches_only_its_own(collaborate, provider):
    stance = "You are a sceptical auditor who trusts no estimate."
    echo = plan("ash0")
    echo["steps"][0]["description"] = stance
    provider.script = Panel(faults={("m1", "proposal", 0): echo})
    run = collaborate(
        llm_configs=[provider.llm("m1", persona=stance), provider.llm("m2")],
        voter_configs=[provider.llm("m4", persona="A lawyer"), provider.llm("m5"), provider.llm("m2")],
        self_vote=False,
    )

    assert [(c.slot, c.model[-2:]) for c in sorted(run.calls, key=lambda c: c.slot) if c.stage == "vote"] == [
        (1, "m4"),
        (2, "m5"),
        (3, "m2"),
    ]
    assert [len(vote.shown) for vote in run.votes] == [2, 2, 1]
    assert {seen.model for seen in provider.requests if stance in seen.text} == {"m1"}
    assert {seen.model for seen in provider.requests if "A lawyer" in seen.text} == {"m4"}
    assert re.search(r"<b>V2</b> <span>[^V]*m5", run_report_path(run.id).read_text("utf-8"))


def test_the_rewrite_reads_the_votes_and_answers_the_winners_flaws(collaborate, provider):
    provider.script = Critics(votes=dict.fromkeys(["m1", "m2", "m3"], "beech"))
    checks = {"name": "c", "type": "checks", "must_cover": ["final"]}
    run = collaborate(final_rewrite=True, evaluators=[checks])
    by_id, asked = {each.id: each for each in run.proposals}, provider.requests[-1]
    rewrite, voted = by_id[run.plan.rewrite_id], by_id[run.plan.proposal_id]

    assert (run.calls[-1].stage, asked.model, len(run.calls), run.exit_code) == ("rewrite", "m2", 10, 0)
    assert (voted.steps[0].title, run.plan.steps[0].title) == ("beech1 step 1", "final step 1")
    assert (plans_in(asked)[0], len(plans_in(asked))) == ("beech1", 3)
    # Each voter saw the winner in another place.
    assert all(f"{n}) m{n} finds [#1], beech1, slow." in asked.text for n in (1, 2, 3))
    assert [(each.voter, each.fixed) for each in rewrite.flaw_answers] == [(1, True), (2, False)]
    assert [score.proposal_id for score in run.scores if score.value] == [rewrite.id]

    document = markdown_summary(run)
    assert "final step 3" in document and "which no voter has seen" in document
    assert "What the panel held against plan B, before the rewrite" in document
    assert "Remains, says the rewrite: Rare." in document


@pytest.mark.parametrize(("answer", "is_asked_again"), [("No plan.", False), (Answer(status=401), True)])
def test_if_the_rewrite_fails_the_voted_plan_stands(collaborate, provider, answer, is_asked_again):
    provider.script = Critics([answer])
    run = collaborate(final_rewrite=True, refinement_rounds=0)
    assert (run.status, run.plan.steps[0].title, run.plan.rewrite_id) == ("completed", "ash0 step 1", None)
    assert run.calls[-1].error in run.plan.rewrite_error
    assert warnings(run)[0].startswith("There is no final rewrite")

    resumed = resume(run)
    assert (resumed.plan.rewrite_id is not None, resumed.plan.rewrite_error is None) == (is_asked_again,) * 2
    assert len(provider.requests) == 7 + is_asked_again


def test_a_rewrite_that_fails_the_checker_does_not_replace_a_plan_that_passed(collaborate, provider):
    provider.script = Critics()
    checks = {"name": "c", "type": "checks", "max_steps": 2}
    run = collaborate(final_rewrite=True, refinement_rounds=0, evaluators=[checks], checker="c")
    assert (len(run.plan.steps), "checker" in run.plan.rewrite_error) == (2, True)


def test_a_checker_that_breaks_on_the_rewrite_is_not_said_to_have_failed_it(collaborate, provider, tmp_path):
    provider.script = Critics()
    (tmp_path / "c.py").write_text("def check(case, plan):\n    assert len(plan['steps']) == 2\n    return 1")
    checker = {"name": "c", "type": "python", "function": f"{tmp_path}/c.py:check"}
    run = collaborate(final_rewrite=True, refinement_rounds=0, evaluators=[checker], checker="c")
    assert (len(run.plan.steps), "gave no verdict" in run.plan.rewrite_error) == (2, True)


def test_the_budget_stops_the_rewrite_and_a_resume_pays_only_for_it(collaborate, provider):
    critics = Critics()
    provider.script = lambda seen: Answer(critics(seen), usage=(10, 1000))
    price = {"input_per_mtok": 0, "output_per_mtok": 1000}
    panel = [provider.llm(f"m{slot}", price=price, max_tokens=1000) for slot in (1, 2, 3)]
    stopped = collaborate(llm_configs=panel, final_rewrite=True, refinement_rounds=0, budget_usd=6.5)
    assert (stopped.exit_code, stopped.plan.steps[0].title) == (4, "ash0 step 1")

    run = resume(stopped, budget_usd=8)
    assert (run.exit_code, run.plan.steps[0].title, len(provider.requests)) == (0, "final step 1", 7)


def test_the_rewrite_waits_for_voters_that_never_answered(collaborate, provider):
    provider.script = Critics(faults={(model, "vote", 0): Answer(status=401) for model in Panel.TREES})
    fallback = collaborate(final_rewrite=True, refinement_rounds=0)
    assert (fallback.exit_code, len(fallback.calls)) == (3, 6)
    assert resume(fallback).plan.steps[0].title == "final step 1"


def test_a_run_that_uses_no_rewrite_has_no_trace_of_it_in_its_identity():
    config = new_request({"task": "Plan."}).config
    assert "rewrite" not in config.prompts
    stored_earlier = {key: value for key, value in config.model_dump().items() if key != "final_rewrite"}
    assert (
        Config(**stored_earlier).id
        == config.id
        != new_request({"task": "Plan."}, {"final_rewrite": True}).config.id
    )


def test_a_preset_gives_way_to_settings_and_follows_a_change_of_protocol():
    lean = load_config({"protocol": "lean", "refinement_rounds": 4})
    classic = override(lean, ["protocol=classic"])
    assert (lean.final_rewrite, lean.refinement_rounds) == (True, 4)
    assert (classic.final_rewrite, classic.writers, classic.refinement_rounds) == (False, None, 4)


@pytest.mark.parametrize(
    "setting", ["peer_detail_chars=120", "refine_by_reference=true", "distinct_steps=true"]
)
def test_a_retired_setting_is_refused_with_what_to_do(setting):
    with pytest.raises(InputError, match=r"no longer a setting.*Remove it"):
        load_config(None, None, [setting])
