"""One attempt at one model call."""

from collections.abc import Iterable
from datetime import datetime
from typing import Annotated, Literal, Self

from pydantic import Field, JsonValue

from slow_thinker.models.base import Record, new_id, now

# The name of the task that makes the call, such as "propose" or "vote". A new stage needs no entry here.
Stage = Annotated[str, Field(pattern=r"^[a-z][a-z0-9_]{0,39}$")]
OutputMode = Literal["schema", "json", "prompt"]
Outcome = Literal[
    "running",  # Sent, and not yet ended.
    "ok",
    "invalid",  # An answer that breaks the format or its rules.
    "truncated",
    "refused",
    "filtered",
    "empty",
    "failed",  # No answer: see `failure`.
    "interrupted",  # Cancelled, or its process died; the provider may have billed it.
]
Failure = Literal[
    "transient",  # Tried again, up to three attempts in all.
    "overload",  # Turned away for load or rate, at no cost. It is waited out.
    "permanent",
    "budget",  # Cut off at the length that the budget could cover. It is asked again once more is free.
    "format",  # The output format was refused, so a simpler one is asked for.
    "sampling",  # A setting was refused, so the request is sent again with it changed or left out.
]


class Message(Record):
    role: Literal["system", "user", "assistant"]
    content: str


class Call(Record):
    id: str = Field(default_factory=new_id)
    job_id: str | None = None  # The analysis or evaluation that made it; None for the run's own calls.
    stage: Stage
    slot: int
    round: int  # For a vote or any later stage, the last round.
    part: int = 0  # For a vote, its wave; otherwise it tells apart one slot's questions in one round.
    attempt: int
    model: str
    provider: str
    outcome: Outcome = "running"
    failure: Failure | None = None
    error: str | None = None
    started_at: datetime = Field(default_factory=now)
    duration_s: float | None = None  # Waiting for a limit or a queue is not counted.
    input_tokens: int | None = None  # Includes cached tokens.
    output_tokens: int | None = None  # Includes reasoning tokens.
    cached_tokens: int | None = None
    reasoning_tokens: int | None = None
    cost_usd: float | None = None
    reserved_usd: float | None = None  # What budgets count while the cost is unknown.
    budget_cap: int | None = None  # The cap on its reply, if the budget couldn't cover a longer one.
    shared_from: str | None = None  # The call of another arm that was paid for; this one is a copy.
    set_aside: bool = False  # It gave no valid answer, and a resume asks again.
    settings_asked: dict[str, JsonValue] = {}
    settings_sent: dict[str, JsonValue] = {}
    output_mode: OutputMode = "schema"
    shown: list[str] = []  # Ids of the proposals in the prompt, in order.
    user_question: str | None = Field(default=None, exclude_if=lambda value: value is None)  # For `ask`.
    prompt: list[Message] = []
    reply: str | None = None
    thinking: str | None = None
    finish_reason: str | None = None

    @property
    def was_turned_away(self) -> bool:
        """Then it used no tokens, though it reports no count."""
        return self.outcome == "failed" and self.cost_usd == 0


class Usage(Record):
    """Totals of some calls. With unpriced calls, `known_cost_usd` is only a lower bound."""

    calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    known_cost_usd: float = 0
    unpriced_calls: int = 0

    @classmethod
    def of(cls, calls: Iterable[Call]) -> Self:
        listed = list(calls)
        return cls(
            calls=len(listed),
            input_tokens=sum(call.input_tokens or 0 for call in listed),
            output_tokens=sum(call.output_tokens or 0 for call in listed),
            known_cost_usd=sum(call.cost_usd or 0 for call in listed),
            unpriced_calls=sum(call.cost_usd is None for call in listed),
        )
