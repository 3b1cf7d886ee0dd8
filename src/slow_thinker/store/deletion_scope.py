"""Working out what `delete` is to remove, before anything is removed."""

from collections.abc import Iterable
from datetime import datetime
from typing import Any

from sqlalchemy import Connection, Row, func, select
from sqlmodel import col

from slow_thinker.models.case import Prompt
from slow_thinker.models.deletion import Deletion
from slow_thinker.models.errors import InputError
from slow_thinker.models.run import StudyCell
from slow_thinker.models.study import StudyRecord
from slow_thinker.models.tables import CallRow, PromptRow, RunRow
from slow_thinker.store.database import Store
from slow_thinker.store.deletion import refuse_if_running
from slow_thinker.store.studies import list_studies


def plan_deletion(store: Store, names: Iterable[str]) -> Deletion:
    """Each name is a run's or a study's UUID or prefix, a study's name (its latest), or `last` (a run)."""
    studies = list_studies(store)
    with store.reading() as db:
        runs = db.execute(select(RunRow).order_by(col(RunRow.created_at).desc())).all()
        ids = {_find(name, [run.id for run in runs], studies) for name in names}
        gone = {run.id: run for run in runs if run.id in ids or run.study_id in ids}
        gone_studies = [study for study in studies if study.id in ids]
        refuse_if_running(db, gone, [study.id for study in gone_studies])
        prompts = {row.id: Prompt.model_validate(row.content) for row in db.execute(select(PromptRow))}
        judged_at = _first_assessment_calls(db, set(gone))

    kept = [run for run in runs if run.id not in gone]
    kept_studies = [study for study in studies if study.id not in ids]
    kept_prompts = {run.prompt_id: prompts[run.prompt_id] for run in kept}
    gone_prompts = {run.prompt_id: prompts[run.prompt_id] for run in gone.values()}
    gone_prompts |= {case.prompt.id: case.prompt for study in gone_studies for case in study.design.cases}
    texts = {text for prompt in gone_prompts.values() for text in _texts(prompt)}
    revisions = [
        run.id for run in kept if (plan := prompts[run.prompt_id].earlier_plan) and plan.run_id in gone
    ]
    return Deletion(
        run_ids=list(gone),
        studies={study.id: study.design.name for study in gone_studies},
        cells={run.id: _cell(run) for run in gone.values() if run.study_id and run.study_id not in ids},
        # An imported run could name anybody's flow run.
        flow_run_urls={
            run.flow_run_id: run.flow_run_url for run in gone.values() if run.flow_run_id and not run.imported
        },
        other_flow_run_ids={run.flow_run_id for run in kept if run.flow_run_id},
        judged_at=judged_at,
        prompt_ids=set(gone_prompts),
        unused_prompt_ids=gone_prompts.keys() - kept_prompts.keys(),
        names=_names(gone_prompts.values(), gone_studies) - _names(kept_prompts.values(), kept_studies),
        tasks={each.task for each in gone_prompts.values()} - {each.task for each in kept_prompts.values()},
        revision_ids=revisions,
        same_case_run_ids=[
            run.id for run in kept if run.id not in revisions and texts & _texts(prompts[run.prompt_id])
        ],
        same_case_study_ids=[
            study.id for study in kept_studies if any(texts & _texts(c.prompt) for c in study.design.cases)
        ],
    )


def _find(name: str, run_ids: list[str], studies: list[StudyRecord]) -> str:
    if name == "last":
        found = set(run_ids[:1])
    else:
        prefix = name.strip().lower()
        found = {each for each in [*run_ids, *(s.id for s in studies)] if prefix and each.startswith(prefix)}
        found.update([study.id for study in studies if study.design.name == name][:1])
    if len(found) != 1:
        count, fix = ("More than one", "Give its whole id; see") if found else ("No", "See")
        raise InputError(
            f"{count} stored run or study matches {name!r}. {fix} `slow-thinker list` and"
            " `slow-thinker studies`. Nothing was deleted."
        )
    return found.pop()


def _first_assessment_calls(db: Connection, run_ids: set[str]) -> list[datetime]:
    query = select(col(CallRow.run_id), func.min(col(CallRow.content)["started_at"].as_string()))
    query = query.where(col(CallRow.job_id).is_not(None)).group_by(col(CallRow.run_id), col(CallRow.job_id))
    return [datetime.fromisoformat(started) for run_id, started in db.execute(query) if run_id in run_ids]


def _texts(prompt: Prompt) -> set[str]:
    return set(filter(None, [prompt.task, prompt.context, *(each.text for each in prompt.attachments)]))


def _names(prompts: Iterable[Prompt], studies: Iterable[StudyRecord]) -> set[str]:
    return {prompt.name for prompt in prompts} | {study.design.name for study in studies}


def _cell(run: Row[Any]) -> StudyCell:
    return StudyCell(study_id=run.study_id, case=run.case_name, arm=run.arm, repeat=run.repeat)
