"""Running a flow from this process: the command line and the Python API."""

import os
from collections.abc import Callable
from typing import TYPE_CHECKING, TypeVar

from slow_thinker.home import make_home
from slow_thinker.models.run import RunRecord, RunRequest
from slow_thinker.runtime.listener import Listener
from slow_thinker.runtime.orchestration.environment import prefect_home
from slow_thinker.runtime.orchestration.server import prefect_server

if TYPE_CHECKING:
    from slow_thinker.runtime.workspace import Workspace

T = TypeVar("T")
_MANY_CALLS = 50


def in_flow(
    name: str, title: str, listener: Listener, body: "Callable[[Workspace], T]", *, busy: bool = False
) -> T:
    """Run `body` as a flow run. Checked input reaches it directly: parameters are stored, and capped in size.

    Callers import their flow inside `body`, so that Prefect and the store are imported while the server starts.
    """
    make_home()
    if not (os.environ.get("PREFECT_API_URL") or prefect_home().exists()):
        listener.notice("Starting Prefect. The first time takes a little longer.")
    with prefect_server(check=_check_store, meanwhile="slow_thinker.flows.collaborate", busy=busy):
        from prefect import flow

        from slow_thinker.runtime.workspace import Workspace

        results: list[T] = []

        @flow(name=name, retries=0, persist_result=False, flow_run_name=lambda: title)
        def whole_flow() -> None:
            with Workspace(listener) as workspace:
                results.append(body(workspace))

        whole_flow()
        return results[0]


def _check_store() -> None:
    from slow_thinker.store.database import open_store

    open_store()


def run_locally(request: RunRequest, listener: Listener, *, pass_on_ctrl_c: bool = False) -> RunRecord:
    """The record of the run, however it ended. An error is raised only if the record can't tell of it."""
    used: list[Workspace] = []

    def body(workspace: "Workspace") -> None:
        from slow_thinker.flows.collaborate import run_standalone

        used.append(workspace)
        run_standalone(workspace, request)

    config = request.config
    calls = config.num_proposers * (config.refinement_rounds + 1) + config.num_voters
    try:
        in_flow("collaborate", request.prompt.name, listener, body, busy=calls > _MANY_CALLS)
    except (Exception, KeyboardInterrupt) as error:
        if not (used and used[0].has_begun_a_run) or (
            pass_on_ctrl_c and isinstance(error, KeyboardInterrupt)
        ):
            raise
        if (record := _stored(request.id)).status == "running":
            raise
        return record
    return _stored(request.id)


def _stored(run_id: str) -> RunRecord:
    from slow_thinker.store.database import open_store
    from slow_thinker.store.records import load_run

    return load_run(open_store(), run_id)
