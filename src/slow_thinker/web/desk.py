"""The runs and questions that browsers have started. All that must outlast `serve` is in the store."""

from collections.abc import Mapping
from typing import Any

import httpx

from slow_thinker.assessment.follow_up import follow_up_request
from slow_thinker.models.errors import InputError, SlowThinkerError
from slow_thinker.models.follow_up import FollowUp
from slow_thinker.models.run import RunRecord, RunRequest
from slow_thinker.protocol.faults import is_resumable
from slow_thinker.runtime.requests import resume_request, revision_request
from slow_thinker.service import stored, worker_client
from slow_thinker.service.estimates import estimate_run
from slow_thinker.service.jobs import Job, RunHandle


def _error_of(job: Job[Any] | None) -> str | None:
    try:
        if job and job.done():
            job.result()
    except SlowThinkerError as error:
        return str(error)
    return None


class Desk:
    def __init__(self, prefect: httpx.Client) -> None:
        self._prefect = prefect
        self._runs: dict[str, RunHandle] = {}
        self._questions: dict[str, Job[FollowUp]] = {}  # The latest, by run.

    def start(self, request: RunRequest) -> str:
        estimate_run(request)  # Run for its checks, so the form can show a missing key or an oversized file.
        self._forget_ended()
        self._runs[request.id] = worker_client.start_run(request)
        return request.id

    def revise(self, run: str, feedback: str, answers: Mapping[int, str]) -> str:
        return self.start(revision_request(run, feedback, answers=answers))

    def resume(self, run: RunRecord) -> None:
        if self.is_working_on(run.id) or run.status == "running" or not is_resumable(run):
            raise InputError("This run is going or complete already. Reload the page.")
        self.start(resume_request(run))

    def ask(self, run_id: str, question: str) -> None:
        if self.is_answering(run_id):
            raise InputError("Another question about this plan is being answered. Ask again in a moment.")
        self._questions[run_id] = worker_client.start_follow_up(follow_up_request(run_id, question))

    def cancel(self, run_id: str) -> None:
        if self.is_working_on(run_id):
            return self._runs[run_id].request_cancel()
        run = stored.load_run(run_id, texts=False)
        if run.status != "running":
            return None
        path = f"/flow_runs/{run.flow_run_id}"
        if run.cell or not self._prefect.get(path).json().get("deployment_id"):
            raise InputError("This run belongs to a study or a command. Stop it where it was started.")
        self._prefect.post(f"{path}/set_state", json={"state": {"type": "CANCELLING"}}).raise_for_status()
        return None

    def is_working_on(self, run_id: str) -> bool:
        return (handle := self._runs.get(run_id)) is not None and not handle.done()

    def is_answering(self, run_id: str) -> bool:
        return (job := self._questions.get(run_id)) is not None and not job.done()

    def error_of(self, run_id: str) -> str | None:
        """The error from starting the run or from its latest question, which the stored record may lack."""
        return _error_of(self._runs.get(run_id)) or _error_of(self._questions.get(run_id))

    def _forget_ended(self) -> None:
        for run_id, handle in list(self._runs.items()):
            if handle.done() and not _error_of(handle):
                self._runs.pop(run_id, None)
