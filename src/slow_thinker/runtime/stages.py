"""The retry policies of the stages."""

from collections.abc import Callable
from functools import wraps
from typing import Any, ParamSpec, TypeVar, cast

from prefect import Task
from prefect.cache_policies import NO_CACHE
from prefect.client.schemas.objects import State
from prefect.utilities.annotations import quote

from slow_thinker.models.errors import TransientFailure
from slow_thinker.protocol.attempts import RETRY_DELAYS_S
from slow_thinker.runtime.orchestration.history import note_task_run
from slow_thinker.store.database import StoreBusy

P = ParamSpec("P")
R = TypeVar("R")


class RetryPolicy:
    def __init__(self, on: type[Exception], delays_s: list[float]) -> None:
        self.on = on
        self.delays_s = delays_s

    def applies(self, task: Any, task_run: Any, state: State[Any]) -> bool:
        return isinstance(state.data, self.on)


MODEL_CALL = RetryPolicy(TransientFailure, RETRY_DELAYS_S)
STORE_WRITE = RetryPolicy(StoreBusy, [1.0])


def opaque(value: R) -> R:
    """Keep Prefect from walking a large argument. The task gets the value itself."""
    return cast(R, quote(value))


def stage(
    policy: RetryPolicy, run_name: str | Callable[[dict[str, Any]], str]
) -> Callable[[Callable[P, R]], Task[P, R]]:
    """Make a function a Prefect task. Its result is neither cached nor persisted: the store is the record."""

    def decorate(function: Callable[P, R]) -> Task[P, R]:
        @wraps(function)
        def noted(*args: P.args, **kwargs: P.kwargs) -> R:
            note_task_run()
            return function(*args, **kwargs)

        return Task(
            noted,
            task_run_name=cast(Any, run_name),
            retries=len(policy.delays_s),
            retry_delay_seconds=policy.delays_s or None,
            retry_condition_fn=policy.applies,
            cache_policy=NO_CACHE,
            persist_result=False,
        )

    return decorate
