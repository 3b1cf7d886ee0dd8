"""From what a user gives to a checked request. Neither Prefect nor LiteLLM is needed to find a mistake.

Nor is the store, for a new run. It is imported later, while the Prefect server starts.
"""

import os
from collections.abc import Callable, Mapping, Sequence

from slow_thinker.inputs.attachments.extras import Attachable, with_attachments
from slow_thinker.inputs.attachments.places import Place, anywhere
from slow_thinker.inputs.case import LoadedCase, load_case
from slow_thinker.inputs.config import Overrides, base_or_default, load_config, override
from slow_thinker.inputs.documents import Source, path_of
from slow_thinker.models.case import Prompt
from slow_thinker.models.config import Config
from slow_thinker.models.errors import InputError
from slow_thinker.models.llm_config import RESUMABLE
from slow_thinker.models.run import RunRecord, RunRequest
from slow_thinker.models.study import EQUAL_COST
from slow_thinker.protocol.prompts import Prompter, with_templates
from slow_thinker.protocol.revising import earlier_plan
from slow_thinker.runtime.notes import attachment_notes, panel_notes
from slow_thinker.secrecy import keys_in_environment, refuse_pasted_keys
from slow_thinker.served import served


def new_request(
    case: Source,
    base: Source | None = None,
    overrides: Overrides = (),
    *,
    attachments: Sequence[Attachable] = (),
    models: Sequence[str] = (),
    find: Callable[[str], Place] = anywhere,
) -> RunRequest:
    loaded = load_case(case)
    config = load_config(base_or_default(base), loaded, overrides, models)
    prompt, left_out = with_attachments(whole_prompt(loaded), attachments, find)
    return _with_notes(checked_request(prompt, config), base, [*loaded.notes, *left_out])


def revision_request(
    run: str,
    feedback: str,
    base: Source | None = None,
    overrides: Overrides = (),
    *,
    answers: Mapping[int, str] | None = None,
    attachments: Sequence[Attachable] = (),
    models: Sequence[str] = (),
    find: Callable[[str], Place] = anywhere,
) -> RunRequest:
    """A new run on an earlier one's task and plan, with its settings unless there is a base."""
    earlier = stored_run(run)
    config = config_for(earlier, base, overrides, models)
    plan = earlier_plan(earlier, feedback, answers or {})
    prompt, left_out = with_attachments(
        earlier.prompt.model_copy(update={"earlier_plan": plan}), attachments, find
    )
    return _with_notes(checked_request(prompt, config), base, left_out)


def config_for(run: RunRecord, base: Source | None, overrides: Overrides, models: Sequence[str]) -> Config:
    """For more work on a stored run."""
    if base is not None:
        return load_config(base, None, overrides, models)
    config = _own_config(run)
    if run.cell and run.cell.arm == EQUAL_COST and run.rounds:  # Outside its study, nothing stops it early.
        config = config.model_copy(update={"refinement_rounds": run.rounds[-1].number})
    return override(config, overrides, models)


def _with_notes(request: RunRequest, base: Source | None, left_out: list[str]) -> RunRequest:
    notes = [
        *panel_notes(request.config, has_base=base is not None),
        *attachment_notes(request.prompt),
        *left_out,
    ]
    return request.model_copy(update={"notes": notes})


def resume_request(run: RunRecord, overrides: Overrides = ()) -> RunRequest:
    config = override(_own_config(run), overrides) if overrides else _own_config(run)
    if _fixed_settings(config) != _fixed_settings(run.config):
        raise InputError(
            "A run resumes with the settings that it began with. Only budget_usd, generate_report, analyst,"
            f" evaluators and a model's {', '.join(sorted(RESUMABLE))} can change; for others, start a new run."
        )
    return RunRequest(id=run.id, prompt=run.prompt, config=config, cell=run.cell)


def deployed_request(
    run_id: str, task: str | None, case: Source | None, base: Source | None, overrides: Overrides
) -> RunRequest:
    """A retried flow run resumes what it stored, with those of its settings that a resume can change."""
    from slow_thinker.store.database import open_store
    from slow_thinker.store.records import load_run, stored_status

    if bool(task) == bool(case):
        raise InputError("Give either `task`, in plain words, or `case`, a case file or its content.")
    if isinstance(case, str) and " " in case.strip() and (path := path_of(case)) and not os.path.exists(path):  # noqa: PTH110
        raise InputError(
            "`case` names no file on the worker. To plan a task in plain words, put it in `task`."
        )
    if not base:
        base = settings.base if (settings := served()) else None
    source, store = case or {"task": task}, open_store()
    if not stored_status(store, run_id):
        return new_request(source, base, overrides).model_copy(update={"id": run_id})
    resumed = resume_request(load_run(store, run_id, texts=False))
    try:
        now = new_request(source, base, overrides).config
    except InputError as error:
        return resumed.model_copy(update={"notes": [f"The run resumes with its stored settings. {error}"]})
    if _fixed_settings(now) == _fixed_settings(resumed.config):
        return resumed.model_copy(update={"config": now})
    raise InputError(
        "Retry resumes a run with the models and settings that it began with, and they have changed since."
        f" Start a new flow run, or go on with the old settings: slow-thinker resume {run_id[:8]}"
    )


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
    plan = earlier_plan(stored_run(loaded.case.start_from), loaded.case.feedback or "", {})
    return loaded.prompt.model_copy(update={"earlier_plan": plan})


def _fixed_settings(config: Config) -> object:
    free = {name: {"__all__": RESUMABLE} for name in ("llm_configs", "voter_configs")}
    models = config.model_dump(include={*free, "seed"}, exclude=free)
    return config.protocol_settings() | models


def stored_run(run: str, *, texts: bool = False) -> RunRecord:
    from slow_thinker.store.database import open_store
    from slow_thinker.store.records import find_run, load_run

    store = open_store()
    return load_run(store, find_run(store, run), texts=texts)


def _own_config(run: RunRecord) -> Config:
    from slow_thinker.store.database import open_store
    from slow_thinker.store.records import is_imported

    if run.config.reaches_outside and is_imported(open_store(), run.id):
        raise InputError(
            f"Run {run.id} was imported, and its settings name a server, a key or code, so they aren't used."
            " To revise its plan or ask about it, give settings of your own with --base FILE."
        )
    return run.config
