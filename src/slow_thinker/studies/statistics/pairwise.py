"""How often each arm's plans beat another's before a pairwise judge, by case."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from statistics import fmean

from slow_thinker.models.evaluators import PairwiseEvaluator
from slow_thinker.models.faults import Fault
from slow_thinker.models.findings import ArmFindings, PairwiseComparison
from slow_thinker.models.pairwise import PairResult
from slow_thinker.models.study import StudyDesign
from slow_thinker.studies.statistics import inference
from slow_thinker.studies.statistics.comparisons import compare
from slow_thinker.studies.statistics.looks import Look

_EVEN = 0.5


def pairwise_comparisons(
    design: StudyDesign,
    judge: PairwiseEvaluator,
    results: Sequence[PairResult],
    arms: Mapping[str, ArmFindings],
    look: Look,
) -> Iterator[PairwiseComparison]:
    """Tests each arm's win rate against 0.5. A verdict must hold whichever way the unjudged pairs would go."""
    against = judge.against or design.baseline
    begun = [
        each for each in results if each.evaluator == judge.name and (each.run_id or each.against_run_id)
    ]
    by_arm = {arm: [each for each in begun if each.arm == arm] for arm, _ in design.compared_by(judge)}
    shares = {arm: _by_case(pairs, lambda pair: pair.share) for arm, pairs in by_arm.items()}
    only = {case.name: case.only_repeats for case in design.cases}
    even = {against: _by_case(begun, lambda _: _EVEN)}
    for tested in compare(judge.name, shares | even, against, look, only):
        arm, other, pairs = arms[tested.arm], arms[against], by_arm[tested.arm]
        has_outage = arm.outages or other.outages or any(each.basis == "outage" for each in pairs)
        is_open = has_outage and tested.verdict not in ("better", "worse", "same")
        rates, counts = _case_means(pairs, lambda pair: pair.share), Counter(each.result for each in pairs)
        faults = _case_means(pairs, lambda pair: pair.fault_count)
        against_faults = _case_means(pairs, lambda pair: pair.against_fault_count)
        yield PairwiseComparison(
            evaluator=judge.name,
            model=judge.llm_config.model,
            arm=arm.name,
            against=against,
            verdict="outage" if is_open else tested.verdict,
            win_rate=inference.mean_score(rates, look.level) if rates else None,
            p_value=tested.p_value,
            cases_needed=None if is_open else tested.cases_needed,
            wins=counts["win"],
            ties=counts["tie"],
            losses=counts["loss"],
            split=sum({reading.share for reading in each.readings} == {0, 1} for each in pairs),
            unjudged=design.runs_in(arm.name, against) - sum(each.share is not None for each in pairs),
            faults_per_plan=fmean(faults) if faults else None,
            against_faults_per_plan=fmean(against_faults) if against_faults else None,
            cost_ratio=arm.ratio_to(other, "cost"),
            token_ratio=arm.ratio_to(other, "tokens"),
            time_ratio=arm.ratio_to(other, "time"),
            pairs=pairs,
        )


def judge_faults(judge: PairwiseEvaluator, results: Sequence[PairResult]) -> Iterator[tuple[str, Fault]]:
    """Each with the arm whose plan was left without a result."""
    source = f"The judge “{judge.name}” ({judge.llm_config.model})"
    for each in results:
        if each.evaluator == judge.name and each.basis in ("outage", "invalid"):
            cause = each.error or ""
            yield (
                each.arm,
                Fault(kind="outage" if each.basis == "outage" else "unscored", source=source, cause=cause),
            )


def _by_case(
    pairs: Sequence[PairResult], figure: Callable[[PairResult], float | None]
) -> dict[str, dict[int, float]]:
    known: dict[str, dict[int, float]] = defaultdict(dict)
    for pair in pairs:
        if (value := figure(pair)) is not None:
            known[pair.case][pair.repeat] = value
    return known


def _case_means(pairs: Sequence[PairResult], figure: Callable[[PairResult], float | None]) -> list[float]:
    return [fmean(repeats.values()) for repeats in _by_case(pairs, figure).values()]
