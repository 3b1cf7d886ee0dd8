"""How a run ended, in the sentences that every view opens with."""

from collections import defaultdict
from collections.abc import Iterable

from slow_thinker.models.call import Call
from slow_thinker.models.errors import Interrupted
from slow_thinker.models.proposal import Plan, Proposal
from slow_thinker.models.run import RunRecord
from slow_thinker.protocol import faults, labels, tally
from slow_thinker.protocol.replies.extraction import without_instructions
from slow_thinker.reports.formatting import counted
from slow_thinker.reports.run.call_words import OUTCOMES
from slow_thinker.reports.run.candidates import Candidates

RULE_NAMES = {"plurality": "plurality", "borda": "Borda count", "condorcet": "Condorcet (Copeland)"}


def warnings(run: RunRecord, finalist: Proposal | None = None) -> list[str]:
    """All that is degraded about a run, the gravest first. `finalist` is shown in place of the selected plan."""
    found = [_not_selected(run, finalist)] if finalist else []
    if run.plan is None:
        state = "is still running" if run.status == "running" else f"ended as {run.status}"
        cause = "" if run.error == str(Interrupted()) else run.error or ""
        found.append(f"No plan selected: the run {state}. {cause}".strip())
    elif run.plan.decided_by == "fallback":
        which = "the selected" if finalist or run.plan.rewrite_id else "this"
        found.append(
            f"No voter chose {which} plan: it is a fallback, the first final proposal in slot order."
            + _causes(_invalid_votes(run))
        )
    found += _missing_voters(run) + _missing_rewrite(run)
    # Skip a fault that `run.error` already reports.
    found += [
        line
        for each in faults.score_faults(run)
        if (line := faults.describe([each])) not in (run.error or "")
    ]
    if run.plan and run.plan.decided_by == "tie_break":
        found.append("The vote was tied. Of the tied plans, the one met first in voter order was selected.")
    if run.plan and run.status in ("failed", "interrupted"):
        found.append(f"The run ended as {run.status} after its plan was selected. {run.error or ''}".strip())
    for ended in run.rounds:
        answered = {proposal.slot for proposal in run.proposals if proposal.round == ended.number}
        calls = [call for call in run.calls if call.stage == "propose" and call.round == ended.number]
        proposers = len({call.slot for call in calls})
        if (
            failed := {call.slot for call in calls}
            - answered
            - (set() if run.plan else set(ended.late_slots))
        ):
            found.append(
                f"Round {ended.number}: only {proposers - len(failed)} of {proposers} proposers gave a valid"
                f" plan ({', '.join(map(labels.agent, sorted(failed)))} did not)."
                + _causes(call for call in calls if call.slot in failed)
            )
    if run.plan:
        asked_voters = run.plan.voter_slots - run.plan.skipped_voters
        if 0 < run.plan.valid_votes < asked_voters:
            found.append(
                f"Only {run.plan.valid_votes} of {counted(asked_voters, 'voter')} cast a valid vote."
                + _causes(_invalid_votes(run))
            )
        winner = (run.config.checker, run.plan.delivered_id)
        check = next((s for s in run.scores if (s.evaluator, s.proposal_id) == winner), None)
        if check and check.value is None:
            found.append(f"The checker “{check.evaluator}” could not score the selected plan.")
        elif check and not check.passed:
            found.append(f"No finalist passed the checker “{check.evaluator}”, the selected plan included.")
    return list(map(without_instructions, found))


def _invalid_votes(run: RunRecord) -> list[Call]:
    """The calls of voters who cast no vote, except outages, which get their own warning."""
    told = {call.slot for call in faults.unanswered_in(run) if call.stage == "vote"}
    told |= {vote.slot for vote in run.votes}
    return [call for call in run.calls if call.stage == "vote" and call.slot not in told]


def _causes(calls: Iterable[Call]) -> str:
    """Why each slot's last attempt gave nothing, each cause once."""
    last = {call.slot: call for call in sorted(calls, key=lambda call: (call.slot, call.attempt))}
    slots = defaultdict(list)
    for call in last.values():
        cause = call.error or OUTCOMES[call.outcome]
        label = labels.voter(call.slot) if call.stage == "vote" else labels.agent(call.slot)
        slots[without_instructions(cause).rstrip(".")].append(f"{label} ({call.model})")
    return "".join(f" {', '.join(names)}: {cause}." for cause, names in slots.items())


def _missing_voters(run: RunRecord) -> list[str]:
    missing = [call for call in faults.unanswered_in(run) if call.stage == "vote"]
    if run.plan is None or not missing:
        return []
    voters = ", ".join(labels.voter(call.slot) for call in missing)
    return [
        *(faults.describe([each]) for each in faults.call_outages(missing)),
        f"To ask {voters} again and count the votes afresh: slow-thinker resume {run.id[:8]}",
    ]


def _missing_rewrite(run: RunRecord) -> list[str]:
    if run.plan is None or not run.config.final_rewrite or run.plan.rewrite_id or run.status == "running":
        return []
    cause = run.plan.rewrite_error or "The run stopped before it."
    found = [f"There is no final rewrite, so the plan that was voted on stands. {cause}"]
    if any(call.stage == "rewrite" for call in faults.unanswered_in(run)):
        found.append(f"To ask for it again: slow-thinker resume {run.id[:8]}")
    return found


def decision(run: RunRecord, plan: Plan) -> str:
    """Who won and why, and whether the delivered plan is another."""
    rewrite = Candidates(run).by_id.get(plan.rewrite_id or "")
    if rewrite is None:
        return _vote_result(run, plan)
    return (
        f"{_vote_result(run, plan)} {labels.agent(rewrite.slot)} then rewrote it. The plan delivered is that"
        " rewrite, which no voter has seen."
    )


def _vote_result(run: RunRecord, plan: Plan) -> str:
    candidates = Candidates(run)
    label = f"Plan {candidates.name(plan.proposal_id)}" if candidates.winner else "The plan"
    if twins := [candidates.name(one) for one, first in plan.merged.items() if first == plan.proposal_id]:
        label += f", which has the same steps as {' and '.join(twins)},"
    if plan.decided_by == "unopposed":
        return f"{label} was the only candidate, so no vote was held."
    turnout = counted(plan.voter_slots, "voter slot")
    if plan.skipped_voters:
        turnout += f"; {plan.skipped_voters} not asked, as they could not change the winner"
    if plan.decided_by == "fallback":
        return (
            f"{label} was selected by fallback, with {counted(plan.valid_votes, 'valid vote')} ({turnout})."
        )
    if len(plan.tally) == 1 and run.config.final_rewrite:
        return f"{label} was the only finalist, and {counted(plan.valid_votes, 'voter')} reviewed it ({turnout})."
    share = f"{plan.votes} of {counted(plan.valid_votes, 'valid vote')} ({turnout})"
    if plan.rule == "plurality":
        how = f" with {share}"
    elif plan.rule == "approval":
        how = f", approved by {share}"
    else:
        how = f" by {RULE_NAMES[plan.rule]}, ranked first by {share}"
    if plan.decided_by == "tie_break":
        return f"{label} tied for first place{how}. {_tie_break(run, plan, candidates)}"
    return f"{label} won{how}."


def _tie_break(run: RunRecord, plan: Plan, candidates: Candidates) -> str:
    most = max(plan.tally.values(), default=0)
    rivals = [each for each, points in plan.tally.items() if points == most and each != plan.proposal_id]
    over = f" over {' and '.join(map(candidates.name, rivals))}" if rivals else ""
    first = next((vote for vote in run.votes if plan.proposal_id in tally.named(vote)), None)
    if first is None:
        return f"It won the tie-break{over} on slot order alone."
    return (
        f"It won the tie-break{over} on voter order alone: {labels.voter(first.slot)}, the first voter to name"
        " a tied plan, preferred it."
    )


def _not_selected(run: RunRecord, finalist: Proposal) -> str:
    name = Candidates(run).name(finalist.id)
    note = f"This is plan {name}, a finalist. It is not the selected plan."
    if run.plan and finalist.id == run.plan.proposal_id:
        return f"This is plan {name} as it was voted on. The plan delivered is its rewrite."
    if run.plan and finalist.id in run.plan.screened_out:
        return f"{note} It failed the checker, so no voter saw it."
    return note
