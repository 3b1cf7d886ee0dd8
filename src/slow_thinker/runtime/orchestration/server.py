"""Giving a flow a Prefect server: the configured one, or else one of its own."""

import gc
import os
import secrets
import socket
import subprocess
import sys
from base64 import b64encode
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from http import HTTPStatus
from http.client import HTTPConnection, HTTPException
from importlib import import_module

from slow_thinker.models.errors import InputError, SlowThinkerError
from slow_thinker.runtime.orchestration.environment import (
    BATCHED_RECORDING,
    log_path,
    prefect_home,
    server_environment,
)

_START_WAIT_S = 180
_STOP_WAIT_S = 10


@contextmanager
def prefect_server(
    *, check: Callable[[], None] = lambda: None, meanwhile: str | None = None, busy: bool = False
) -> Iterator[bool]:
    """Gives whether the server is its own.

    While the server starts, `check` is called and then the slow module `meanwhile` is imported.
    `busy` means so many tasks that the server should record them in batches.
    """
    with ExitStack() as stack:
        # Prefect's settings take a second to import, so start first and ask afterwards.
        own = None if _is_known_to_be_configured() else stack.enter_context(TemporaryServer(busy))
        check()
        _import_quickly("prefect.flow_engine", *filter(None, [meanwhile]))
        from slow_thinker.runtime.orchestration import configured_server, connection, history

        if own and not connection.has_server():
            stack.enter_context(connection.using(own.url, own.password))
            stack.enter_context(connection.logging_to_file())
            own.wait_until_up()
            stack.enter_context(history.completed_on_exit())
            yield True
        else:
            if own:
                own.process.kill()
            stack.enter_context(connection.logging_to_file())
            if connection.configured_url():  # Or else it is the server of a caller's own flow.
                server = stack.enter_context(configured_server.connected())
                print(f"Using {server}.", file=sys.stderr)
            yield False


def _is_known_to_be_configured() -> bool:
    if "prefect" in sys.modules:
        from slow_thinker.runtime.orchestration import connection

        return connection.has_server()
    return bool(os.environ.get("PREFECT_API_URL"))


def _import_quickly(*modules: str) -> None:
    """Imports make millions of objects that never die, which the collector would scan again and again."""
    missing = [module for module in modules if module not in sys.modules]
    if not missing:
        return
    gc.disable()
    try:
        for module in missing:
            import_module(module)
    except ValueError as error:  # Prefect checks its settings as it is imported.
        raise InputError(f"A PREFECT_ setting is wrong: {error}") from None
    finally:
        gc.freeze()
        gc.enable()


class TemporaryServer:
    def __init__(self, busy: bool = False) -> None:
        self.password = f"run:{secrets.token_urlsafe()}"  # Other users of this machine can reach loopback.
        settings = {
            "PREFECT_SERVER_API_AUTH_STRING": self.password,
            "PREFECT_SERVER_UI_ENABLED": "false",
            "PREFECT_SERVER_REGISTER_BLOCKS_ON_START": "false",
            "PREFECT_SERVER_SERVICES_TRIGGERS_ENABLED": "false",
            **(BATCHED_RECORDING if busy else {}),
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
                # This waits in the socket's queue. Answering it makes the server build its routes meanwhile.
                self._first_request = HTTPConnection("127.0.0.1", port, timeout=_START_WAIT_S)
                credentials = {"Authorization": f"Basic {b64encode(self.password.encode()).decode()}"}
                self._first_request.request("GET", "/api/admin/version", headers=credentials)
        except OSError as error:
            raise SlowThinkerError(
                f"Can't start a Prefect server: {error}. Check that SLOW_THINKER_HOME is writable and has room."
            ) from None
        self._is_up = False

    def __enter__(self) -> "TemporaryServer":
        return self

    def wait_until_up(self) -> None:
        with suppress(OSError, HTTPException), closing(self._first_request):
            self._is_up = self._first_request.getresponse().status == HTTPStatus.OK
        if not self._is_up:
            raise SlowThinkerError(
                f"The run's own Prefect server did not start. The cause is in {log_path('prefect-server')}."
            )

    def __exit__(self, *_: object) -> None:
        self._first_request.close()
        try:
            # One that isn't up may be migrating its database: let it finish, and leave by itself.
            self.process.communicate(timeout=_STOP_WAIT_S if self._is_up else 0.1)
        except subprocess.TimeoutExpired:
            if self._is_up:
                self.process.kill()
