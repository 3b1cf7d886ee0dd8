"""From a study file to a checked request. Neither Prefect nor LiteLLM is needed to find a mistake."""

from slow_thinker.assessment.evaluators.scoring import check_evaluator, evaluator_id, split_pairwise
from slow_thinker.inputs.config import Overrides
from slow_thinker.inputs.documents import Source
from slow_thinker.inputs.study import NamedCase, load_study_file
from slow_thinker.inputs.study_arms import Arms, for_arms
from slow_thinker.models.base import content_hash, new_id
from slow_thinker.models.case import Prompt
from slow_thinker.models.config import Config
from slow_thinker.models.errors import InputError
from slow_thinker.models.evaluators import PairwiseEvaluator, PuzzleEvaluator
from slow_thinker.models.study import StudyCase, StudyDesign, StudyRequest
from slow_thinker.protocol.prompts import Prompter
from slow_thinker.runtime.requests import checked_request, whole_prompt
from slow_thinker.secrecy import keys_in_environment, refuse_pasted_keys
from slow_thinker.store.database import open_store
from slow_thinker.store.studies import FINISHED, latest_named, resumable_study, stored_study
from slow_thinker.studies.earlier_prompts import as_begun
from slow_thinker.studies.extension import check_size, extended, offer_to_extend
from slow_thinker.studies.groups import split_column


def study_request(
    source: Source,
    *,
    new: bool = False,
    extend: bool = False,
    limit: int | None = None,
    overrides: Overrides = (),
) -> StudyRequest:
    """With `new`, an unfinished study of the same design is left as it is."""
    if new and extend:
        raise InputError("--new starts afresh, and --extend adds to a stored study. Give only one of them.")
    request = _from_file(source, limit, overrides)
    if new:
        return request.model_copy(update={"id": new_id()})
    store, design = open_store(), request.design
    latest = latest_named(store, design.name)
    if latest is None:
        if extend:
            raise InputError(
                f"No stored study is named “{design.name}”, so there is none to extend. Leave out --extend to"
                " start it, or see `slow-thinker studies`."
            )
        return request
    if extend or (latest.status not in FINISHED and latest.design.file_design_id == design.id):
        return extended(store, latest, request)
    request = request.model_copy(update={"design": as_begun(store, design)})
    if not resumable_study(store, request.design) and (offer := offer_to_extend(store, latest, design)):
        return request.model_copy(update={"notes": [*request.notes, offer]})
    return request


def deployed_study_request(study_id: str, source: Source) -> StudyRequest:
    """A retried flow run takes its budget and pace from the file, and keeps the design that it began with."""
    request = _from_file(source, None, ()).model_copy(update={"id": study_id})
    stored = stored_study(open_store(), study_id)
    if stored and stored.design.id != request.design.id:
        return request.model_copy(update={"design": stored.design})
    return request


def _from_file(source: Source, limit: int | None, overrides: Overrides) -> StudyRequest:
    if limit is not None and limit < 1:
        raise InputError("--limit: should be 1 or more, the number of cases to run.")
    loaded = load_study_file(source, overrides)
    study, chosen = loaded.study, loaded.cases[:limit]
    check_size(len(chosen) * len(loaded.arms.names) * study.repeats, loaded.name)
    checks = _CaseChecks(loaded.arms)
    design = StudyDesign(
        name=loaded.name,
        cases=[checks.checked(case) for case in chosen],
        arms=loaded.arms.names,
        configs=checks.configs,
        baseline=loaded.arms.baseline,
        repeats=study.repeats,
        share_first_drafts=study.share_first_drafts,
        equal_cost_to=loaded.arms.equal_cost_to,
        began_as_pilot=len(chosen) < len(loaded.cases),
    )
    pairwise = [for_arms(each, design) for each in checks.pairwise or []]
    split_by = study.split_by and split_column([case.metadata for case in loaded.cases], study.split_by)
    return StudyRequest(
        design=design.model_copy(update={"pairwise": pairwise, "split_by": split_by}),
        budget_usd=study.budget_usd,
        max_concurrent_runs=study.max_concurrent_runs,
        shards=study.shards,
        notes=[*loaded.notes, *_withheld_references(design)],
    )


class _CaseChecks:
    """Checks each case in each arm. What doesn't depend on the case is done once."""

    def __init__(self, arms: Arms) -> None:
        self.configs: dict[str, Config] = {}
        self.pairwise: list[PairwiseEvaluator] | None = None
        self._arms = arms
        self._config_ids: dict[int, str] = {}  # By `id` of the objects that `arms` keeps.
        self._keys: dict[str, str] = {}
        self._evaluators: set[str] = set()

    def checked(self, case: NamedCase) -> StudyCase:
        prompt, config_ids = whole_prompt(case.loaded), {}
        for arm, given in self._arms.configs(case.loaded).items():
            try:
                config_ids[arm] = self._config_id(given, prompt)
            except InputError as error:
                raise InputError(f"{case.loaded.name}, in the arm “{arm}”: {error}") from None
        try:
            refuse_pasted_keys(prompt.texts | {"the metadata": f"{case.name} {case.metadata}"}, self._keys)
        except InputError as error:
            raise InputError(f"{case.loaded.name}: {error}") from None
        return StudyCase(
            name=case.name,
            prompt=prompt,
            config_ids=config_ids,
            metadata=case.metadata,
            is_numbered=case.is_numbered,
        )

    def _config_id(self, given: Config, prompt: Prompt) -> str:
        if id(given) not in self._config_ids:
            self._config_ids[id(given)] = self._add(given, prompt)
        elif given.prompts:  # A user's template may work for one case and fail for another.
            Prompter(prompt, given).rehearse()
        for evaluator in given.evaluators:
            if isinstance(evaluator, PuzzleEvaluator):
                check_evaluator(evaluator, prompt)
        return self._config_ids[id(given)]

    def _add(self, given: Config, prompt: Prompt) -> str:
        config, judges = split_pairwise(checked_request(prompt, given).config)
        if self.pairwise is not None and judges != self.pairwise:
            raise InputError(
                "its pairwise evaluators differ from the others'. Put them under the study's"
                " `evaluators`, and choose what each compares with `arms` and `against`."
            )
        self.pairwise = judges
        self._keys |= keys_in_environment(given.all_models)
        for evaluator in config.evaluators:
            if (key := evaluator_id(evaluator)) not in self._evaluators:
                check_evaluator(evaluator, prompt)
                self._evaluators.add(key)
        config_id = content_hash(config.model_dump(mode="json"))
        self.configs.setdefault(config_id, config)
        return config_id


def _withheld_references(design: StudyDesign) -> list[str]:
    if all(case.prompt.reference is None for case in design.cases):
        return []
    checkers = (config.checking_evaluator for config in design.configs.values())
    return [
        f"As the checker, “{name}” gets no reference, since its findings go to the models. To score against"
        " the reference, add the evaluator again under another name."
        for name in {each.name: 1 for each in checkers if each and each.type in ("python", "command")}
    ]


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
