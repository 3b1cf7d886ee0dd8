"""Running a flow from this process: the command line and the Python API."""

import os
from collections.abc import Callable
from typing import TYPE_CHECKING, TypeVar

from slow_thinker.models.run import RunRecord, RunRequest
from slow_thinker.orchestration.environment import prefect_home
from slow_thinker.orchestration.listener import Listener
from slow_thinker.orchestration.server import prefect_server
from slow_thinker.store.database import open_store
from slow_thinker.store.records import load_run, stored_status

if TYPE_CHECKING:
    from slow_thinker.tasks.workspace import Workspace

T = TypeVar("T")


def in_flow(
    name: str, title: str, listener: Listener, body: "Callable[[Workspace], T]", *, busy: bool = False
) -> T:
    """Run `body` as a flow run. Checked input reaches it directly: parameters are stored, and capped in size.

    Callers import their flow inside `body`, so that Prefect is imported while the server starts.
    """
    open_store()  # Its errors come before anything is started.
    if not (os.environ.get("PREFECT_API_URL") or prefect_home().exists()):
        listener.notice("Starting Prefect. The first time takes a little longer.")
    with prefect_server(meanwhile="slow_thinker.tasks.workspace", busy=busy):
        from prefect import flow

        from slow_thinker.tasks.workspace import Workspace

        results: list[T] = []

        @flow(name=name, retries=0, persist_result=False, flow_run_name=lambda: title)
        def whole_flow() -> None:
            with Workspace(listener) as workspace:
                results.append(body(workspace))

        whole_flow()
        return results[0]


def run_locally(request: RunRequest, listener: Listener, *, pass_on_ctrl_c: bool = False) -> RunRecord:
    """The record of the run, however it ended. An error is raised only if the record can't tell of it."""
    used: list[Workspace] = []

    def body(workspace: "Workspace") -> None:
        from slow_thinker.flows.collaborate import run_alone

        used.append(workspace)
        run_alone(workspace, request)

    try:
        in_flow("collaborate", request.prompt.name, listener, body)
    except (Exception, KeyboardInterrupt) as error:
        if not (used and used[0].has_begun_a_run) or (
            pass_on_ctrl_c and isinstance(error, KeyboardInterrupt)
        ):
            raise
        if stored_status(open_store(), request.id) == "running":
            raise
    return load_run(open_store(), request.id)
