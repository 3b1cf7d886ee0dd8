"""The Prefect server, its UI and the deployments, in one command."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from slow_thinker.models.errors import InputError

app = typer.Typer()


@app.command()
def serve(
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
    """Serve the Prefect UI and the deployments on this machine, until Ctrl-C."""
    from slow_thinker.cli.console import note, say
    from slow_thinker.deployments.schedule import StudySchedule
    from slow_thinker.deployments.serving import LOG, Service
    from slow_thinker.runtime.orchestration.environment import log_path
    from slow_thinker.runtime.orchestration.serve_password import choose_password
    from slow_thinker.store.database import open_store
    from slow_thinker.studies.design import study_request

    if (study is None) != (cron is None):
        raise InputError('--study and --cron go together: --study study.yaml --cron "0 2 * * *".')
    schedule = StudySchedule()
    if study is not None and cron is not None:
        schedule = StudySchedule(study=study, cron=cron, timezone=timezone, active=True)
        study_request(study)  # A mistake in it should show now, and not at two in the morning.
        schedule.check()
    open_store()  # Its errors come before anything is started.
    password = choose_password(note)
    with Service(port, schedule, password) as service:
        note("Starting the Prefect server ...")
        service.wait_until_ready()
        say(f"Prefect UI: {service.ui_url}")
        say(f"export PREFECT_API_URL={service.api_url}")
        say(f"export PREFECT_API_AUTH_STRING={shlex.quote(password)}")
        note("Sign in to the UI with the whole of that last value.")
        if schedule.active:
            note(f'{study} runs at "{cron}" ({timezone}) while this is served. Each firing is paid for.')
        note(f"Relative paths start in {Path.cwd()}. The log is {log_path(LOG)}. Ctrl-C stops all.")
        service.watch()
