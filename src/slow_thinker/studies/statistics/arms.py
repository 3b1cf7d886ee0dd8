"""The figures of one arm, over all of its runs."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from statistics import fmean
from typing import get_args

from slow_thinker.models.call import Usage
from slow_thinker.models.findings import (
    Amount,
    ArmFindings,
    ArmScore,
    Choosing,
    Ending,
    Estimate,
    Measure,
    ModelCredit,
    RoundScore,
)
from slow_thinker.models.study import StudyDesign
from slow_thinker.studies.statistics import inference
from slow_thinker.studies.statistics.comparisons import Scores
from slow_thinker.studies.statistics.run_figures import RunFigures

ArmRuns = Mapping[str, Mapping[int, RunFigures]]  # Case -> repeat -> run.


def scores_of(runs: ArmRuns, evaluator: str) -> Scores:
    return {
        case: {repeat: run.scores[evaluator] for repeat, run in repeats.items() if evaluator in run.scores}
        for case, repeats in runs.items()
    }


def total_usage(usages: Iterable[Usage]) -> Usage:
    listed = list(usages)
    return Usage(**{name: sum(getattr(usage, name) for usage in listed) for name in Usage.model_fields})


def arm_findings(
    name: str, design: StudyDesign, runs: ArmRuns, scores: Mapping[str, Mapping[str, Scores]]
) -> ArmFindings:
    """`scores` holds every arm's, by evaluator and then by arm."""
    every = [run for repeats in runs.values() for run in repeats.values()]
    configs = [design.configs[key] for key in dict.fromkeys(case.config_ids[name] for case in design.cases)]
    endings = Counter(run.ending for run in every)
    endings["missing"] = design.runs_in(name) - len(every)
    plans = sum(run.has_plan for run in every)
    return ArmFindings(
        name=name,
        models=list(dict.fromkeys(llm.model for config in configs for llm in config.panel)),
        checker=next((config.checker for config in configs if config.checker), None),
        endings={ending: endings[ending] for ending in get_args(Ending)},
        tie_breaks=sum(run.tie_break for run in every),
        outages=sum(run.outage for run in every),
        usage=total_usage(run.usage for run in every),
        per_plan={measure: _per_plan(runs, measure) for measure in get_args(Measure) if plans},
        scores={
            evaluator: ArmScore(
                estimate=mean_of_cases(by_arm[name]),
                unscored=sum(run.has_plan and evaluator not in run.scores for run in every),
                worst_case=_worst_case(by_arm[name], list(by_arm.values())),
            )
            for evaluator, by_arm in scores.items()
        },
        frontier=[],
        agreement=_estimate(_case_means(runs, lambda run: run.agreement)),
        by_round=_by_round(runs),
        choosing=_choosing(runs),
        credits=_credits(every),
    )


def with_frontier(arms: Sequence[ArmFindings], evaluator: str) -> list[ArmFindings]:
    """Mark the arms on the Pareto frontier of score against each measure. Lower-bound amounts are left out."""
    frontiers: dict[str, list[Measure]] = defaultdict(list)
    for measure in get_args(Measure):
        points = {
            arm.name: (round(amount.mean, inference.DIGITS), round(score, inference.DIGITS))
            for arm in arms
            if (amount := arm.per_plan.get(measure))
            and not amount.lower_bound
            and (score := arm.scores[evaluator].worst_case) is not None
        }
        for name, point in points.items():
            if not any(
                other != point and other[0] <= point[0] and other[1] >= point[1] for other in points.values()
            ):
                frontiers[name].append(measure)
    return [arm.model_copy(update={"frontier": frontiers[arm.name]}) for arm in arms]


def mean_of_cases(scores: Scores) -> Estimate | None:
    return _estimate([fmean(known.values()) for known in scores.values() if known])


def _estimate(case_means: list[float]) -> Estimate | None:
    return inference.mean_score(case_means) if case_means else None


def _case_means(runs: ArmRuns, figure: Callable[[RunFigures], float | None]) -> list[float]:
    by_case = ([x for x in map(figure, repeats.values()) if x is not None] for repeats in runs.values())
    return [fmean(values) for values in by_case if values]


def _worst_case(ours: Scores, everyone: list[Scores]) -> float | None:
    if not any(ours.values()):
        return None
    scored: dict[str, set[int]] = defaultdict(set)
    for scores in everyone:
        for case, known in scores.items():
            scored[case] |= known.keys()
    return fmean(
        sum(ours.get(case, {}).values()) / len(repeats) for case, repeats in scored.items() if repeats
    )


def _per_plan(runs: ArmRuns, measure: Measure) -> Amount:
    cases = [repeats.values() for repeats in runs.values() if not all(run.outage for run in repeats.values())]
    amounts = [sum(run.amounts[measure] for run in case) for case in cases]
    plans = [sum(run.has_plan for run in case) for case in cases]
    lower_bound = any(measure in run.incomplete for repeats in runs.values() for run in repeats.values())
    interval = None if lower_bound else inference.ratio_interval(amounts, plans)
    return Amount(mean=sum(amounts) / sum(plans), interval=interval, lower_bound=lower_bound)


def _by_round(runs: ArmRuns) -> list[RoundScore]:
    """A run that stopped refining early keeps its last plans, so every round is over the same runs."""

    def over_runs(number: int, summary: Callable[[list[float]], float]) -> float:
        return fmean(
            _case_means(
                runs, lambda run: summary(run.round_scores[: number + 1][-1]) if run.round_scores else None
            )
        )

    count = max((len(run.round_scores) for repeats in runs.values() for run in repeats.values()), default=0)
    return [
        RoundScore(round=number, mean=over_runs(number, fmean), best=over_runs(number, max))
        for number in range(count)
    ]


def _choosing(runs: ArmRuns) -> Choosing | None:
    def over_runs(figure: Callable[[RunFigures], float | None]) -> float:
        return fmean(_case_means(runs, lambda run: figure(run) if run.candidate_scores else None))

    contests = [run for repeats in runs.values() for run in repeats.values() if run.candidate_scores]
    if not contests:
        return None
    return Choosing(
        runs=len(contests),
        average=over_runs(lambda run: fmean(run.candidate_scores)),
        winner=over_runs(lambda run: run.voted_score),
        best=over_runs(lambda run: max(run.candidate_scores)),
        best_chosen=sum(run.voted_score == max(run.candidate_scores) for run in contests),
    )


def _credits(runs: list[RunFigures]) -> list[ModelCredit]:
    voted = [run for run in runs if run.winning_models]
    models = sorted({model for run in voted for model in (*run.candidate_models, *run.adopted_steps)})
    return [
        ModelCredit(
            model=model,
            candidates=sum(run.candidate_models.count(model) for run in voted),
            wins=sum(run.winning_models.count(model) / len(run.winning_models) for run in voted),
            wins_by_chance=sum(
                run.candidate_models.count(model) / len(run.candidate_models) for run in voted
            ),
            adopted_steps=sum(run.adopted_steps.get(model, 0) for run in voted),
        )
        for model in models
    ]
