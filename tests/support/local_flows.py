"""Resuming a run and running a study in this process, without the seconds that the API's worker takes to start."""

from slow_thinker.runtime.listener import Listener
from slow_thinker.runtime.requests import resume_request
from slow_thinker.service.local_flow import run_locally
from slow_thinker.service.stored import load_run
from slow_thinker.service.studies import study_locally
from slow_thinker.studies.design import study_request
from slow_thinker.studies.listener import StudyListener


def resume(run_id):
    return run_locally(resume_request(load_run(run_id)), Listener())


def run_study(study):
    return study_locally(study_request(study), StudyListener())
