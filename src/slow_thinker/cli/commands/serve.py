"""The Prefect server, its UI and the deployments, in one command."""

import math
import os
import shlex
from pathlib import Path
from typing import Annotated

import typer

from slow_thinker.models.errors import InputError

app = typer.Typer()


@app.command()
def serve(
    bases: Annotated[
        list[str] | None,
        typer.Option(
            "--base", metavar="FILE", help="A panel to offer. Can be repeated; the first is the default."
        ),
    ] = None,
    monthly_budget: Annotated[
        float | None,
        typer.Option(min=0, metavar="USD", help="A hard cap on all that this starts in a month."),
    ] = None,
    port: Annotated[
        int, typer.Option(min=0, max=65535, help="The port on 127.0.0.1; 0 is any free one.")
    ] = 4200,
    study: Annotated[
        str | None, typer.Option(metavar="FILE", help="Run this study on a schedule. Needs --cron.")
    ] = None,
    cron: Annotated[
        str | None, typer.Option(metavar="EXPRESSION", help='When: "0 2 * * *" is every night at two.')
    ] = None,
    timezone: Annotated[str, typer.Option(metavar="ZONE", help="The time zone of --cron.")] = "UTC",
) -> None:
    """Serve the library, a form for new plans, the Prefect UI and the deployments, until Ctrl-C."""
    from slow_thinker.cli.console import note, say
    from slow_thinker.deployments.schedule import StudySchedule
    from slow_thinker.deployments.serving import LOG, Service
    from slow_thinker.inputs.config import base_or_default
    from slow_thinker.runtime.orchestration.environment import log_path
    from slow_thinker.runtime.orchestration.serve_password import choose_password
    from slow_thinker.served import VARIABLE, Served
    from slow_thinker.store.database import open_store
    from slow_thinker.studies.design import study_request
    from slow_thinker.web.plan_form import PlanForm

    if (study is None) != (cron is None):
        raise InputError('--study and --cron go together: --study study.yaml --cron "0 2 * * *".')
    schedule = StudySchedule()
    if study is not None and cron is not None:
        schedule = StudySchedule(study=study, cron=cron, timezone=timezone, active=True)
        study_request(study)  # A mistake in it should show now, and not at two in the morning.
        schedule.check()
    if monthly_budget is not None and not math.isfinite(monthly_budget):
        raise InputError("--monthly-budget: give a number of dollars, such as 50.")
    given = bases or [str(each) for each in [base_or_default(None)] if each]
    paths = [str(Path(each).expanduser().absolute()) for each in given]
    form = PlanForm(paths)
    open_store()  # Its errors come before anything is started.
    password = choose_password(note)
    os.environ[VARIABLE] = Served(
        base=next(iter(paths), None), monthly_budget_usd=monthly_budget
    ).model_dump_json()
    with Service(port, schedule, password) as service:
        note("Starting the Prefect server ...")
        service.use_here()
        from slow_thinker.web.site import site  # Slow to import, so while the server starts.

        with site(service.site_socket, form, service.api_url, password):
            service.wait_until_ready()
            say(f"Prefect UI: {service.ui_url}")
            say(f"export PREFECT_API_URL={service.api_url}")
            say(f"export PREFECT_API_AUTH_STRING={shlex.quote(password)}")
            say(f"Plans:      {service.ui_url}/reports/")
            note("Sign in with the whole value of PREFECT_API_AUTH_STRING.")
            if schedule.active:
                note(f'{study} runs at "{cron}" ({timezone}) while this is served. Each firing is paid for.')
            note(f"Relative paths start in {Path.cwd()}. The log is {log_path(LOG)}. Ctrl-C stops all.")
            service.watch()
