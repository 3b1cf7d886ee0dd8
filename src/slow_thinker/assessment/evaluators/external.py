"""Evaluators that users write: a command, or a Python function run as one."""

import json
import os
import shutil
import signal
import subprocess
import sys
import threading
import time
from contextlib import suppress
from functools import cache
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO

from pydantic import Field, ValidationError

from slow_thinker.assessment.evaluators import function_runner
from slow_thinker.models.base import Settings
from slow_thinker.models.case import Prompt
from slow_thinker.models.evaluators import CommandEvaluator, PythonEvaluator
from slow_thinker.models.grade import Grade, Unscored
from slow_thinker.models.proposal import Proposal
from slow_thinker.models.replies import PlanText, StepText

MAX_OUTPUT_BYTES = 10_000_000
POLL_S = 0.01
# An allowlist, since a variable of any name may hold an API key.
PASSED_VARIABLES = (
    *("PATH", "HOME", "USER", "TMPDIR", "TZ", "LANG", "LC_ALL", "LC_CTYPE", "LD_LIBRARY_PATH"),
    *("PYTHONPATH", "PYTHONDONTWRITEBYTECODE", "VIRTUAL_ENV", "CONDA_PREFIX", "JAVA_HOME", "NODE_PATH"),
)


class _Answer(Settings):
    score: float = Field(ge=0, le=1, strict=True)
    passed: bool | None = None
    findings: list[str] = Field(default=[])


def grade(
    evaluator: PythonEvaluator | CommandEvaluator,
    prompt: Prompt,
    proposal: Proposal,
    cancelled: threading.Event,
) -> Grade:
    request = json.dumps({"case": prompt.model_dump(mode="json"), "plan": _anonymous(proposal)})
    if isinstance(evaluator, PythonEvaluator):
        command, folder = _function_command(evaluator.function), "."
    else:
        command, folder = evaluator.command, evaluator.folder
    return _read_answer(_run(command, folder, request, evaluator.timeout_s, cancelled))


def verify_command(evaluator: CommandEvaluator) -> None:
    folder, program = Path(evaluator.folder).absolute(), evaluator.command[0]
    if not os.path.isdir(folder):  # noqa: PTH112 (Path.is_dir raises on a name that is too long)
        raise Unscored(f"Its folder {folder} doesn't exist; correct `folder`.")
    if not shutil.which(folder / program if os.sep in program else program):
        raise Unscored(
            f"The program “{program}” wasn't found or isn't executable. Give a name on PATH or a path such"
            " as ./check, and each argument as an item of its own."
        )
    for argument in evaluator.command[1:2]:
        is_script = Path(argument).suffix in (".py", ".sh", ".js", ".rb", ".pl", ".R", ".jar")
        if is_script and not argument.startswith("-") and not os.path.exists(folder / argument):  # noqa: PTH110
            raise Unscored(f"The script {folder / argument} doesn't exist; correct `command` or `folder`.")


def verify_function(evaluator: PythonEvaluator) -> None:
    source = evaluator.function.rpartition(":")[0]
    try:
        changed_at = Path(source).stat().st_mtime_ns if source.endswith(".py") else None
    except (OSError, ValueError):
        raise Unscored(f"The file {source} doesn't exist or can't be read; correct `function`.") from None
    _load_once(evaluator.function, evaluator.timeout_s, changed_at)


@cache  # A study checks its evaluators once for each case. A failure is not remembered.
def _load_once(function: str, timeout_s: float, changed_at: int | None) -> None:
    _run(_function_command(function), ".", "", timeout_s, threading.Event())


def _function_command(function: str) -> list[str]:
    # -P keeps this package's own file names from shadowing the user's modules.
    return [sys.executable, "-P", function_runner.__file__, *function.rsplit(":", 1)]


def _anonymous(proposal: Proposal) -> dict[str, object]:
    """The plan as its model wrote it, without its author or its reasoning."""
    numbers = {step.id: step.number for step in proposal.steps}
    steps = [
        {
            "id": step.number,
            **step.model_dump(mode="json", include=set(StepText.model_fields)),
            "depends_on": [numbers[earlier] for earlier in step.depends_on],
        }
        for step in proposal.steps
    ]
    return {
        "steps": steps,
        **proposal.model_dump(mode="json", include=set(PlanText.model_fields) - {"reasoning"}),
    }


def _run(command: list[str], folder: str, request: str, timeout_s: float, cancelled: threading.Event) -> str:
    # Files, not pipes: neither unread input nor a child that keeps stdout open can block us.
    with TemporaryFile() as stdin, TemporaryFile() as stdout, TemporaryFile() as stderr:
        stdin.write(request.encode())
        stdin.seek(0)
        environment = {name: os.environ[name] for name in PASSED_VARIABLES if name in os.environ}
        try:
            process = subprocess.Popen(
                command,
                cwd=folder,
                env=environment,
                stdin=stdin,
                stdout=stdout,
                stderr=stderr,
                start_new_session=True,
            )
        except OSError as error:
            raise Unscored(f"It could not be started: {error}.") from None
        try:
            _wait(process, (stdout, stderr), timeout_s, cancelled)
        finally:
            with suppress(ProcessLookupError, PermissionError):  # macOS raises the second for zombies.
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()
        if process.returncode:
            last_line = _text(stderr).strip().rpartition("\n")[2][-300:]
            raise Unscored(f"It ended with exit code {process.returncode}: {last_line or 'no message'}")
        return _text(stdout)


def _wait(
    process: subprocess.Popen[bytes],
    outputs: tuple[IO[bytes], ...],
    timeout_s: float,
    cancelled: threading.Event,
) -> None:
    deadline = time.monotonic() + timeout_s
    while not cancelled.wait(POLL_S):
        ended = process.poll() is not None
        if sum(os.fstat(output.fileno()).st_size for output in outputs) > MAX_OUTPUT_BYTES:
            raise Unscored(f"It wrote more than {MAX_OUTPUT_BYTES:,} bytes; make it print less.")
        if ended:
            return
        if time.monotonic() > deadline:
            raise Unscored(f"It passed its deadline of {timeout_s:g} s; raise `timeout_s` if it needs more.")
    raise Unscored("Cancelled.")


def _text(output: IO[bytes]) -> str:
    output.seek(0)
    return output.read(MAX_OUTPUT_BYTES).decode(errors="replace")


def _read_answer(text: str) -> Grade:
    try:
        given = json.loads(text)
        if isinstance(given, bool):
            given = float(given)
        answer = _Answer.model_validate(given if isinstance(given, dict) else {"score": given})
    except (json.JSONDecodeError, ValidationError):
        raise Unscored(
            'Its answer should be a number from 0 to 1, true, false, or {"score": ..., "passed": ...,'
            f' "findings": [...]}}, and was: {text.strip()[:200] or "nothing"}'
        ) from None
    return Grade(answer.score, answer.score == 1 if answer.passed is None else answer.passed, answer.findings)
