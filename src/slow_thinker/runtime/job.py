"""An assessment in progress: an analysis, or the scoring of a run. It leaves the run's own record alone."""

from collections.abc import Iterable, Mapping
from typing import Any, Self, TypeVar

from prefect import unmapped
from prefect.futures import PrefectFuture

from slow_thinker.assessment.prompts import Assessor
from slow_thinker.llm.embedded.runtime import DEFAULT_CONTEXT_TOKENS
from slow_thinker.models.llm_config import LlmConfig
from slow_thinker.models.run import RunRecord, Status
from slow_thinker.protocol import labels
from slow_thinker.runtime.asking import Asker, CallSpec
from slow_thinker.runtime.session import Session
from slow_thinker.runtime.workspace import Workspace
from slow_thinker.runtime.stages import MODEL_CALL, stage

T = TypeVar("T")


class Job(Session):
    """Its calls are booked to the run and its budget, under an id and a lease of their own."""

    def __init__(self, workspace: Workspace, stored: RunRecord, job_id: str) -> None:
        super().__init__(workspace, stored)
        self.job_id = job_id
        self.asker = Asker(
            workspace, self.asker.ledger, repair_attempts=self.config.repair_attempts, job_id=job_id
        )
        self.answers: list[object] = []  # The valid ones, as they arrive, so that an interruption keeps them.

    def __enter__(self) -> Self:
        with self.workspace.store.writing() as db:
            self.workspace.leases.take(db, self.job_id)
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        super().__exit__(kind, error, traceback)
        if error is None:
            self.end("completed")

    def end(self, status: Status, error: str | None = None, *, by_budget: bool = False) -> None:
        with self.workspace.store.writing() as db:
            self.workspace.leases.release(db, self.job_id)

    def assessor(self, llm: LlmConfig, rubric: Mapping[str, str]) -> Assessor:
        context_tokens = llm.context_tokens or (DEFAULT_CONTEXT_TOKENS if llm.is_embedded else None)
        return Assessor(self.stored, llm, rubric, context_tokens)

    def ask(self, specs: Iterable[CallSpec[T]]) -> list[PrefectFuture[T]]:
        """All at once."""
        sealed = [_Sealed(each) for each in specs]
        return self.watch(assess.map(sealed, unmapped(self))) if sealed else []


def without_resuming(cause: str) -> str:
    """A budget's message speaks to a run. An assessment is not resumed, but asked for again."""
    return cause.replace(" and resume", " and ask again")


class _Sealed:
    """Not a dataclass, which Prefect would walk for every task run."""

    def __init__(self, spec: CallSpec[Any]) -> None:
        self.spec = spec
        self.name = labels.call_name(spec.stage, spec.round, spec.slot)


@stage(MODEL_CALL, "{sealed.name}{job.suffix}")
def assess(sealed: _Sealed, job: Job) -> Any:
    answer = job.asker.ask(sealed.spec)
    job.answers.append(answer)
    return answer
