"""What goes to the gateway for one attempt, and what comes back."""

from typing import Any, Literal

from pydantic import JsonValue

from slow_thinker.models.base import Record
from slow_thinker.models.call import Failure, Message, OutputMode
from slow_thinker.models.llm_config import LlmConfig


class Question(Record):
    """The first message is the same for all calls of a run, so that a provider can cache it."""

    messages: list[Message]
    schema_name: str
    json_schema: dict[str, Any]
    cache_first_message: bool = False


class Request(Record):
    """A question, fitted to a model. It holds no key."""

    llm: LlmConfig
    question: Question
    provider: str
    output_mode: OutputMode
    messages: list[Message]  # As they will be sent.
    settings: dict[str, JsonValue]  # Sampling and reasoning settings, as they will be given to LiteLLM.
    cap_name: str = "max_tokens"  # The setting by which this server takes a cap on the reply.
    output_limit: int | None = None  # The longest reply that the server has said it allows.


class Reply(Record):
    """The end of one attempt. The fields of the same name in `Call` say more."""

    # `ok` only means that there is text to read.
    outcome: Literal["ok", "invalid", "truncated", "refused", "filtered", "empty", "failed", "interrupted"]
    failure: Failure | None = None
    error: str | None = None  # The provider's own message, and what to do.
    reply: str | None = None
    thinking: str | None = None
    finish_reason: str | None = None
    duration_s: float
    input_tokens: int | None = None
    output_tokens: int | None = None
    cached_tokens: int | None = None
    reasoning_tokens: int | None = None
    cost_usd: float | None = None
    settings_sent: dict[str, JsonValue] = {}
