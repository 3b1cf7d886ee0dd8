"""The process behind `slow-thinker serve`: the Prefect server and UI, the deployments, and a worker.

It serves the socket that it is handed until its stdin closes, which happens however the command ends.
"""

import asyncio
import os
import signal
import socket
import subprocess
import sys
from contextlib import suppress

import psutil
import uvicorn
from filelock import FileLock
from prefect.server.api.server import create_app
from prefect.server.database import provide_database_interface

from slow_thinker.deployments.catalog import WORK_POOL, deploy, drop_missed_firings
from slow_thinker.deployments.same_origin import same_origin_only
from slow_thinker.deployments.schedule import StudySchedule
from slow_thinker.deployments.site_proxy import with_site
from slow_thinker.runtime.orchestration.environment import prefect_home

_STOP_WAIT_S = 8


async def serve(listening: socket.socket, schedule: StudySchedule, folder: str, site_socket: str) -> None:
    db = provide_database_interface()
    with FileLock(prefect_home() / "migration.lock"):
        await db.create_db()
    await drop_missed_firings(db)
    app = same_origin_only(with_site(create_app(final=True), site_socket))
    server = uvicorn.Server(uvicorn.Config(app, log_level="error", timeout_graceful_shutdown=1))
    serving = asyncio.create_task(server.serve(sockets=[listening]))
    stdin_closed = asyncio.create_task(_end_of_stdin())
    try:
        while not (server.started or serving.done()):
            await asyncio.sleep(0.05)
        if not (serving.done() or stdin_closed.done()):
            await asyncio.to_thread(deploy, schedule)
            await _work(folder, until={serving, stdin_closed})
    finally:
        server.should_exit = True
        await serving


async def _end_of_stdin() -> None:
    reader = asyncio.StreamReader()
    await asyncio.get_running_loop().connect_read_pipe(
        lambda: asyncio.StreamReaderProtocol(reader), sys.stdin
    )
    await reader.read()


async def _work(folder: str, until: set[asyncio.Task[None]]) -> None:
    command = [
        sys.executable,
        "-P",
        "-m",
        "prefect",
        "worker",
        "start",
        "--pool",
        WORK_POOL,
        "--name",
        "serve",
    ]
    worker = psutil.Popen(command, cwd=folder, stdin=subprocess.DEVNULL, stdout=sys.stderr)
    try:
        print("ready", flush=True)
        ended = asyncio.create_task(asyncio.to_thread(worker.wait))
        await asyncio.wait({ended, *until}, return_when=asyncio.FIRST_COMPLETED)
    finally:
        await asyncio.to_thread(_stop, worker)


def _stop(worker: psutil.Process) -> None:
    """Stop the flow runs first, while the server can still record their final state."""
    seen: set[psutil.Process] = set()
    with suppress(psutil.NoSuchProcess):
        flow_runs = worker.children()
        seen.update(worker.children(recursive=True))
        _signal(flow_runs, signal.SIGTERM)
        psutil.wait_procs(flow_runs, timeout=_STOP_WAIT_S)
        worker.suspend()  # So that it spawns nothing between this listing and the kill.
        seen.update(worker.children(recursive=True))
    _signal([worker, *seen], signal.SIGKILL)


def _signal(processes: list[psutil.Process], number: int) -> None:
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.send_signal(number)


if __name__ == "__main__":
    listening = socket.socket(fileno=int(sys.argv[1]))
    asyncio.run(serve(listening, StudySchedule.model_validate_json(sys.argv[2]), sys.argv[3], sys.argv[4]))
    os._exit(0)  # All is flushed; unloading the modules would take another second.
