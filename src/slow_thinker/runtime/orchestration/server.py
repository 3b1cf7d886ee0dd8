"""Giving a flow a Prefect server: the configured one, or else one that this process starts."""

import atexit
import os
import secrets
import socket
import subprocess
import sys
import threading
from base64 import b64encode
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from http import HTTPStatus
from http.client import HTTPConnection, HTTPException
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from slow_thinker.models.errors import InputError, SlowThinkerError
from slow_thinker.proxies import reaching
from slow_thinker.runtime.orchestration.environment import (
    BATCHED_RECORDING,
    log_path,
    prefect_home,
    server_environment,
)

if TYPE_CHECKING:
    from slow_thinker.runtime.orchestration.history import History

_START_WAIT_S = 180
_STOP_WAIT_S = 10

_importing = threading.Lock()  # Prefect's imports have cycles, which break in two threads at once.
_starting = threading.Lock()
_shared: "dict[Path, TemporaryServer]" = {}  # By home.


@contextmanager
def prefect_server(
    notice: Callable[[str], None] = lambda _: None, *, meanwhile: Callable[[], None] = lambda: None
) -> Iterator[bool]:
    """Yields True if this process started the server. Its flows share that server until `stop_servers`.

    `notice` is told which configured server is used. `meanwhile` is called while a server starts.
    """
    # Prefect's settings take a second to import, so start a server now and kill it if one is configured.
    started = None if _is_known_to_be_configured() else _shared_server()
    meanwhile()
    import_prefect()
    from slow_thinker.runtime.orchestration import configured_server, connection

    connection.log_to_file()
    if not connection.has_server():
        with _shared_server().in_use():
            yield True
        return
    if started and not started.is_up:
        started.process.kill()
    if connection.configured_url():
        with configured_server.connected() as server:
            notice(f"Using {server}.")
            yield False
    else:  # The server that Prefect started for the flow that we are in.
        yield False


@atexit.register
def stop_servers() -> None:
    """Wait until this process's own server has recorded all history, and stop it. No flow may be running."""
    while _shared:
        _shared.popitem()[1].stop()


def import_prefect() -> None:
    try:
        with _importing:
            for module in ("prefect.main", "prefect.flow_engine", f"{__package__}.connection"):
                import_module(module)
    except ValueError as error:  # Prefect checks its settings as it is imported.
        raise InputError(f"A PREFECT_ setting is wrong: {error}") from None


def _shared_server() -> "TemporaryServer":
    with _starting:
        server = _shared.get(prefect_home())
        if server is None or server.process.poll() is not None:
            server = _shared[prefect_home()] = TemporaryServer()
        return server


def _is_known_to_be_configured() -> bool:
    if "prefect" in sys.modules:
        import_prefect()
        from slow_thinker.runtime.orchestration import connection

        return connection.has_server()
    return bool(os.environ.get("PREFECT_API_URL"))


class TemporaryServer:
    def __init__(self) -> None:
        self.password = f"run:{secrets.token_urlsafe()}"  # Other users of this machine can reach loopback.
        settings = {
            "PREFECT_SERVER_API_AUTH_STRING": self.password,
            "PREFECT_SERVER_UI_ENABLED": "false",
            "PREFECT_SERVER_REGISTER_BLOCKS_ON_START": "false",
            "PREFECT_SERVER_SERVICES_TRIGGERS_ENABLED": "false",
            **BATCHED_RECORDING,
        }
        try:
            with (
                socket.create_server(("127.0.0.1", 0)) as listening,
                log_path("prefect-server").open("a") as log,
            ):
                port = listening.getsockname()[1]
                self.url = f"http://127.0.0.1:{port}/api"
                self.process = subprocess.Popen(
                    [sys.executable, "-P", "-m", f"{__package__}.temporary_server", str(listening.fileno())],
                    env=server_environment() | settings,
                    cwd=prefect_home(),
                    pass_fds=[listening.fileno()],
                    stdin=subprocess.PIPE,
                    stdout=log,
                    stderr=log,
                    start_new_session=True,  # Ctrl-C must not stop it before the history is in.
                )
                # A warm-up request: it waits in the socket's backlog, then makes the server build its routes.
                self._first_request = HTTPConnection("127.0.0.1", port, timeout=_START_WAIT_S)
                credentials = {"Authorization": f"Basic {b64encode(self.password.encode()).decode()}"}
                self._first_request.request("GET", "/api/admin/version", headers=credentials)
        except OSError as error:
            raise SlowThinkerError(
                f"Can't start a Prefect server: {error}. Check that SLOW_THINKER_HOME is writable and has room."
            ) from None
        self.is_up = False
        self._history: History | None = None
        self._until_stopped = ExitStack()
        self._waiting = threading.Lock()

    def __enter__(self) -> "TemporaryServer":
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def wait_until_up(self) -> None:
        with self._waiting:
            if not self.is_up:
                with suppress(OSError, HTTPException), closing(self._first_request):
                    self.is_up = self._first_request.getresponse().status == HTTPStatus.OK
        if not self.is_up:
            raise SlowThinkerError(
                f"The run's own Prefect server did not start. The cause is in {log_path('prefect-server')}."
            )

    @contextmanager
    def in_use(self) -> Iterator[None]:
        """Flows inside use this server, and `stop` waits for their history."""
        from slow_thinker.runtime.orchestration.connection import using
        from slow_thinker.runtime.orchestration.history import History, retire_event_sender

        self.wait_until_up()
        with self._waiting:
            if self._history is None:
                retire_event_sender()  # This server may replace one that died.
                self._history = History()
                self._until_stopped.enter_context(reaching(self.url))  # Events are sent after a flow ends.
        with using(self.url, self.password), self._history.counting():
            yield

    def stop(self) -> None:
        with self._until_stopped:
            try:
                if self._history and self.process.poll() is None:
                    with self.in_use():
                        self._history.drain()
            finally:
                self._end_process()

    def _end_process(self) -> None:
        try:
            # One that isn't up may be migrating its database: let it finish, and leave by itself.
            self.process.communicate(timeout=_STOP_WAIT_S if self.is_up else 0.1)
        except subprocess.TimeoutExpired:
            if self.is_up:
                self.process.kill()
