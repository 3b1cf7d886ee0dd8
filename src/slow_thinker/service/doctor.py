"""`doctor`: trying each part that a run needs. It works without a flow, as Prefect may be what is broken."""

from collections.abc import Callable, Iterator
from contextlib import nullcontext
from dataclasses import dataclass
from functools import partial

from slow_thinker.inputs.config import Overrides, load_config
from slow_thinker.inputs.documents import Source
from slow_thinker.models.call import Message
from slow_thinker.models.case import Prompt
from slow_thinker.models.errors import SlowThinkerError
from slow_thinker.models.exchange import Question
from slow_thinker.models.llm_config import LlmConfig
from slow_thinker.protocol.replies.schemas import object_of
from slow_thinker.reports import formatting
from slow_thinker.runtime.orchestration.server import prefect_server
from slow_thinker.runtime.requests import checked_request
from slow_thinker.store.budget import over_budget, share_of
from slow_thinker.store.database import check_integrity, open_store

_PROBE = Question(
    messages=[Message(role="user", content='Answer with the JSON object {"ok": true}.')],
    schema_name="probe",
    json_schema=object_of(ok={"type": "boolean"}),
)


@dataclass(frozen=True)
class Finding:
    subject: str
    text: str
    exit_code: int = 0


def checkup(base: Source | None, overrides: Overrides) -> Iterator[Finding]:
    config = checked_request(Prompt(task="Any task."), load_config(base, None, overrides)).config
    slots = f"{formatting.counted(config.num_proposers, 'proposer')}, {formatting.counted(config.num_voters, 'voter')}"
    yield Finding("configuration", f"{config.protocol}, {slots}")
    yield _tried("store", _store)
    yield _tried("Prefect", _prefect)
    for llm in dict.fromkeys(config.all_models):
        yield _tried(llm.model, partial(_probe, llm, budget_usd=config.budget_usd))


def _tried(subject: str, check: Callable[[], str]) -> Finding:
    try:
        return Finding(subject, check())
    except SlowThinkerError as error:
        return Finding(subject, str(error), error.exit_code)


def _store() -> str:
    store = open_store()
    check_integrity(store)
    return f"{store.name} is sound and writable"


def _prefect() -> str:
    named: list[str] = []
    with prefect_server(named.append) as is_own:
        return "a run's own server starts" if is_own else " ".join(["the configured server answers.", *named])


def _probe(llm: LlmConfig, *, budget_usd: float | None) -> str:
    """With the settings that a run sends, so that a server that would refuse them does so now."""
    from slow_thinker.llm.reservation import reservation_for
    from slow_thinker.readiness import ready_models
    from slow_thinker.runtime.workspace import Workspace

    with prefect_server() if llm.api_key_block else nullcontext(), Workspace() as workspace:
        ready_models(workspace, [llm], budgeted=budget_usd is not None)
        while True:
            request = workspace.gateway.prepare(llm, _PROBE)
            if budget_usd is not None and (reservation := reservation_for(request)):
                if reservation.least_usd > budget_usd:
                    raise over_budget(budget_usd, llm.model, reservation.least_usd)
                request, _ = reservation.within(share_of(budget_usd, reservation.ample_usd))
            reply = workspace.gateway.send(request)
            if reply.failure not in ("format", "sampling"):
                break
    if reply.outcome == "failed":
        raise SlowThinkerError(reply.error)
    spent = f"{formatting.tokens(reply.input_tokens, reply.output_tokens)}, cost {formatting.dollars(reply.cost_usd)}"
    mode = {"schema": "a schema", "json": "JSON mode", "prompt": "the prompt alone"}[request.output_mode]
    limit = f", and allows replies of at most {request.output_limit:,} tokens" if request.output_limit else ""
    return f"answered in {formatting.duration(reply.duration_s)}, with {mode} ({spent}){limit}"
