"""Turns what came back into a record: the outcome, the tokens and the settings that were really sent."""

import re
from typing import Any

from pydantic import JsonValue

from slow_thinker.llm.catalog import OLLAMA, is_elsewhere
from slow_thinker.llm.faults import TOO_LONG_ADVICE
from slow_thinker.llm.pricing import cached_tokens, cost_of
from slow_thinker.llm.wire import Wire, json_object
from slow_thinker.models.exchange import Reply, Request

# LiteLLM throws away these providers' answers if they come without usage.
BLANK_USAGE = {
    "anthropic": {"usage": {"input_tokens": 0, "output_tokens": 0}},
    "gemini": {"usageMetadata": {"promptTokenCount": 0}},
}
_REASONING_COUNT = re.compile("reasoning|thinking|thoughts", re.IGNORECASE)
_SETTING = re.compile(
    r"temperature|top_?p|max_?(completion_|output_?|new_)?tokens|num_(predict|ctx)|service_tier"
    r"|reasoning(_effort)?|think(ing(_?config)?)?|effort",
    re.IGNORECASE,
)
_GROUPS = ("generationConfig", "options", "output_config", "inferenceConfig", "additionalModelRequestFields")
_TOO_MANY = 2**31  # No real count, and more than a database column holds.
_TRUNCATED = {"length", "max_tokens", "model_length", "model_context_window_exceeded"}
_BROKEN_OFF = {"error", "abort", "insufficient_system_resource", "network_error", "other"}
_UNSPACED_SCRIPT = re.compile("[\u3040-\u30ff\u4e00-\u9fff]{3}")


def read_response(request: Request, wire: Wire, response: Any) -> Reply:
    """The reply in a response of LiteLLM, with a duration of zero. Raises if it holds no answer."""
    if wire.body.get("error") or not response.choices:
        raise ValueError("no answer")
    choice = response.choices[0]
    message = choice.message
    native = (getattr(choice, "provider_specific_fields", None) or {}).get("native_finish_reason")
    finish = str(
        wire.body.get("stop_reason") or wire.body.get("done_reason") or native or choice.finish_reason
    )
    refusal = getattr(message, "refusal", None) or (message.provider_specific_fields or {}).get("refusal")
    counted = read_usage(request, wire, response)
    verdict: dict[str, Any] = {"outcome": "ok"}
    if _was_cut(request, counted.get("input_tokens")):
        error = f"The server cut the prompt to {counted['input_tokens']:,} tokens. {TOO_LONG_ADVICE}"
        verdict = {"outcome": "failed", "failure": "permanent", "error": error}
    elif refusal or finish == "refusal":
        error = "The model refused to answer. Reword the task, or use another model."
        verdict = {"outcome": "refused", "error": error}
    elif choice.finish_reason == "content_filter":
        error = f"The provider's filter stopped the reply ({finish}). Reword the task, or use another model."
        verdict = {"outcome": "filtered", "error": error}
    elif {choice.finish_reason, finish.lower()} & _TRUNCATED:
        error = "The reply was cut off at its length limit. Raise max_tokens, or lower reasoning_effort."
        verdict = {"outcome": "truncated", "error": error}
    elif finish.lower() in _BROKEN_OFF:
        error = f"The provider broke off the reply ({finish}). If this persists, resume later."
        verdict = {"outcome": "failed", "failure": "transient", "error": error}
    elif not (message.content or "").strip():
        error = "The reply is empty. If the model reasons at length, raise max_tokens."
        verdict = {"outcome": "empty", "error": error}
    return Reply(
        reply=refusal or message.content,
        thinking=getattr(message, "reasoning_content", None) or None,
        finish_reason=finish,
        duration_s=0,
        **verdict,
        **counted,
    )


def read_usage(request: Request, wire: Wire, response: Any) -> dict[str, Any]:
    """The tokens and the cost, as fields of a `Reply`. The response is None if LiteLLM raised."""
    usage: Any = getattr(response, "usage", None)
    given = wire.body.get("usage") or wire.body.get("usageMetadata")
    # LiteLLM fills in zeros, or its own estimate, where the provider gave no count.
    if usage is None or not (given or {"prompt_eval_count", "eval_count"} <= wire.body.keys()):
        return {"cost_usd": cost_of(request.llm, None)}
    # Some servers count reasoning only in the total.
    usage.completion_tokens = max(usage.completion_tokens, usage.total_tokens - usage.prompt_tokens)
    fewest_written = int(any(choice.message.content for choice in response.choices))
    if not (0 < usage.prompt_tokens < _TOO_MANY and fewest_written <= usage.completion_tokens < _TOO_MANY):
        return {"cost_usd": cost_of(request.llm, None)}
    reasoning = getattr(usage.completion_tokens_details, "reasoning_tokens", None)
    return {
        "input_tokens": usage.prompt_tokens,
        "output_tokens": usage.completion_tokens,
        "cached_tokens": cached_tokens(usage),
        "reasoning_tokens": (
            min(max(reasoning, 0), usage.completion_tokens)
            if reasoning is not None and _REASONING_COUNT.search(str(given))
            else None
        ),
        "cost_usd": cost_of(request.llm, usage, getattr(response, "service_tier", None)),
    }


def _was_cut(request: Request, input_tokens: int | None) -> bool:
    """Whether a server read fewer tokens than the prompt must have, as Ollama does with a long one."""
    llm = request.llm
    if input_tokens is None or llm.is_embedded or not (request.provider == OLLAMA or is_elsewhere(llm)):
        return False
    if llm.context_tokens and input_tokens >= llm.context_tokens - 1:
        return True
    # A server that merely counts badly must not lose a paid answer, so the count must be a context's size.
    fills_a_context = input_tokens > 500 and (input_tokens + 8) % 512 <= 16
    if not (fills_a_context or (request.provider == OLLAMA and input_tokens >= 256)):
        return False
    texts = [message.content for message in request.messages]
    return input_tokens < sum(len(text.split()) + len(_UNSPACED_SCRIPT.findall(text)) for text in texts)


def settings_sent(wire: Wire) -> dict[str, JsonValue]:
    """The settings in the request's body, under the provider's own names."""
    body = json_object(wire.sent)
    if not body:
        return {}
    fields = dict(body)
    for group in _GROUPS:
        fields |= body.get(group) or {}
    sent = {name: value for name, value in fields.items() if _SETTING.fullmatch(name)}
    return {**sent, "response_format": _format_kind(fields)}


def _format_kind(fields: dict[str, Any]) -> str:
    asked = (
        fields.get("response_format")
        or fields.get("output_format")
        or fields.get("format")
        or fields.get("text", {}).get("format")
    )
    names = {name.replace("_", "").lower() for name in fields}
    if asked == "json" or (isinstance(asked, dict) and asked.get("type") == "json_object"):
        return "json_object"
    if asked or names & {"grammar", "responseschema", "responsejsonschema"} or "outputConfig" in fields:
        return "json_schema"
    if names & {"tools", "toolconfig"}:
        return "tool"
    return "json_object" if "responsemimetype" in names else "text"
