"""How a run ended, in the sentences that every view opens with."""

from slow_thinker.models.errors import Interrupted
from slow_thinker.models.proposal import Plan
from slow_thinker.models.run import RunRecord
from slow_thinker.protocol import faults, labels
from slow_thinker.reports.formatting import counted
from slow_thinker.reports.run.candidates import Candidates

RULE_NAMES = {"plurality": "plurality", "borda": "Borda count", "condorcet": "Condorcet (Copeland)"}


def warnings(run: RunRecord) -> list[str]:
    """All that is degraded about a run, the gravest first."""
    found = []
    if run.plan is None:
        state = "is still running" if run.status == "running" else f"ended as {run.status}"
        cause = "" if run.error == str(Interrupted()) else run.error or ""
        found.append(f"No plan selected: the run {state}. {cause}".strip())
    elif run.plan.decided_by == "fallback":
        found.append("No voter chose this plan: it is a fallback, the first final proposal in slot order.")
    found += _missing_voters(run)
    # The cause of a run that stopped is told with its ending.
    found += [
        line
        for each in faults.score_faults(run)
        if (line := faults.describe([each])) not in (run.error or "")
    ]
    if run.plan and run.plan.decided_by == "tie_break":
        found.append("The vote was tied. Of the tied plans, the one met first in voter order was selected.")
    if run.plan and run.status in ("failed", "interrupted"):
        found.append(f"The run ended as {run.status} after its plan was selected. {run.error or ''}".strip())
    proposers = run.config.num_proposers
    for ended in run.rounds:
        answered = {proposal.slot for proposal in run.proposals if proposal.round == ended.number}
        asked = {call.slot for call in run.calls if call.stage == "propose" and call.round == ended.number}
        if failed := asked - answered - (set() if run.plan else set(ended.late_slots)):
            found.append(
                f"Round {ended.number}: only {proposers - len(failed)} of {proposers} proposers gave a valid"
                f" plan ({', '.join(map(labels.agent, sorted(failed)))} did not)."
            )
    if run.plan:
        asked_voters = run.plan.voter_slots - run.plan.skipped_voters
        if 0 < run.plan.valid_votes < asked_voters:
            found.append(
                f"Only {run.plan.valid_votes} of {counted(asked_voters, 'voter')} cast a valid vote."
            )
        winner = (run.config.checker, run.plan.proposal_id)
        check = next((s for s in run.scores if (s.evaluator, s.proposal_id) == winner), None)
        if check and check.value is None:
            found.append(f"The checker “{check.evaluator}” could not score the selected plan.")
        elif check and not check.passed:
            found.append(f"No finalist passed the checker “{check.evaluator}”, the selected plan included.")
    return found


def _missing_voters(run: RunRecord) -> list[str]:
    missing = [call for call in faults.unanswered_in(run) if call.stage == "vote"]
    if run.plan is None or not missing:
        return []
    voters = ", ".join(labels.voter(call.slot) for call in missing)
    return [
        *(faults.describe([each]) for each in faults.call_outages(missing)),
        f"To ask {voters} again and count the votes afresh: slow-thinker resume {run.id[:8]}",
    ]


def decision(run: RunRecord, plan: Plan) -> str:
    """Who won, and why."""
    candidates = Candidates(run)
    label = f"Plan {candidates.name(plan.proposal_id)}" if candidates.winner else "The plan"
    if plan.decided_by == "unopposed":
        return f"{label} was the only candidate, so no vote was held."
    turnout = counted(plan.voter_slots, "voter slot")
    if plan.skipped_voters:
        turnout += f"; {plan.skipped_voters} not asked, as they could not change the winner"
    if plan.decided_by == "fallback":
        return (
            f"{label} was selected by fallback, with {counted(plan.valid_votes, 'valid vote')} ({turnout})."
        )
    won = "won the tie-break" if plan.decided_by == "tie_break" else "won"
    share = f"{plan.votes} of {counted(plan.valid_votes, 'valid vote')} ({turnout})"
    if plan.rule == "plurality":
        return f"{label} {won} with {share}."
    if plan.rule == "approval":
        return f"{label} {won}, approved by {share}."
    return f"{label} {won} by {RULE_NAMES[plan.rule]}, ranked first by {share}."
