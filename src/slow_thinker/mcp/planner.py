"""What an MCP client can do. Models, keys, the budget and the folders are fixed when the server starts."""

import re
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from slow_thinker.assessment.follow_up import follow_up_request
from slow_thinker.inputs.attachments.places import Place, inside
from slow_thinker.inputs.config import base_or_default, load_config
from slow_thinker.models.errors import InputError
from slow_thinker.models.follow_up import FollowUp
from slow_thinker.models.run import RunRequest, Status
from slow_thinker.reports.formatting import cost
from slow_thinker.reports.run import verdict
from slow_thinker.reports.run.summary import markdown_checklist
from slow_thinker.runtime.requests import new_request, revision_request
from slow_thinker.service import stored, worker_client
from slow_thinker.service.jobs import RunHandle
from slow_thinker.store.database import open_store
from slow_thinker.store.records import stored_status

MAX_RUNS_AT_ONCE = 4
_UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")


class Started(BaseModel):
    run: str
    notes: list[str]  # What was attached and left out.


class Progress(BaseModel):
    run: str
    status: Status
    warnings: list[str] = []
    calls_ended: int = 0
    cost: str | None = None
    plan: str | None = None  # As Markdown.
    report: str | None = None


class Planner:
    def __init__(
        self, base: str | None, overrides: Sequence[str], models: Sequence[str], folders: Sequence[Path]
    ) -> None:
        # Read once, so that a client that can edit the file can't change what this server spends.
        self._base: dict[str, Any] = load_config(base_or_default(base), None, overrides, models).model_dump(
            mode="json"
        )
        self._folders = [each.expanduser().resolve() for each in folders]
        if missing := [each for each in self._folders if not each.is_dir()]:
            raise InputError(f"--folder: there is no folder {missing[0]}. Check the path.")
        # Desktop apps start their servers in the root or home folder, which nobody means to share.
        if not folders and not Path.home().resolve().is_relative_to(Path.cwd()):
            self._folders = [Path.cwd()]
        self._handles: dict[str, RunHandle] = {}

    def start(self, case: dict[str, Any], attachments: Sequence[str]) -> Started:
        return self._begin(partial(new_request, case), attachments)

    def revise(
        self, run: str, feedback: str, answers: Mapping[int, str], attachments: Sequence[str]
    ) -> Started:
        return self._begin(partial(revision_request, _whole_id(run), feedback, answers=answers), attachments)

    def progress(self, run: str, wait_s: float = 0) -> Progress:
        if handle := self._handles.get(_whole_id(run)):
            if handle.wait(wait_s):
                handle.result()  # Raises what kept the run from starting, such as a missing key.
            elif stored_status(open_store(), run) is None:
                return Progress(run=run, status="running")
        record = stored.load_run(run, texts=False)
        is_running = record.status == "running" or (handle is not None and not handle.done())
        return Progress(
            run=run,
            status="running" if is_running else record.status,
            warnings=[] if is_running else verdict.warnings(record),
            calls_ended=sum(call.outcome != "running" for call in record.calls),
            cost=cost(record.usage),
            plan=markdown_checklist(record) if record.plan and not is_running else None,
            report=record.report,
        )

    def ask(self, run: str, question: str) -> FollowUp:
        return worker_client.start_follow_up(follow_up_request(_whole_id(run), question, self._base)).result()

    def cancel(self, run: str) -> Progress:
        if (handle := self._handles.get(run)) is None:
            raise InputError("This server didn't start that run, so it can't cancel it.")
        handle.cancel()
        return self.progress(run)

    def _begin(self, make_request: partial[RunRequest], attachments: Sequence[str]) -> Started:
        if sum(not each.done() for each in list(self._handles.values())) >= MAX_RUNS_AT_ONCE:
            raise InputError(f"{MAX_RUNS_AT_ONCE} runs are going already. Wait for one, or cancel it.")
        request = make_request(base=self._base, attachments=attachments, find=self._find)
        self._handles[request.id] = worker_client.start_run(request)
        return Started(run=request.id, notes=request.notes)

    def _find(self, name: str) -> Place:
        if not self._folders:
            raise InputError("the server has no folder to read from. Start it with --folder.")
        return inside(self._folders, name)


def _whole_id(run: str) -> str:
    """With a prefix or `last`, a client could reach the user's other runs and their attachments."""
    if not _UUID.fullmatch(run):
        raise InputError("Give the run's whole id, as start_plan returned it.")
    return run
