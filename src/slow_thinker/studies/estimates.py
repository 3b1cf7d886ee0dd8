"""The parts of a study's estimate that no single run's settings can tell."""

from dataclasses import replace

from slow_thinker.llm.pricing import price_of
from slow_thinker.models.config import MAX_ROUNDS
from slow_thinker.models.evaluators import PairwiseEvaluator
from slow_thinker.models.study import EQUAL_COST, StudyDesign
from slow_thinker.protocol.estimate import CHARS_PER_TOKEN, LONG, SHORT, Estimate


def with_equal_cost(design: StudyDesign, arms: dict[str, Estimate]) -> dict[str, Estimate]:
    """Correct the `equal-cost` estimate, which assumes the maximum of rounds: it stops at the panel's cost."""
    if design.equal_cost_to is None:
        return arms
    own, panel = arms[EQUAL_COST], arms[design.equal_cost_to]
    runs, rounds = design.runs_in(EQUAL_COST), MAX_ROUNDS + 1
    matched = replace(own, fewest_calls=runs, low_usd=own.low_usd / rounds)
    if panel.high_usd and not panel.unpriced:
        low = min(max(panel.low_usd, matched.low_usd), own.low_usd)
        high = min(max(panel.high_usd, own.high_usd / rounds), own.high_usd)
        matched = replace(matched, low_usd=low, high_usd=high)
    return arms | {EQUAL_COST: matched}


def judging_estimate(design: StudyDesign, judge: PairwiseEvaluator, pairs: int) -> Estimate:
    """Both orders of every pair."""
    llm, calls = judge.llm_config, 2 * pairs
    per_case = calls / len(design.cases)
    if (price := price_of(llm)) is None:
        return Estimate(calls, calls, unpriced=frozenset([llm.model]), models=(llm.model,))
    task_chars = sum(len(text) for case in design.cases for text in case.prompt.texts.values())
    dollars = []
    for sizes in (SHORT, LONG):
        read = per_case * task_chars / CHARS_PER_TOKEN + calls * 2 * sizes.plan_tokens
        reply = sizes.vote_tokens + sizes.reasoning_tokens
        written = calls * min(reply, llm.max_tokens or reply)
        dollars.append((read * price.input_per_mtok + written * price.output_per_mtok) / 1e6)
    return Estimate(calls, calls, dollars[0], dollars[1], models=(llm.model,))
