"""Running the command line as a user does."""

import json
import signal
import subprocess
import sys
import time
from pathlib import Path

ROOT = Path(__file__).parents[2]
PROGRAM = str(Path(sys.executable).with_name("slow-thinker"))


def slow_thinker(*arguments, **options):
    """The finished process. Its stderr never holds a traceback."""
    done = subprocess.run(
        [PROGRAM, *map(str, arguments)],
        capture_output=True,
        text=True,
        timeout=300,
        **({} if "input" in options else {"stdin": subprocess.DEVNULL}),
        **options,
    )
    assert "Traceback" not in done.stderr, done.stderr
    return done


def _hear_ctrl_c():
    """A job in the background of a shell would pass on its deafness."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)


def start(*arguments, **options):
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.Popen(
        [PROGRAM, *map(str, arguments)], text=True, preexec_fn=_hear_ctrl_c, **pipes, **options
    )


def write_json(path, content):
    path.write_text(json.dumps(content))
    return path


def wait_until(condition, timeout_s=120):
    deadline = time.monotonic() + timeout_s
    while not (result := condition()):
        assert time.monotonic() < deadline, "The condition never came true."
        time.sleep(0.05)
    return result
