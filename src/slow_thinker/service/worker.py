"""The process that runs flows for the Python API. It takes requests from a pipe until told to stop.

It receives (job id, request, caller), (job id, None, None) to cancel a job, or None to stop.
It sends (job id, event) and, last for each job, (job id, result or error).
"""

import sys
import threading
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import TYPE_CHECKING, Any

from slow_thinker.env_file import read_dotenv
from slow_thinker.service.process import set_up_process

if TYPE_CHECKING:
    from slow_thinker.service.jobs import Job


def serve(host: Connection) -> None:
    # Imported once the process is set up.
    from slow_thinker.models.errors import SlowThinkerError
    from slow_thinker.models.events import RunEnded
    from slow_thinker.models.follow_up import FollowUpRequest
    from slow_thinker.models.run import RunRequest
    from slow_thinker.models.study import StudyRequest
    from slow_thinker.service.background import shut_down, start_follow_up, start_run, start_study

    starters: dict[type, Any] = {
        RunRequest: start_run,
        StudyRequest: start_study,
        FollowUpRequest: start_follow_up,
    }
    jobs: dict[str, Job[Any]] = {}
    forwarders: list[threading.Thread] = []
    sending = threading.Lock()

    def send(job_id: str, message: object) -> None:
        with sending, suppress(OSError):  # The host has gone, which the loop below finds out too.
            host.send((job_id, message))

    def forward(job_id: str) -> None:
        job = jobs[job_id]
        for event in job.events():
            if not isinstance(event, RunEnded):  # The host's handle makes it from the outcome.
                send(job_id, event)
        try:
            send(job_id, job.result())
        except SlowThinkerError as error:
            send(job_id, error)
        del jobs[job_id]

    try:
        # The pipe closes however the host ends, so no run goes on spending without it.
        with suppress(EOFError, OSError, KeyboardInterrupt):
            for job_id, request, caller in iter(host.recv, None):
                if request is None:
                    if job := jobs.get(job_id):
                        job.request_cancel()
                    continue
                jobs[job_id] = starters[type(request)](request, caller)
                forwarder = threading.Thread(target=forward, args=[job_id], daemon=True)
                forwarder.start()
                forwarders = [*filter(threading.Thread.is_alive, forwarders), forwarder]
    finally:
        shut_down()
        for forwarder in forwarders:
            forwarder.join(1)


if __name__ == "__main__":
    set_up_process()
    read_dotenv()
    serve(Connection(int(sys.argv[1])))
