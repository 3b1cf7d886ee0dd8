"""How a function becomes a stage's Prefect task."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import wraps
from typing import Any, ParamSpec, TypeVar, cast

from prefect import Task
from prefect.cache_policies import NO_CACHE
from prefect.client.schemas.objects import State
from prefect.utilities.annotations import quote

from slow_thinker.runtime.orchestration.history import note_task_run

P = ParamSpec("P")
R = TypeVar("R")


@dataclass(frozen=True)
class RetryPolicy:
    """A task that raises `on` is tried again after each delay.

    A model call is also bound by protocol/attempts.py, which counts its stored attempts across resumes.
    """

    on: type[Exception]
    delays_s: list[float]

    def applies(self, task: Any, task_run: Any, state: State[Any]) -> bool:
        return isinstance(state.result(raise_on_failure=False), self.on)


def opaque(value: R) -> R:
    """Keep Prefect from searching a large argument for futures. The task gets the value itself."""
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
