"""One study's main scores against another's, arm by arm and paired by case."""

from collections import Counter
from collections.abc import Mapping
from statistics import fmean

from slow_thinker.assessment.evaluators.scoring import evaluator_id, id_with_deadline
from slow_thinker.models.base import content_hash
from slow_thinker.models.findings import ALPHA, StudyFindings
from slow_thinker.models.study import StudyRecord
from slow_thinker.models.trend import ArmChange, ArmScores, StudyComparison, StudyName, StudyScores
from slow_thinker.studies.statistics import inference
from slow_thinker.studies.statistics.comparisons import compare
from slow_thinker.studies.statistics.findings import graders_of


def study_scores(study: StudyRecord, findings: StudyFindings, stored: Mapping[str, set[str]]) -> StudyScores:
    """`stored` is as for `study_findings`. A case is known by its content, as its name may be only a number."""
    main, graders = findings.main_evaluator, graders_of(study.design, stored)
    seen: Counter[str] = Counter()
    keys = {}
    for case in study.design.cases:
        if main in graders[case.name]:
            key = content_hash([case.prompt.id, graders[case.name][main]])[:16]
            seen[key] += 1
            keys[case.name] = f"{key}.{seen[key]}"
    designed = {
        identity(each)
        for config in study.design.configs.values()
        for each in config.evaluators
        for identity in (evaluator_id, id_with_deadline)
    }
    return StudyScores(
        id=study.id,
        name=findings.name,
        status=study.status,
        created_at=study.created_at,
        finished_at=study.finished_at,
        evaluator=main,
        rescored=[name for name, ids in stored.items() if name in findings.evaluators and not ids & designed],
        arms={
            arm.name: ArmScores(
                estimate=findings.main_score(arm),
                cases={
                    keys[case.name]: row.cells[place].score
                    for case, row in zip(study.design.cases, findings.grid, strict=True)
                    if case.name in keys and study.design.repeats_of(case, arm.name)
                },
            )
            for place, arm in enumerate(findings.arms)
        },
        win_rates=[
            (each.arm, each.against, each.win_rate.mean) for each in findings.pairwise if each.win_rate
        ],
    )


def compare_scores(first: StudyScores, second: StudyScores) -> StudyComparison:
    """Arms are matched by name, except that two studies of one arm each are always matched."""
    pairs = [(arm, arm) for arm in second.arms if arm in first.arms]
    if len(first.arms) == len(second.arms) == 1:
        pairs = list(zip(first.arms, second.arms, strict=True))
    first_cases, second_cases = first.case_keys, second.case_keys
    shared = first_cases & second_cases
    changes = [_change(first, second, *pair) for pair in pairs] if shared else []
    corrected = inference.holm([1 if each.p_value is None else each.p_value for each in changes])
    matched = {arm for pair in pairs for arm in pair}
    return StudyComparison(
        first=_named(first),
        second=_named(second),
        changes=[_corrected(*each) for each in zip(changes, corrected, strict=True)],
        shared_cases=len(shared),
        only_in_first=len(first_cases - shared),
        only_in_second=len(second_cases - shared),
        unmatched_arms=[arm for arm in (*first.arms, *second.arms) if arm not in matched],
    )


def _named(scores: StudyScores) -> StudyName:
    return StudyName(id=scores.id, name=scores.name, status=scores.status, created_at=scores.created_at)


def _change(first: StudyScores, second: StudyScores, first_arm: str, arm: str) -> ArmChange:
    shared = first.arms[first_arm].cases.keys() & second.arms[arm].cases.keys()
    before, after = (
        {case: score for case, score in each.cases.items() if case in shared and score is not None}
        for each in (first.arms[first_arm], second.arms[arm])
    )
    # A case's mean stands for its repeats, as the studies may have different numbers of them.
    sides = {
        name: {case: {1: score} for case, score in scores.items()}
        for name, scores in (("first", before), ("second", after))
    }
    [found] = compare(second.evaluator or "", sides, "first")
    paired = [case for case in after if case in before]
    own = {
        "arm": arm,
        "first_arm": first_arm,
        "first": fmean(before[case] for case in paired) if paired else None,
        "second": fmean(after[case] for case in paired) if paired else None,
    }
    return ArmChange.model_validate(dict(found) | own)


def _corrected(change: ArmChange, p_value: float) -> ArmChange:
    if change.p_value is None:
        return change
    is_lost = change.verdict in ("better", "worse") and p_value >= ALPHA
    return change.model_copy(
        update={"p_value": p_value, "verdict": "too_small" if is_lost else change.verdict}
    )
