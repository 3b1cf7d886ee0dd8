"""From what a user gives to a checked analysis or evaluation of stored runs. It needs no Prefect.

A stored run may have been imported, so nothing that it names is executed, and no server or key is taken from it.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from slow_thinker.assessment.evaluators.scoring import check_evaluator, evaluator_id, split_pairwise
from slow_thinker.assessment.pairs import judge_key
from slow_thinker.inputs.config import Overrides, load_config
from slow_thinker.inputs.documents import Source
from slow_thinker.inputs.study_arms import for_arms
from slow_thinker.models.assessment import Analysis
from slow_thinker.models.config import Config
from slow_thinker.models.errors import InputError
from slow_thinker.models.evaluators import AnalystConfig, Evaluator, PairwiseEvaluator
from slow_thinker.models.llm_config import CONNECTION_SETTINGS, LlmConfig
from slow_thinker.models.run import COMPONENT_VERSIONS, RunRecord
from slow_thinker.models.study import StudyRecord
from slow_thinker.store.database import Store, open_store
from slow_thinker.store.records import find_run, load_run
from slow_thinker.store.studies import run_statuses, stored_study, study_budget


@dataclass(frozen=True)
class AnalysisRequest:
    run: RunRecord
    analysis: Analysis
    notice: str | None = None


@dataclass(frozen=True)
class EvaluationRequest:
    run_ids: list[str]
    given: Config
    replace: bool
    budgeted: bool
    pairwise: list[PairwiseEvaluator]
    study: StudyRecord | None  # Set if there are pairwise evaluators.


def new_analysis(config: AnalystConfig) -> Analysis:
    return Analysis(version=COMPONENT_VERSIONS["analyst"], config=config)


def analysis_request(name: str, base: Source | None = None, overrides: Overrides = ()) -> AnalysisRequest:
    given, store = load_config(base, None, overrides), open_store()
    run = as_asked(load_run(store, find_run(store, name), texts=False), given)
    if run.status != "completed":
        fix = "Wait for it" if run.status == "running" else f"Finish it: slow-thinker resume {run.id[:8]}"
        raise InputError(
            f"Run {run.id[:8]} is {run.status}, and only a completed run can be analysed. {fix}."
        )
    own = run.config.analyst or AnalystConfig()
    if given.analyst or all(_is_allowed(llm, given) for llm in own.llm_configs):
        return AnalysisRequest(run, new_analysis(given.analyst or own))
    notice = (
        "The run's own analyst names a server or a key, and those are never taken from a stored run."
        " The embedded model stands in; to use that analyst, give it again with --base."
    )
    return AnalysisRequest(run, new_analysis(AnalystConfig(rubric=own.rubric)), notice)


def evaluation_request(
    names: Sequence[str], base: Source | None, overrides: Overrides = (), *, replace: bool = False
) -> EvaluationRequest:
    given, store = load_config(base, None, overrides), open_store()
    if not given.evaluators:
        raise InputError("No evaluator is given. Name some under `evaluators` in a --base file.")
    run_ids = list(dict.fromkeys(find_run(store, name) for name in names))
    scoring, pairwise = split_pairwise(given)
    study = _whole_study(store, run_ids, pairwise[0]) if pairwise else None
    if study:
        pairwise = [for_arms(each, study.design) for each in pairwise]
        _check_pairwise_names(study, pairwise, replace)
    checked_prompts: set[str] = set()
    budgeted = False
    for run_id in run_ids:
        run = as_asked(load_run(store, run_id, texts=False), given)
        if run.status == "running":
            raise InputError(f"Run {run.id[:8]} is still running. Wait for it, or stop it first.")
        for evaluator in scoring.evaluators:
            _check_name(run, evaluator, replace)
            if run.prompt_id not in checked_prompts:
                check_evaluator(evaluator, run.prompt)
        checked_prompts.add(run.prompt_id)
        budgeted |= run.config.budget_usd is not None
        budgeted |= run.cell is not None and study_budget(store, run.cell.study_id) is not None
    return EvaluationRequest(run_ids, given, replace, budgeted, pairwise, study)


def _whole_study(store: Store, run_ids: list[str], judge: PairwiseEvaluator) -> StudyRecord:
    cell = load_run(store, run_ids[0], texts=False).cell if run_ids else None
    study = stored_study(store, cell.study_id) if cell else None
    if study is None or set(run_ids) != run_statuses(store, study.id).keys():
        raise InputError(
            f"The evaluator “{judge.name}” is pairwise, so it compares the arms of a whole study."
            " Give --study ID in place of runs; `slow-thinker studies` lists them."
        )
    if study.status == "running":
        raise InputError(f"Study {study.id[:8]} is still running. Wait for it, or stop it first.")
    return study


def _check_pairwise_names(study: StudyRecord, judges: list[PairwiseEvaluator], replace: bool) -> None:
    """Refuse to reuse a judge's name with other settings: that would hide the earlier judge's results."""

    def identity(judge: PairwiseEvaluator) -> object:
        return judge_key(judge), study.design.compared_by(judge)

    stored = {each.name: identity(each) for each in study.design.all_pairwise}
    for judge in judges:
        if not replace and stored.get(judge.name, identity(judge)) != identity(judge):
            raise InputError(
                f"Study {study.id[:8]} has a pairwise evaluator named “{judge.name}” with other settings."
                " Give this one another name, or add --replace."
            )


def as_asked(run: RunRecord, given: Config) -> RunRecord:
    """The run, under the budget that the user now gives, if any. A report that exists is kept up to date."""
    options = given.model_dump(include={"budget_usd"}, exclude_unset=True)
    options["generate_report"] = run.config.generate_report or run.report is not None
    return run.model_copy(update={"config": run.config.model_copy(update=options)})


def _is_allowed(llm: LlmConfig, given: Config) -> bool:
    def route(each: LlmConfig) -> dict[str, object]:
        return each.model_dump(include={"model", *CONNECTION_SETTINGS})

    return not llm.names_a_route or route(llm) in map(route, [*given.llm_configs, *given.judges])


def _check_name(run: RunRecord, evaluator: Evaluator, replace: bool) -> None:
    """Refuse to reuse an evaluator's name with other settings: that would overwrite its stored scores."""
    settings, checker = evaluator_id(evaluator), run.config.checking_evaluator
    if checker and checker.name == evaluator.name and evaluator_id(checker) != settings:
        raise InputError(
            f"“{evaluator.name}” was the checker of run {run.id[:8]}, with other settings. Its scores shaped that"
            " run, so they stay. Give this evaluator another name."
        )
    named = [each for each in run.scores if each.evaluator == evaluator.name and each.value is not None]
    if not replace and any(each.evaluator_id != settings for each in named):
        raise InputError(
            f"Run {run.id[:8]} has scores from an evaluator named “{evaluator.name}” with other settings."
            " Give this one another name, or add --replace."
        )
