"""What the forms do. Each answers with JSON: where to go next, or an error to show in the form."""

from collections.abc import Awaitable, Callable

from starlette.concurrency import run_in_threadpool
from starlette.datastructures import FormData
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, Response

from slow_thinker.inputs.limits import MAX_BYTES
from slow_thinker.models.errors import InputError
from slow_thinker.reports.formatting import counted, dollars
from slow_thinker.service import stored
from slow_thinker.service.estimates import estimate_run
from slow_thinker.web.desk import Desk
from slow_thinker.web.plan_form import text

MAX_FORM_BYTES = 100_000_000

Action = Callable[[Request, FormData], dict[str, object]]


def posted(action: Action) -> Callable[[Request], Awaitable[Response]]:
    async def endpoint(request: Request) -> Response:
        if int(request.headers.get("content-length", MAX_FORM_BYTES + 1)) > MAX_FORM_BYTES:
            raise InputError(f"The form is larger than {MAX_FORM_BYTES // 1_000_000} MB. Attach less.")
        async with request.form(max_part_size=MAX_BYTES) as form:
            return JSONResponse(await run_in_threadpool(action, request, form))

    return endpoint


def _at_run(run_id: str, section: str = "") -> dict[str, object]:
    return {"location": f"/reports/runs/{run_id}.html{section}"}


def estimate(request: Request, form: FormData) -> dict[str, object]:
    planned = request.app.state.form.request(form, text(form, "task").strip() or "Plan.")
    found, cap = estimate_run(planned), planned.config.budget_usd
    if found.unpriced:
        cost = f"unknown, as {', '.join(sorted(found.unpriced))} has no price"
    else:
        cost = f"{dollars(found.low_usd)} to {dollars(found.high_usd)}" if found.high_usd else "nothing"
    limit = "" if cap is None else f" It stops at {dollars(cap)}."
    return {
        "lines": [f"Estimated cost: {cost}, for {counted(found.most_calls, 'call')}.{limit}", *planned.notes]
    }


def start(request: Request, form: FormData) -> dict[str, object]:
    return _at_run(request.app.state.desk.start(request.app.state.form.request(form, text(form, "task"))))


def on_run(request: Request, form: FormData) -> dict[str, object]:
    desk: Desk = request.app.state.desk
    run_id = request.path_params["run"]
    match request.path_params["action"]:
        case "cancel":
            desk.cancel(run_id)
        case "resume":
            desk.resume(stored.load_run(run_id, texts=False))
        case "ask":
            desk.ask(run_id, text(form, "question"))
            return _at_run(run_id, "#next")
        case "revise":
            given = enumerate(form.getlist("answer"), 1)
            answers = {number: each for number, each in given if isinstance(each, str) and each.strip()}
            run_id = desk.revise(run_id, text(form, "feedback"), answers)
        case _:
            raise HTTPException(404)
    return _at_run(run_id)
