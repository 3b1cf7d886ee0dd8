"""Running a study from this process: the command line and the Python API."""

from typing import TYPE_CHECKING

from slow_thinker.flows.local import in_flow
from slow_thinker.models.errors import InputError, Interrupted, SlowThinkerError
from slow_thinker.models.study import StudyRequest
from slow_thinker.models.study_outcome import StudyOutcome
from slow_thinker.orchestration.study_listener import StudyListener
from slow_thinker.store.database import open_store
from slow_thinker.tasks.study_publishing import study_outcome

if TYPE_CHECKING:
    from slow_thinker.tasks.workspace import Workspace


def study_locally(request: StudyRequest, listener: StudyListener) -> StudyOutcome:
    """The outcome, however the study ended. An error is raised only if the study has not begun."""

    def body(workspace: "Workspace") -> None:
        from slow_thinker.flows.study import run_study

        run_study(workspace, request, listener)

    ending: dict[str, object] = {}
    try:
        in_flow("study", request.design.name, listener, body, busy=True)
    except (Exception, KeyboardInterrupt) as error:
        if listener.study is None:
            raise
        stop = _as_known(error)
        ending = {"error": str(stop), "exit_code": stop.exit_code}
    assert listener.study
    return study_outcome(open_store(), listener.study.id, listener.results).model_copy(update=ending)


def _as_known(error: BaseException) -> SlowThinkerError:
    if isinstance(error, KeyboardInterrupt):
        return Interrupted()
    if isinstance(error, SlowThinkerError):
        # Exit code 2 promises that nothing was spent.
        return SlowThinkerError(str(error)) if isinstance(error, InputError) else error
    return SlowThinkerError(f"Unexpected {type(error).__name__}: {error}")
