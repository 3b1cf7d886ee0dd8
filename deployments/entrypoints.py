"""The flows as they are deployed: their parameters refuse keys, and a known error is the state's message."""

import inspect
import logging
from functools import wraps
from typing import Annotated, Any

from prefect import Flow
from prefect.client.schemas.objects import State
from prefect.exceptions import FailedRun
from prefect.states import Failed

from slow_thinker.env_file import read_dotenv
from slow_thinker.flows import analyze as _analyze
from slow_thinker.flows import collaborate as _collaborate
from slow_thinker.flows import shard as _shard
from slow_thinker.flows import study as _study
from slow_thinker.models.errors import SlowThinkerError
from slow_thinker.proxies import reaching
from slow_thinker.runtime.orchestration.connection import configured_url
from slow_thinker.runtime.orchestration.environment import SERVE_URL

_ADVICE = "Parameters are stored, so they can't hold a key. Name it in api_key_env or api_key_block."
_KEY = "[Aa][Pp][Ii][_-]?[Kk][Ee][Yy]"


def _without_keys(name: str) -> dict[str, Any]:
    """JSON Schema, which the server checks before it stores a flow run."""
    # Pydantic would try to resolve a `$ref` itself.
    at_any_depth = {"$dynamicRef": f"#/properties/{name}/then"}
    in_fields = {
        "propertyNames": {"not": {"description": _ADVICE, "pattern": rf"(^|\.){_KEY}$"}},
        "patternProperties": {
            r"api_key_env$": {"not": {"description": _ADVICE, "type": "string", "pattern": r"\W"}}
        },
        "additionalProperties": at_any_depth,
        "items": at_any_depth,
    }
    in_text = {
        "description": _ADVICE,
        "type": "string",
        "pattern": rf"""(^|[{{,\n])[ \t-]*["']?{_KEY}["']? *:""",
    }
    return {"if": {"type": "object"}, "then": in_fields, "else": {"not": in_text}}


def _without_known_tracebacks(record: logging.LogRecord) -> bool:
    """The state's message has told the cause already."""
    return not (record.exc_info and isinstance(record.exc_info[1], SlowThinkerError | FailedRun))


def _deployable(flow: Flow[..., Any]) -> Flow[..., Any]:
    @wraps(flow.fn)
    def run(*args: Any, **kwargs: Any) -> Any | State[Any]:
        for name in ("prefect.flow_runs", "prefect.task_runs", "prefect.engine"):
            logging.getLogger(name).addFilter(_without_known_tracebacks)
        try:
            read_dotenv()  # It may name a proxy, which Prefect's clients would then use.
            with reaching(configured_url() or SERVE_URL):
                return flow.fn(*args, **kwargs)
        except SlowThinkerError as error:
            return Failed(message=str(error))

    signature = inspect.signature(flow.fn)
    guarded = [
        each.replace(annotation=Annotated[each.annotation, _Keyless(name)], kind=each.KEYWORD_ONLY)
        for name, each in sorted(
            signature.parameters.items(), key=lambda item: item[0] != "task"
        )  # The form's order.
    ]
    run.__signature__ = signature.replace(parameters=guarded)  # type: ignore[attr-defined]
    return Flow(run, name=flow.name, retries=0, persist_result=False, task_runner=flow.task_runner)


class _Keyless:
    def __init__(self, name: str) -> None:
        self.name = name

    def __get_pydantic_json_schema__(self, schema: Any, handler: Any) -> Any:
        return handler(schema) | _without_keys(self.name)


collaborate = _deployable(_collaborate.collaborate)
analyze = _deployable(_analyze.analyze)
study = _deployable(_study.study)
shard = _deployable(_shard.shard)
