"""Running the command line as a user does."""

import json
import signal
import subprocess
import sys
import time
from pathlib import Path

from tests.support.fork_server import ForkedCommand

ROOT = Path(__file__).parents[2]
PROGRAM = str(Path(sys.executable).with_name("slow-thinker"))


def slow_thinker(*arguments, input=None, **options):
    """The finished process. Its stderr never holds a traceback."""
    if input is not None:
        options |= {"fresh": True, "stdin": subprocess.PIPE}
    process = start(*arguments, **options)
    try:
        stdout, stderr = process.communicate(*([] if input is None else [input]), timeout=300)
    finally:
        process.kill()
    assert "Traceback" not in stderr, stderr
    return subprocess.CompletedProcess(arguments, process.returncode, stdout, stderr)


def _hear_ctrl_c():
    """A job in the background of a shell would pass on its deafness."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)


def start(*arguments, fresh=False, **options):
    """`fresh` runs the installed program in a new interpreter. Use it where start-up or imports matter."""
    words = list(map(str, arguments))
    if not fresh:
        return ForkedCommand(words, **options)
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.Popen([PROGRAM, *words], text=True, preexec_fn=_hear_ctrl_c, **(pipes | options))


def write_json(path, content):
    path.write_text(json.dumps(content))
    return path


def wait_until(condition, timeout_s=120):
    deadline = time.monotonic() + timeout_s
    while not (result := condition()):
        assert time.monotonic() < deadline, "The condition never came true."
        time.sleep(0.05)
    return result
