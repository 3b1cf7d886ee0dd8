"""A vote that an outage spoiled stands until a resume has asked the voters that never answered."""

import signal
from pathlib import Path

from prefect.flow_engine import run_flow
from prefect.states import Scheduled

from slow_thinker import api
from slow_thinker.flows.collaborate import collaborate as deployed
from slow_thinker.models.assessment import Analysis
from slow_thinker.models.evaluators import AnalystConfig
from slow_thinker.reports.run.summary import markdown_summary
from slow_thinker.reports.run.verdict import warnings
from slow_thinker.store.results import save
from tests.support.commands import slow_thinker, start, wait_until
from tests.support.local_flows import resume
from tests.support.panels import Panel
from tests.support.standin import Answer

FOR_CEDAR = dict.fromkeys(Panel.TREES, "cedar")
NO_VOTES = {"vote": Answer(status=401)}


def test_a_resume_asks_only_the_voters_that_never_answered_and_selects_again(collaborate, provider, store):
    provider.script = Panel(faults={("m1", "vote"): "Pass.", **NO_VOTES})
    fallback = collaborate(refinement_rounds=0)
    assert (fallback.exit_code, warnings(fallback)[0][:25]) == (3, "No voter chose this plan:")
    assert (
        f"To ask V2, V3 again and count the votes afresh: slow-thinker resume {fallback.id[:8]}"
        in warnings(fallback)
    )

    again = resume(fallback.id)
    assert (again.status, again.plan, len(provider.requests)) == ("completed", fallback.plan, 8)

    save(
        store,
        again.id,
        Analysis(status="completed", version="1", config=AnalystConfig(), verdict="same_plan"),
    )
    provider.script = Panel(votes=FOR_CEDAR)
    run = resume(fallback.id)
    assert sorted(seen.model for seen in provider.requests[8:]) == ["m2", "m3"]
    assert (run.exit_code, run.plan.proposal_id, run.plan.votes) == (0, run.proposals[2].id, 2)
    assert (api.list_runs()[0].decided_by, run.analyses[0].verdict) == ("votes", None)
    assert "No voter chose" not in Path(run.report).read_text()
    assert (resume(run.id).calls, len(provider.requests)) == (run.calls, 10)


def test_a_resume_leaves_a_round_that_ended_without_a_proposer(collaborate, provider):
    provider.script = Panel(
        faults={("m2", "proposal"): Answer(status=401), ("m3", "vote"): Answer(status=401)}
    )
    thinned = collaborate(refinement_rounds=0)
    provider.script = Panel()
    run = resume(thinned.id)

    assert (run.proposals, run.plan.valid_votes, len(provider.requests)) == (thinned.proposals, 3, 7)


def test_an_interrupted_resume_keeps_the_fallback_plan(collaborate, provider):
    provider.script = Panel(faults=NO_VOTES)
    fallback = collaborate(refinement_rounds=0)
    provider.script = lambda seen: Answer(delay=600)
    process = start("resume", fallback.id[:8])
    wait_until(lambda: len(provider.requests) == 9 or process.poll() is not None)
    process.send_signal(signal.SIGINT)
    stdout, _ = process.communicate(timeout=120)
    assert (process.returncode, api.load_run().plan) == (130, fallback.plan)
    assert stdout.startswith("No voter chose this plan")

    provider.script = Panel(votes=FOR_CEDAR)
    done = slow_thinker("resume", fallback.id[:8])
    assert done.returncode == 0 and "won with 3 of 3 valid votes" in done.stdout


def test_retry_in_prefect_asks_the_missing_voters(prefect, provider):
    provider.script = Panel(faults=NO_VOTES)
    given = {"case": {"task": "Plan a move."}, "base": {"llm_configs": [provider.llm()]}}
    flow_run_id = deployed(**given, return_state=True).state_details.flow_run_id
    provider.script = Panel()
    prefect.set_flow_run_state(flow_run_id, Scheduled(), force=True)
    run_flow(deployed, prefect.read_flow_run(flow_run_id), given)

    assert ([each.decided_by for each in api.list_runs()], len(provider.requests)) == (["votes"], 4)


def test_an_evaluators_error_opens_every_view_of_a_run(collaborate, home):
    run = collaborate(evaluators=[{"type": "command", "name": "mine", "command": ["false"]}], num_voters=1)

    said = "The evaluator “mine” left plans unscored: It ended with exit code 1"
    assert warnings(run)[0].startswith(said) and said in markdown_summary(run)
    assert said in Path(run.report).read_text()
    assert "“mine”: It ended with exit code 1" in (home / "reports/index.html").read_text()
