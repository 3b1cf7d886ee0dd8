"""From a study file to a checked request. Neither Prefect nor LiteLLM is needed to find a mistake."""

from slow_thinker.assessment.evaluators.scoring import check_evaluator, evaluator_id, split_pairwise
from slow_thinker.inputs.documents import Source
from slow_thinker.inputs.study import load_study_file
from slow_thinker.inputs.study_arms import for_arms
from slow_thinker.models.base import content_hash, new_id
from slow_thinker.models.config import Config
from slow_thinker.models.errors import InputError
from slow_thinker.models.evaluators import PairwiseEvaluator, PuzzleEvaluator
from slow_thinker.models.study import StudyCase, StudyDesign, StudyRequest
from slow_thinker.runtime.requests import checked_request, whole_prompt
from slow_thinker.store.database import open_store
from slow_thinker.store.studies import stored_study
from slow_thinker.studies.earlier_prompts import as_begun


def study_request(source: Source, *, new: bool = False) -> StudyRequest:
    """With `new`, an unfinished study of the same design is left as it is."""
    loaded = load_study_file(source)
    study = loaded.study
    cases: list[StudyCase] = []
    configs: dict[str, Config] = {}
    checked_evaluators: set[str] = set()
    pairwise: list[PairwiseEvaluator] | None = None
    for name, case in loaded.cases.items():
        prompt, config_ids = whole_prompt(case), {}
        for arm, given in loaded.arms.configs(case).items():
            try:
                config, judges = split_pairwise(checked_request(prompt, given).config)
                if pairwise is not None and judges != pairwise:
                    raise InputError(
                        "its pairwise evaluators differ from the others'. Put them under the study's"
                        " `evaluators`, and choose what each compares with `arms` and `against`."
                    )
                pairwise = judges
                for evaluator in config.evaluators:
                    # Only a puzzle's checker depends on the case.
                    key = prompt.id if isinstance(evaluator, PuzzleEvaluator) else evaluator_id(evaluator)
                    if key not in checked_evaluators:
                        check_evaluator(evaluator, prompt)
                        checked_evaluators.add(key)
            except InputError as error:
                raise InputError(f"{case.name}, in the arm “{arm}”: {error}") from None
            config_ids[arm] = content_hash(config.model_dump(mode="json"))
            configs.setdefault(config_ids[arm], config)
        cases.append(StudyCase(name=name, prompt=prompt, config_ids=config_ids))
    design = StudyDesign(
        name=loaded.name,
        cases=cases,
        arms=loaded.arms.names,
        configs=configs,
        baseline=loaded.arms.baseline,
        repeats=study.repeats,
        share_first_drafts=study.share_first_drafts,
        equal_cost_to=loaded.arms.equal_cost_to,
    )
    design = design.model_copy(update={"pairwise": [for_arms(each, design) for each in pairwise or []]})
    return StudyRequest(
        id=new_id() if new else None,
        design=design if new else as_begun(open_store(), design),
        budget_usd=study.budget_usd,
        max_concurrent_runs=study.max_concurrent_runs,
        shards=study.shards,
    )


def deployed_study_request(study_id: str, source: Source) -> StudyRequest:
    """A retried flow run takes its budget and pace from the file, and keeps the design that it began with."""
    request = study_request(source).model_copy(update={"id": study_id})
    stored = stored_study(open_store(), study_id)
    if stored and stored.design.id != request.design.id:
        return request.model_copy(update={"design": stored.design})
    return request


def uneven_checker(design: StudyDesign) -> str | None:
    """A warning if the arms don't all run with the same checker."""
    for case in design.cases:
        checkers = {arm: design.configs[key].checking_evaluator for arm, key in case.config_ids.items()}
        if unlike := [f"“{arm}”" for arm in design.arms if checkers[arm] != checkers[design.baseline]]:
            return (
                f"The checker in {', '.join(unlike)} differs from that in the baseline “{design.baseline}”, so a"
                " difference may be the checker's. To give every arm the same one, set `checker` in the base."
            )
    return None
