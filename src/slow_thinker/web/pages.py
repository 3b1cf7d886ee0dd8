"""The served pages, rendered from the store as they are asked for."""

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import FileResponse, HTMLResponse, RedirectResponse, Response

from slow_thinker.home import study_report_path
from slow_thinker.models.base import content_hash
from slow_thinker.models.errors import InputError
from slow_thinker.models.run import RunRecord
from slow_thinker.protocol.faults import is_resumable
from slow_thinker.reports.library.view import library_context
from slow_thinker.reports.rendering import render_page
from slow_thinker.reports.run.run_view import run_context
from slow_thinker.served import monthly_budget_usd
from slow_thinker.service import stored, studies
from slow_thinker.service.transfer import plan_document
from slow_thinker.store.database import open_store
from slow_thinker.store.lookups import study_name, tasks_by_prompt
from slow_thinker.store.records import stored_status
from slow_thinker.store.served_spending import months_usage
from slow_thinker.store.studies import list_studies
from slow_thinker.web.desk import Desk

_DOWNLOADS = {"md": "text/markdown", "csv": "text/csv", "html": "text/html"}


def page(template: str, status: int = 200, **context: object) -> HTMLResponse:
    return HTMLResponse(
        render_page(template, **{"served": {}, **context}), status, {"Cache-Control": "no-cache"}
    )


def library(_: Request) -> Response:
    store = open_store()
    runs = [each.model_copy(update={"report": "served"}) for each in stored.list_runs()]
    found = list_studies(store)
    with store.reading() as db:
        served = {"month": months_usage(db), "monthly_budget_usd": monthly_budget_usd()}
    context = library_context(runs, found, tasks_by_prompt(store)) | {
        "reported": {each.id for each in found},
        "served": served,
    }
    return page("library/page.html", 200, **context)


def run_page(request: Request) -> Response:
    """With `?since=VERSION`, answers 204 if the page has not changed."""
    desk: Desk = request.app.state.desk
    name = request.path_params["run"]
    is_working, error = desk.is_working_on(name), desk.error_of(name)
    is_starting = (is_working or error) and stored_status(open_store(), name) is None
    run = None if is_starting else stored.load_run(name, texts=False)
    if run and run.id != name:
        return RedirectResponse(f"{run.id}.html")
    is_live = is_working or (run is not None and run.status == "running")
    state = {"run_id": name, "is_live": is_live, "is_answering": desk.is_answering(name), "error": error}
    served = state | {"version": content_hash([state, _progress(run)])}
    if request.query_params.get("since") == served["version"]:
        return Response(status_code=204)
    if run is None:
        return page("web/live.html", run=None, served=served)
    if is_live:
        return page("web/live.html", 200, **run_context(run), served=served)
    served["can_resume"] = is_resumable(run) and not run.cell
    return page("run/page.html", 200, **_report(stored.load_run(name)), served=served)


def _report(run: RunRecord) -> dict[str, object]:
    return run_context(run, study_name(open_store(), run.cell.study_id) if run.cell else None)


def _progress(run: RunRecord | None) -> object:
    return run and [
        run.status,
        len(run.proposals),
        [each.outcome for each in (*run.calls, *run.assessment_calls)],
    ]


def download(request: Request) -> Response:
    name, kind = request.path_params["run"], request.path_params["kind"]
    if kind not in _DOWNLOADS:
        raise HTTPException(404)
    run = stored.load_run(name)
    if kind == "html":
        text = render_page("run/page.html", **_report(run))
    else:
        text, _ = plan_document(run.id, kind, None, lambda _: None)
    headers = {"Content-Disposition": f'attachment; filename="plan-{run.id[:8]}.{kind}"'}
    return Response(text, headers=headers, media_type=_DOWNLOADS[kind])


def study_file(request: Request) -> Response:
    """Its page, or an export beside it."""
    name, _, suffix = request.path_params["file"].partition(".")
    whole_id = studies.find_study(name[:36])
    if not name.startswith(whole_id):
        return RedirectResponse(f"{whole_id}.html")
    path = study_report_path(whole_id).with_name(f"{name}.{suffix}")
    problems: list[str] = []
    if suffix == "html" or not path.is_file():
        studies.republish(whole_id, problems.append)
    if not path.is_file():
        raise InputError(" ".join(problems) or "The study has no such file.")
    return FileResponse(
        path, headers={"Cache-Control": "no-cache"}, filename=None if suffix == "html" else path.name
    )
