"""Running a study from this process: the command line and the Python API."""

from typing import TYPE_CHECKING

from slow_thinker.models.errors import InputError, Interrupted, SlowThinkerError
from slow_thinker.models.study import StudyRequest
from slow_thinker.models.study_outcome import StudyOutcome
from slow_thinker.service.local_flow import in_flow
from slow_thinker.store.database import open_store
from slow_thinker.studies.listener import StudyListener
from slow_thinker.studies.publishing import study_outcome

if TYPE_CHECKING:
    from slow_thinker.runtime.workspace import Workspace


def study_locally(request: StudyRequest, listener: StudyListener) -> StudyOutcome:
    """The outcome, however the study ended. An error is raised only if the study has not begun."""

    def body(workspace: "Workspace") -> None:
        from slow_thinker.flows.study import run_study

        run_study(workspace, request, listener)

    stop: BaseException | None = None
    try:
        in_flow("study", request.design.name, listener, body, busy=True)
    except (Exception, KeyboardInterrupt) as error:
        if listener.study is None:
            raise
        stop = error
    assert listener.study
    outcome = study_outcome(open_store(), listener.study.id, listener.results)
    if stop is None:
        return outcome
    known = _as_known(stop, has_spent=outcome.progress.spent.calls > 0)
    return outcome.model_copy(update={"error": str(known), "exit_code": known.exit_code})


def _as_known(error: BaseException, *, has_spent: bool) -> SlowThinkerError:
    if isinstance(error, KeyboardInterrupt):
        return Interrupted()
    if isinstance(error, InputError) and has_spent:  # Its exit code would promise that nothing was.
        return SlowThinkerError(str(error))
    if isinstance(error, SlowThinkerError):
        return error
    return SlowThinkerError(f"Unexpected {type(error).__name__}: {error}")
