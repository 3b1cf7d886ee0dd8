"""Running a flow in the calling thread, for the command line and the Python API."""

import os
import threading
from collections.abc import Callable
from contextlib import ExitStack
from importlib import import_module
from typing import TYPE_CHECKING, TypeVar

from slow_thinker.home import make_home
from slow_thinker.models.run import RunRecord, RunRequest
from slow_thinker.runtime.cancellation import Cancellation
from slow_thinker.runtime.listener import Listener
from slow_thinker.runtime.orchestration.caller import Caller
from slow_thinker.runtime.orchestration.environment import prefect_home
from slow_thinker.runtime.orchestration.server import import_prefect, prefect_server

if TYPE_CHECKING:
    from slow_thinker.runtime.workspace import Workspace

T = TypeVar("T")

_loading = (
    threading.Lock()
)  # Prefect's and LiteLLM's imports have cycles, which break in two threads at once.


def in_flow(
    name: str,
    title: str,
    listener: Listener,
    body: "Callable[[Workspace], T]",
    cancellation: Cancellation | None = None,
    caller: Caller | None = None,
) -> T:
    """Run `body` as a flow run. Input goes in by closure, as Prefect stores flow parameters and caps their size.

    Callers import their flow inside `body`, so that Prefect and the store are imported while the server starts.
    """
    cancellation = cancellation or Cancellation()
    make_home()
    if not (os.environ.get("PREFECT_API_URL") or prefect_home().exists()):
        listener.notice("Starting Prefect. The first time takes a little longer.")
    with ExitStack() as stack:
        if caller:
            import_prefect()
            stack.enter_context(caller.settings_applied())
        stack.enter_context(prefect_server(listener.notice, meanwhile=_load))
        cancellation.check()
        from prefect import flow

        from slow_thinker.runtime.workspace import Workspace

        results: list[T] = []

        @flow(name=name, retries=0, persist_result=False, flow_run_name=lambda: title)
        def whole_flow() -> None:
            with Workspace(listener) as workspace, cancellation.stoppable_by(workspace.gateway.cancel):
                results.append(body(workspace))

        if caller:
            caller.run(whole_flow)
        else:
            whole_flow()
        return results[0]


def _load() -> None:
    from slow_thinker.store.database import open_store

    open_store()  # Its errors come before the slow imports.
    import_prefect()
    with _loading:
        import_module("slow_thinker.flows.collaborate")


def run_locally(
    request: RunRequest,
    listener: Listener,
    cancellation: Cancellation | None = None,
    caller: Caller | None = None,
) -> RunRecord:
    """The run's record, even if it failed. Raises only if the run never began or its ending was not stored."""
    used: list[Workspace] = []
    for note in request.notes:
        listener.notice(note)

    def body(workspace: "Workspace") -> None:
        from slow_thinker.flows.collaborate import run_standalone

        used.append(workspace)
        run_standalone(workspace, request)

    try:
        in_flow("collaborate", request.prompt.name, listener, body, cancellation, caller)
    except (Exception, KeyboardInterrupt):
        if not (used and used[0].has_begun_a_run) or (record := _stored(request.id)).status == "running":
            raise
        return record
    return _stored(request.id)


def _stored(run_id: str) -> RunRecord:
    from slow_thinker.store.database import open_store
    from slow_thinker.store.records import load_run

    return load_run(open_store(), run_id)
