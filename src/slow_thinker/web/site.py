"""The site's routes, and running it in a thread. The server of `serve` passes /reports/ on to its socket."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import httpx
import uvicorn
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, RedirectResponse, Response
from starlette.routing import Route

from slow_thinker.models.errors import InputError, SlowThinkerError
from slow_thinker.service.worker_client import stop_workers
from slow_thinker.web import actions, pages
from slow_thinker.web.actions import posted
from slow_thinker.web.desk import Desk
from slow_thinker.web.plan_form import PlanForm
from slow_thinker.web.sign_in import SignIn, authorization


def _explain(request: Request, error: Exception) -> Response:
    message = error.detail if isinstance(error, HTTPException) else str(error)
    if request.method == "POST":
        return JSONResponse({"error": message}, 400)
    return pages.page(
        "web/problem.html", 404 if isinstance(error, InputError | HTTPException) else 500, error=message
    )


def _app(form: PlanForm, desk: Desk) -> Starlette:
    app = Starlette(
        routes=[
            *(
                Route(path, lambda _: RedirectResponse("/reports/index.html"))
                for path in ("/reports", "/reports/")
            ),
            Route("/reports/index.html", pages.library),
            Route("/reports/new", lambda _: pages.page("web/new.html", bases=form.choices)),
            Route("/reports/new", posted(actions.start), methods=["POST"]),
            Route("/reports/estimate", posted(actions.estimate), methods=["POST"]),
            Route("/reports/runs/{run}.html", pages.run_page),
            Route("/reports/runs/{run}/plan.{kind}", pages.download),
            Route("/reports/runs/{run}/{action}", posted(actions.on_run), methods=["POST"]),
            Route("/reports/studies/{file}", pages.study_file),
        ],
        exception_handlers={SlowThinkerError: _explain, HTTPException: _explain},
    )
    app.state.form, app.state.desk = form, desk
    return app


@contextmanager
def site(socket: Path, form: PlanForm, api_url: str, password: str) -> Iterator[None]:
    """On leaving, its runs are stored as interrupted."""
    prefect = httpx.Client(
        base_url=api_url, headers={"Authorization": authorization(password)}, trust_env=False
    )
    app = SignIn(_app(form, Desk(prefect)), password, httpx.URL(api_url).port or 80)
    config = uvicorn.Config(
        app, uds=str(socket), lifespan="off", log_config=None, timeout_graceful_shutdown=1
    )
    server = uvicorn.Server(config)
    thread = threading.Thread(target=server.run, name="site", daemon=True)
    thread.start()
    try:
        yield
    finally:
        server.should_exit = True
        thread.join(5)
        stop_workers()
        prefect.close()
