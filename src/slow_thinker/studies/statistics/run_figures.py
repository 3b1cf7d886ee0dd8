"""One run, cut down to the figures that a study needs of it."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass

from slow_thinker.assessment.evaluators.scoring import evaluator_id, id_with_deadline
from slow_thinker.models.call import Call, Usage
from slow_thinker.models.findings import Ending, Measure
from slow_thinker.models.proposal import Plan
from slow_thinker.models.run import RunRecord
from slow_thinker.protocol import lineage
from slow_thinker.protocol.faults import counted_calls, outages_of, question_key


@dataclass(frozen=True, slots=True)
class RunFigures:
    id: str
    has_report: bool
    ending: Ending
    outage: bool  # Then it is unfinished, and has no figures.
    tie_break: bool
    usage: Usage
    amounts: dict[Measure, float]
    incomplete: set[Measure]  # The amounts that are only lower bounds.
    scores: dict[str, float]  # By evaluator. An unknown score is absent.
    round_scores: list[list[float]]  # The main scores in each round; empty unless all are known.
    candidate_scores: list[float]  # Likewise for the final candidates, if the winner was chosen among them.
    voted_score: float | None  # The main score of the plan that was voted for, before any rewrite.
    agreement: float | None
    candidate_models: list[str]  # Empty unless the votes decided among several.
    winning_models: list[str]  # The winner's author, and those of identical plans.
    adopted_steps: dict[str, float]

    @property
    def has_plan(self) -> bool:
        return self.ending in ("completed", "fallback")


def figures_of(run: RunRecord, evaluator_ids: Mapping[str, str], main: str | None) -> RunFigures:
    """Only scores made with the settings in `evaluator_ids` count, so that all arms are graded alike."""
    if outage := bool(outages_of(run)):
        run = run.model_copy(update={"status": "interrupted", "plan": None, "scores": [], "calls": []})
    same_as = {id_with_deadline(each): evaluator_id(each) for each in run.config.evaluators}
    known: dict[str, dict[str, float]] = defaultdict(dict)
    for score in run.scores:
        ids = (score.evaluator_id, same_as.get(score.evaluator_id, score.evaluator_id))
        if score.value is not None and evaluator_ids.get(score.evaluator) in ids:
            known[score.evaluator][score.proposal_id] = score.value
    main_scores = known[main] if main else {}
    plan = run.plan
    candidates = [*plan.tally, *plan.merged, *plan.screened_out] if plan else []
    rounds = [ended.proposal_ids for ended in run.rounds] if plan else []
    authors = {proposal.id: run.config.llm_for(proposal.slot).model for proposal in run.proposals}
    voted = plan if plan and plan.decided_by in ("votes", "tie_break") and len(plan.tally) > 1 else None
    won = voted if voted and voted.decided_by == "votes" else None
    was_chosen = won or (plan and len(plan.tally) == 1 and plan.screened_out)
    selected, delivered = (plan.proposal_id, plan.delivered_id) if plan else (None, None)
    winners = [selected, *(twin for twin, first in won.merged.items() if first == selected)] if won else []
    calls = counted_calls(run)
    return RunFigures(
        id=run.id,
        has_report=run.report is not None,
        ending=_ending(run),
        outage=outage,
        tie_break=plan is not None and plan.decided_by == "tie_break",
        usage=Usage.of(calls),
        amounts=_amounts(run),
        incomplete={measure for call in calls for measure in _unknown(call)},
        scores={name: values[delivered] for name, values in known.items() if delivered in values},
        round_scores=[[main_scores[each] for each in ids] for ids in rounds]
        if all(each in main_scores for ids in rounds for each in ids)
        else [],
        candidate_scores=[main_scores[each] for each in candidates]
        if was_chosen and all(each in main_scores for each in candidates)
        else [],
        voted_score=main_scores.get(selected) if selected else None,
        agreement=voted.votes / voted.valid_votes if voted and voted.valid_votes > 1 else None,
        candidate_models=[authors[each] for each in candidates] if won else [],
        winning_models=[authors[each] for each in winners if each],
        adopted_steps=_adopted_steps(run, won) if won else {},
    )


def amount_ratio(run: RunRecord, other: RunRecord, measure: Measure) -> float | None:
    """None unless both amounts are known, and above zero."""
    if any(measure in _unknown(call) for each in (run, other) for call in counted_calls(each)):
        return None
    ours, theirs = _amounts(run)[measure], _amounts(other)[measure]
    return ours / theirs if ours and theirs else None


def _amounts(run: RunRecord) -> dict[Measure, float]:
    usage = Usage.of(counted_calls(run))
    tokens = usage.input_tokens + usage.output_tokens
    return {"cost": usage.known_cost_usd, "tokens": tokens, "time": critical_path_s(run)}


def critical_path_s(run: RunRecord) -> float:
    """The time that the run's calls would take with no queue.

    Each round, each wave of votes and each other stage waits for its slowest question, retries included.
    """
    rounds: dict[int, dict[int, float]] = defaultdict(lambda: defaultdict(float))
    other_steps: dict[object, dict[object, float]] = defaultdict(lambda: defaultdict(float))
    for call in counted_calls(run):
        if call.stage == "propose":
            rounds[call.round][call.slot] += call.duration_s or 0
        else:
            step = (call.stage, call.part if call.stage == "vote" else call.round)
            other_steps[step][question_key(call)] += call.duration_s or 0
    late = {ended.number: ended.late_slots for ended in run.rounds}
    now = 0.0
    busy_until: dict[int, float] = {}  # A late call may still hold up the round that it joins.
    for number in sorted(rounds):
        for slot, seconds in rounds[number].items():
            busy_until[slot] = max(now, busy_until.get(slot, 0)) + seconds
        now = max([now, *(end for slot, end in busy_until.items() if slot not in late.get(number, ()))])
    return now + sum(max(step.values()) for step in other_steps.values())


def _ending(run: RunRecord) -> Ending:
    if run.plan:
        return "fallback" if run.plan.decided_by == "fallback" else "completed"
    return "failed" if run.status == "failed" else "unfinished"


def _unknown(call: Call) -> list[Measure]:
    absent: dict[Measure, bool] = {
        "cost": call.cost_usd is None,
        "tokens": None in (call.input_tokens, call.output_tokens),
        "time": call.duration_s is None,
    }
    return [measure for measure, is_absent in absent.items() if is_absent]


def _adopted_steps(run: RunRecord, plan: Plan) -> dict[str, float]:
    delivered = next(proposal for proposal in run.proposals if proposal.id == plan.delivered_id)
    credit: dict[str, float] = defaultdict(float)
    for slot, steps in lineage.shares(delivered.steps, lineage.trace(run.proposals)).items():
        credit[run.config.llm_for(slot).model] += steps
    return credit
