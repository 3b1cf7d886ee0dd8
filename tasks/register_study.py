"""A study's registration: check every arm, then store the study or take up the stored one."""

from slow_thinker.models.study import StudyRecord, StudyRequest
from slow_thinker.reports import formatting
from slow_thinker.runtime.stages import RetryPolicy, stage
from slow_thinker.runtime.workspace import Workspace
from slow_thinker.store.database import StoreBusy
from slow_thinker.store.studies import begin_study, list_studies, study_progress
from slow_thinker.studies.design import uneven_checker
from slow_thinker.studies.running import ready_arms

RETRY = RetryPolicy(on=StoreBusy, delays_s=[1.0])


@stage(RETRY, "register study")
def register_study(workspace: Workspace, request: StudyRequest) -> StudyRecord:
    design, notice = request.design, workspace.listener.notice
    ready_arms(workspace, design, budgeted=request.budget_usd is not None)
    study, resumed = begin_study(workspace.leases, request)
    for note in request.notes:
        notice(note)
    if resumed and not request.extends:
        finished = study_progress(workspace.store, study).finished
        notice(
            f"Resuming study {study.id[:8]}: {finished:,} of {formatting.counted(design.run_count, 'run')}"
            " finished earlier. To start afresh instead, use --new."
        )
    elif request.id is None:
        namesakes = [
            s for s in list_studies(workspace.store) if s.design.name == design.name and s.id != study.id
        ]
        if namesakes and namesakes[0].status == "interrupted":
            notice(
                f"The unfinished study {namesakes[0].id[:8]} has this name but other cases, arms or settings,"
                " so this is a new study."
            )
    if warning := uneven_checker(design):
        notice(warning)
    return study
