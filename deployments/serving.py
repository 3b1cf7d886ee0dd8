"""`slow-thinker serve`, as seen from the command: it starts the service and sees that nothing outlives it."""

import os
import socket
import subprocess
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NoReturn, Self

import psutil
from filelock import FileLock, Timeout

from slow_thinker.deployments.schedule import StudySchedule
from slow_thinker.models.errors import InputError, SlowThinkerError
from slow_thinker.runtime.orchestration.environment import (
    BATCHED_RECORDING,
    log_path,
    prefect_home,
    server_environment,
)
from slow_thinker.runtime.orchestration.serve_password import published

LOG = "serve"
_STOP_WAIT_S = 30


@contextmanager
def _only_serve_of_this_home() -> Iterator[None]:
    """Two would each fire the schedules, and change the other's deployments."""
    prefect_home().mkdir(mode=0o700, parents=True, exist_ok=True)
    try:
        lock = FileLock(prefect_home() / "serve.lock").acquire(blocking=False)
    except Timeout:
        raise InputError(
            "`slow-thinker serve` is running on this home folder already. Use that one, or set SLOW_THINKER_HOME."
        ) from None
    with lock:
        yield


class Service:
    def __init__(self, port: int, schedule: StudySchedule, password: str) -> None:
        self._password = password
        try:
            listening = socket.create_server(("127.0.0.1", port))
        except OSError as error:
            raise InputError(
                f"Can't listen on port {port}: {os.strerror(error.errno or 0)}. If `slow-thinker serve` or"
                " Prefect is running there, use that one; or choose another port with --port."
            ) from None
        with listening, log_path(LOG).open("a") as log, ExitStack() as stack:
            stack.enter_context(_only_serve_of_this_home())
            self.site_socket = Path(stack.enter_context(TemporaryDirectory(prefix="serve-")), "site")
            stack.enter_context(published(listening.getsockname()[1], password))
            self.ui_url = f"http://127.0.0.1:{listening.getsockname()[1]}"
            self.api_url = f"{self.ui_url}/api"
            arguments = [
                str(listening.fileno()),
                schedule.model_dump_json(),
                str(Path.cwd()),
                str(self.site_socket),
            ]
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", f"{__package__}.server_process", *arguments],
                env=self._environment(),
                cwd=prefect_home(),
                pass_fds=[listening.fileno()],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                start_new_session=True,  # Ctrl-C must not stop the server before the runs have ended.
            )
            self._exits = stack.pop_all()
        self._descendants: list[psutil.Process] = []

    def __enter__(self) -> Self:
        return self

    def wait_until_ready(self) -> None:
        assert self._process.stdout
        if not self._process.stdout.readline():
            raise SlowThinkerError(f"The Prefect server did not start. The cause is in {log_path(LOG)}.")

    def watch(self) -> NoReturn:
        while self._process.poll() is None:
            # Track descendants now: if the service is killed, its orphans can't be found.
            self._descendants = [each for each in self._descendants if each.is_running()]
            self._descendants = list({*self._descendants, *psutil.Process(self._process.pid).children(True)})
            with suppress(subprocess.TimeoutExpired):
                self._process.wait(1)
        raise SlowThinkerError(f"The Prefect server or its worker stopped. The cause is in {log_path(LOG)}.")

    def __exit__(self, *_: object) -> None:
        try:
            self._process.communicate(timeout=_STOP_WAIT_S)  # Closing its stdin stops it.
        except subprocess.TimeoutExpired:
            self._process.kill()
        finally:
            for process in self._descendants:
                with suppress(psutil.NoSuchProcess):
                    process.kill()
            self._exits.close()

    def use_here(self) -> None:
        """Runs that this process starts then go to the served server."""
        for name in ("PREFECT_API_KEY", "PREFECT_PROFILE"):
            os.environ.pop(name, None)
        settings = self._environment()
        for name in ("PREFECT_HOME", "PREFECT_API_URL", "PREFECT_API_AUTH_STRING", "PREFECT_UI_URL"):
            os.environ[name] = settings[name]

    def _environment(self) -> dict[str, str]:
        environment = server_environment()
        environment.pop("PREFECT_API_KEY", None)  # It belongs to another server, as may a profile.
        environment.pop("PREFECT_PROFILE", None)
        return environment | {
            **BATCHED_RECORDING,
            "PREFECT_SERVER_API_AUTH_STRING": self._password,
            "PREFECT_API_AUTH_STRING": self._password,
            "PREFECT_API_URL": self.api_url,
            "PREFECT_UI_URL": self.ui_url,
            "PREFECT_SERVER_UI_API_URL": "/api",
            "PREFECT_SERVER_UI_STATIC_DIRECTORY": str(prefect_home() / "ui"),
            "PREFECT_SERVER_UI_SHOW_PROMOTIONAL_CONTENT": "false",
            "PREFECT_SERVER_CORS_ALLOWED_ORIGINS": self.ui_url,
            "PREFECT_SERVER_DATABASE_MIGRATE_ON_START": "false",
            # Leases in memory would die with the server, and leave their slots taken for ever.
            "PREFECT_SERVER_CONCURRENCY_LEASE_STORAGE": "prefect.server.concurrency.lease_storage.filesystem",
            "PREFECT_SERVER_SERVICES_SCHEDULER_LOOP_SECONDS": "10",
            "PREFECT_WORKER_QUERY_SECONDS": "2",
        }
