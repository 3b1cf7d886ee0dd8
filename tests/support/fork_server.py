"""Commands as real processes, forked from one that has imported LiteLLM and Prefect, which takes seconds."""

import atexit
import gc
import multiprocessing
import os
import signal
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from multiprocessing import connection, forkserver
from pathlib import Path
from subprocess import TimeoutExpired

_PRELOADED = [
    "prefect.main",
    "prefect.flow_engine",
    "slow_thinker.flows.study",
    "slow_thinker.store.migrations.upgrade",
]
_context = multiprocessing.get_context("forkserver")
_server_environment = {}


def start_fork_server():
    """Call it before a test changes the environment, which the libraries read as they are imported."""
    _server_environment.update(os.environ)
    _context.set_forkserver_preload(_PRELOADED)
    forkserver.ensure_running()


class ForkedCommand:
    """`slow-thinker ARGUMENTS`, with the part of Popen's interface that the tests use."""

    def __init__(self, arguments, cwd=None, env=None):
        (stdout, its_stdout), (stderr, its_stderr) = _context.Pipe(False), _context.Pipe(False)
        surroundings = (cwd or Path.cwd(), dict(env or os.environ), _server_environment)
        self._process = _context.Process(target=_run, args=[arguments, its_stdout, its_stderr, *surroundings])
        with stdout, stderr, its_stdout, its_stderr:
            self._process.start()
            self.stdout, self.stderr = (os.fdopen(os.dup(each.fileno())) for each in (stdout, stderr))
        self.pid = self._process.pid
        self._outputs = None
        self._reading_exit_code = threading.Lock()  # It comes through a pipe, once.

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.communicate()

    @property
    def returncode(self):
        with self._reading_exit_code:
            return self._process.exitcode

    def poll(self):
        return self.returncode

    def wait(self, timeout=None):
        connection.wait([self._process.sentinel], timeout)
        if self.returncode is None:
            raise TimeoutExpired("slow-thinker", timeout)
        return self.returncode

    def communicate(self, timeout=None):
        if self._outputs is None:
            readers = ThreadPoolExecutor(2)
            self._outputs = [readers.submit(_read_all, each) for each in (self.stdout, self.stderr)]
            readers.shutdown(wait=False)
        self.wait(timeout)
        return tuple(each.result(timeout) for each in self._outputs)

    def send_signal(self, number):
        if self.returncode is None:
            with suppress(ProcessLookupError):
                os.kill(self.pid, number)

    def kill(self):
        self.send_signal(signal.SIGKILL)


def _read_all(pipe):
    with pipe:
        return pipe.read()


def _run(arguments, stdout, stderr, folder, environment, server_environment):
    gc.freeze()  # A collection would copy every page that is shared with the server.
    import prefect.context

    for descriptor, pipe in enumerate((stdout, stderr), 1):
        with pipe:
            os.dup2(pipe.fileno(), descriptor)
    sys.stdout, sys.stderr = os.fdopen(1, "w"), os.fdopen(2, "w", buffering=1, errors="backslashreplace")
    os.chdir(folder)
    set_by_imports = dict(os.environ.items() - server_environment.items())
    os.environ.clear()
    os.environ.update(environment | set_by_imports)
    prefect.context.GLOBAL_SETTINGS_CONTEXT = prefect.context.root_settings_context()
    signal.signal(signal.SIGINT, signal.default_int_handler)
    sys.argv = ["slow-thinker", *arguments]

    from slow_thinker.cli.main import main

    try:
        main()
    finally:
        atexit._run_exitfuncs()  # multiprocessing would skip them.
