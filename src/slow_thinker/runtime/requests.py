"""From what a user gives to a checked request. Neither Prefect nor LiteLLM is needed to find a mistake.

Nor is the store, for a new run. It is imported later, while the Prefect server starts.
"""

from slow_thinker.inputs.case import LoadedCase, load_case
from slow_thinker.inputs.config import Overrides, load_config, override
from slow_thinker.inputs.documents import Source
from slow_thinker.models.base import tidy
from slow_thinker.models.case import EarlierPlan, EarlierStep, Prompt
from slow_thinker.models.config import Config
from slow_thinker.models.errors import InputError
from slow_thinker.models.llm_config import RESUMABLE
from slow_thinker.models.replies import PlanText
from slow_thinker.models.run import RunRecord, RunRequest
from slow_thinker.protocol.labels import prerequisites
from slow_thinker.protocol.prompts import Prompter, with_templates
from slow_thinker.secrecy import keys_in_environment, refuse_pasted_keys


def new_request(case: Source, base: Source | None = None, overrides: Overrides = ()) -> RunRequest:
    loaded = load_case(case)
    return checked_request(whole_prompt(loaded), load_config(base, loaded, overrides))


def revision_request(
    run: str, feedback: str, base: Source | None = None, overrides: Overrides = ()
) -> RunRequest:
    """A new run on an earlier one's task and plan, with its settings unless there is a base."""
    earlier = _stored(run)
    config = override(_own_config(earlier), overrides) if base is None else load_config(base, None, overrides)
    return checked_request(_starting_from(earlier, earlier.prompt, feedback), config)


def resume_request(run: RunRecord, overrides: Overrides = ()) -> RunRequest:
    config = override(_own_config(run), overrides) if overrides else _own_config(run)
    if _fixed_settings(config) != _fixed_settings(run.config):
        raise InputError(
            "A run resumes with the settings that it began with. Only budget_usd, generate_report, analyst,"
            f" evaluators and a model's {', '.join(sorted(RESUMABLE))} can change; for others, start a new run."
        )
    return RunRequest(id=run.id, prompt=run.prompt, config=config, cell=run.cell)


def deployed_request(run_id: str, case: Source, base: Source | None, overrides: Overrides) -> RunRequest:
    """A retried flow run resumes what it stored, even if the files have changed since."""
    from slow_thinker.store.database import open_store
    from slow_thinker.store.records import load_run, stored_status

    store = open_store()
    if stored_status(store, run_id):
        return resume_request(load_run(store, run_id, texts=False))
    return new_request(case, base, overrides).model_copy(update={"id": run_id})


def checked_request(prompt: Prompt, config: Config) -> RunRequest:
    # Before Prefect hears of the run, whose name may be the start of the task.
    texts = prompt.texts | {"the configuration": config.model_dump_json()}
    refuse_pasted_keys(texts, keys_in_environment(config.all_models))
    Prompter(prompt, config).rehearse()
    return RunRequest(prompt=prompt, config=with_templates(config))


def whole_prompt(loaded: LoadedCase) -> Prompt:
    """The case's prompt, with the earlier plan that it names."""
    if loaded.case.start_from is None:
        return loaded.prompt
    return _starting_from(_stored(loaded.case.start_from), loaded.prompt, loaded.case.feedback or "")


def _fixed_settings(config: Config) -> object:
    free = {name: {"__all__": RESUMABLE} for name in ("llm_configs", "voter_configs")}
    models = config.model_dump(include={*free, "seed"}, exclude=free)
    return config.protocol_settings() | models


def _stored(run: str) -> RunRecord:
    from slow_thinker.store.database import open_store
    from slow_thinker.store.records import find_run, load_run

    store = open_store()
    return load_run(store, find_run(store, run), texts=False)


def _own_config(run: RunRecord) -> Config:
    from slow_thinker.store.database import open_store
    from slow_thinker.store.records import is_imported

    if run.config.reaches_outside and is_imported(open_store(), run.id):
        raise InputError(
            f"Run {run.id} was imported, and its settings name a server, a key or code, so they aren't used."
            " To build on its plan, give settings of your own: --from RUN --feedback TEXT --base FILE."
        )
    return run.config


def _starting_from(earlier: RunRecord, prompt: Prompt, feedback: str) -> Prompt:
    if earlier.plan is None:
        raise InputError(f"Run {earlier.id} has no plan to start from. Resume it first, or name another run.")
    if not tidy(feedback):
        raise InputError("The feedback is empty. Say what to change in the plan.")
    after = prerequisites(earlier.plan.steps)
    steps = [
        EarlierStep.model_validate(dict(step) | {"depends_on": after[step.id]}) for step in earlier.plan.steps
    ]
    winner = next((each for each in earlier.proposals if each.id == earlier.plan.delivered_id), None)
    text = winner.model_dump(include=PlanText.model_fields.keys() - {"reasoning"}) if winner else {}
    plan = EarlierPlan(run_id=earlier.id, steps=steps, feedback=tidy(feedback), **text)
    return prompt.model_copy(update={"earlier_plan": plan})
