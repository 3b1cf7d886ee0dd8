"""From a study's runs to its findings."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from statistics import fmean

from slow_thinker.assessment.evaluators.scoring import evaluator_id
from slow_thinker.models.call import Usage
from slow_thinker.models.faults import Fault
from slow_thinker.models.findings import GridCell, GridRow, GridRun, StudyFindings
from slow_thinker.models.pairwise import PairResult
from slow_thinker.models.run import RunRecord
from slow_thinker.models.study import StudyDesign, StudyRecord
from slow_thinker.protocol.faults import faults_of, tally_faults
from slow_thinker.studies.statistics.arms import ArmRuns, arm_findings, scores_of, total_usage, with_frontier
from slow_thinker.studies.statistics.biases import BiasCount, count_own_plans, count_places
from slow_thinker.studies.statistics.looks import Look
from slow_thinker.studies.statistics.pairwise import judge_faults
from slow_thinker.studies.statistics.run_figures import RunFigures, figures_of
from slow_thinker.studies.statistics.verdicts import Verdicts


def study_findings(
    study: StudyRecord,
    runs: Iterable[RunRecord],
    stored: Mapping[str, set[str]] | None = None,
    pairs: Sequence[PairResult] = (),
    baseline: str | None = None,
) -> StudyFindings:
    """Reads each run once and keeps only its figures. The calls' prompts and replies aren't needed.

    `stored` gives, for each name that the runs have scores under, the ids of the evaluators that gave them.
    `baseline` is one chosen after the fact.
    """
    design = study.design
    baseline = baseline or design.baseline
    look = Look(design.extensions, design.began_as_pilot)
    # With a free choice of baseline, any of the n(n-1)/2 pairs of arms could be shown, and not just n-1.
    chosen = look if baseline == design.baseline else replace(look, choices=len(design.arms) / 2)
    graders = graders_of(design, stored or {})
    evaluators = dict.fromkeys(name for ids in graders.values() for name in ids)
    main = next(iter(evaluators), None)
    table: dict[str, dict[str, dict[int, RunFigures]]] = {arm: {} for arm in design.arms}
    places, own_plans = BiasCount(), BiasCount()
    paid, assessment = Usage(), Usage()
    faults: list[tuple[str, Fault]] = []
    shared_calls = unshuffled_votes = budget_stops = 0
    configs = {case.name: case.config_ids for case in design.cases}
    for run in runs:
        if run.cell is None or run.cell.study_id != study.id:
            raise ValueError(f"Run {run.id} is not part of study {study.id}.")
        case, arm = run.cell.case, run.cell.arm
        table[arm].setdefault(case, {})[run.cell.repeat] = figures = figures_of(run, graders[case], main)
        faults += [(arm, fault) for fault in faults_of(run)]
        originals = [call for call in run.calls if call.shared_from is None]
        shared_calls += len(run.calls) - len(originals)
        paid = total_usage([paid, Usage.of(originals)])
        assessment = total_usage([assessment, Usage.of(run.assessment_calls)])
        budget_stops += run.stopped_by_budget
        if figures.outage:
            continue
        if run.config.ballot_order == "fixed" or run.seed == design.configs[configs[case][arm]].seed:
            unshuffled_votes += len(run.votes)
        else:
            count_places(places, run)
            count_own_plans(own_plans, case, run)
    for by_case in table.values():
        for case, repeats in by_case.items():
            for failed in (each for each in repeats.values() if each.ending == "failed"):
                failed.scores.update(dict.fromkeys(graders[case], 0.0))
    scores = {name: {arm: scores_of(table[arm], name) for arm in design.arms} for name in evaluators}
    arms = [arm_findings(arm, design, table[arm], scores) for arm in design.arms]
    verdicts = Verdicts(design, baseline, scores, pairs, {arm.name: arm for arm in arms}, chosen, look)
    faults += [each for judge in design.all_pairwise for each in judge_faults(judge, pairs)]
    return StudyFindings(
        id=study.id,
        name=design.name,
        status=study.status,
        created_at=study.created_at,
        budget_usd=study.budget_usd,
        budget_stops=budget_stops,
        baseline=baseline,
        repeats=design.repeats,
        evaluators=list(evaluators),
        faults=tally_faults(faults),
        pairwise=verdicts.by_judges(),
        arms=with_frontier(arms, main) if main else arms,
        comparisons=[each for name in evaluators for each in verdicts.by_evaluator(name)],
        position_bias=places.biases(),
        self_preference=own_plans.biases(),
        unshuffled_votes=unshuffled_votes,
        grid=[
            GridRow(
                case=case.name,
                cells=[
                    _cell(table[arm], case.name, design.repeats_of(case, arm), main) for arm in design.arms
                ],
            )
            for case in design.cases
        ],
        spent=total_usage([paid, assessment]),
        spent_on_assessment=assessment,
        shared_calls=shared_calls,
        extensions=design.extensions,
        began_as_pilot=design.began_as_pilot,
        planned_baseline=None if baseline == design.baseline else design.baseline,
        level=chosen.level,
        split=verdicts.split(design.split_by, main) if design.split_by else None,
    )


def graders_of(design: StudyDesign, stored: Mapping[str, set[str]]) -> dict[str, dict[str, str]]:
    """For each case, each evaluator's name and id. Where arms differ, the baseline's settings win.

    One that was added or replaced after the study ran counts if it gave all the scores under its name.
    """
    ids = {
        key: {evaluator.name: evaluator_id(evaluator) for evaluator in config.evaluators}
        for key, config in design.configs.items()
    }
    designed = {each for by_name in ids.values() for each in by_name.values()}
    later = {name: min(given) for name, given in stored.items() if len(given) == 1 and not given & designed}
    graders: dict[str, dict[str, str]] = {}
    for case in design.cases:
        chosen: dict[str, str] = {}
        for arm in (design.baseline, *design.arms):
            for name, settings in ids[case.config_ids[arm]].items():
                chosen.setdefault(name, settings)
        graders[case.name] = chosen | later
    return graders


def _cell(runs: ArmRuns, case: str, repeats: Sequence[int], main: str | None) -> GridCell:
    listed = [
        GridRun(
            repeat=repeat,
            ending=run.ending,
            run_id=run.id,
            has_report=run.has_report,
            score=run.scores.get(main) if main else None,
        )
        if (run := runs.get(case, {}).get(repeat))
        else GridRun(repeat=repeat, ending="missing")
        for repeat in repeats
    ]
    known = [run.score for run in listed if run.score is not None]
    return GridCell(score=fmean(known) if known else None, runs=listed)
