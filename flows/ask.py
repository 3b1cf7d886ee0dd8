"""A question about a completed run. It changes nothing in the plan."""

from slow_thinker.assessment.follow_up import follow_up_question
from slow_thinker.llm.context_window import check_fits
from slow_thinker.models.follow_up import FollowUpRequest
from slow_thinker.protocol.follow_ups import STAGE, read_answer
from slow_thinker.readiness import ready_models
from slow_thinker.runtime.asking import CallSpec
from slow_thinker.runtime.job import Job
from slow_thinker.runtime.orchestration.flow_runs import label_flow_run
from slow_thinker.runtime.task_runs import answers
from slow_thinker.runtime.workspace import Workspace
from slow_thinker.secrecy import refuse_pasted_keys
from slow_thinker.store.records import load_run
from slow_thinker.studies.closing import report_studies
from slow_thinker.tasks.ask import ask
from slow_thinker.tasks.report import try_report


def answer_follow_up(workspace: Workspace, request: FollowUpRequest) -> None:
    run, llm = load_run(workspace.store, request.run_id), request.llm
    label_flow_run(run.title, case=run.prompt_id[:8], run=run.id[:8])
    options = {
        "budget_usd": request.budget_usd,
        "generate_report": run.config.generate_report or bool(run.report),
    }
    job = Job(workspace, run.model_copy(update={"config": run.config.model_copy(update=options)}), request.id)
    ready_models(workspace, [llm], budgeted=job.asker.ledger.budget.is_set)
    refuse_pasted_keys({"the question": request.question}, workspace.gateway.keys_in_use)
    question = follow_up_question(run, request.question, llm)
    check_fits(llm, "".join(each.content for each in question.messages), 0, run.prompt.attachments)
    last_round = run.rounds[-1].number
    spec = CallSpec(
        STAGE,
        last_round,
        1,
        llm,
        question,
        lambda reply, _: read_answer(reply),
        user_question=request.question,
    )
    try:
        with job:
            answers(job.map(ask, [spec]))
    finally:
        try_report(job, standalone=False)
        report_studies(workspace, [run.cell])
