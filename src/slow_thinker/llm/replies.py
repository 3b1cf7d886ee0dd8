"""Turns what came back into a record: the outcome, the tokens and the settings that were really sent."""

import re
from typing import Any

from slow_thinker.llm.advice import REWORD, larger_context, resume_with
from slow_thinker.llm.catalog import OLLAMA, is_elsewhere
from slow_thinker.llm.content_parts import response_output
from slow_thinker.llm.http_capture import HttpCapture
from slow_thinker.llm.provider_error import reported_error
from slow_thinker.llm.sent_settings import cap_sent
from slow_thinker.llm.usage import read_usage
from slow_thinker.models.exchange import Reply, Request

# LiteLLM throws away these providers' answers if they come without usage.
BLANK_USAGE = {
    "anthropic": {"usage": {"input_tokens": 0, "output_tokens": 0}},
    "gemini": {"usageMetadata": {"promptTokenCount": 0}},
}
_UNFINISHED = "unfinished"  # Ollama gives no reason with `"done": false`.
_CONTEXT_FULL = {"model_length", "model_context_window_exceeded"}
_TRUNCATED = {"length", "max_tokens", "pause_turn", _UNFINISHED, *_CONTEXT_FULL}
_FILTERED = {"content_filter", "model_armor", "pup_limited_disabled"}
_MALFORMED = {
    "schema_enforcement_failed",
    "malformed_response",
    "malformed_function_call",
    "unexpected_tool_call",
    "too_many_tool_calls",
}
_BROKEN_OFF = {
    "error",
    "abort",
    "failed",
    "cancelled",
    "insufficient_system_resource",
    "network_error",
    "missing_thought_signature",
    "other",
}
_UNSPACED_SCRIPT = re.compile("[\u3040-\u30ff\u4e00-\u9fff]{3}")


def read_response(request: Request, capture: HttpCapture, response: Any) -> Reply:
    """The reply in a response of LiteLLM, with a duration of zero. Raises if it holds no answer."""
    if reported_error(capture.body) or not response.choices:
        raise ValueError("no answer")
    choice = response.choices[0]
    message = choice.message
    text, thinking = message.content, getattr(message, "reasoning_content", None)
    refusal = getattr(message, "refusal", None) or (message.provider_specific_fields or {}).get("refusal")
    match capture.body:
        case {"object": "response", "output": list(output)}:
            text, refusal, commentary = response_output(output)
            thinking = "\n\n".join(filter(None, [thinking, commentary]))
        case {"choices": [{"message": {"reasoning": str(reasoning)}}, *_]}:
            thinking = thinking or reasoning  # LiteLLM drops it when the answer came as a tool call.
    finish = _finish_reason(capture, choice)
    reasons = {choice.finish_reason, finish.lower()}
    counted = read_usage(request, capture, response)
    verdict: dict[str, Any] = {"outcome": "ok"}
    if _was_cut(request, counted.get("input_tokens")):
        error = f"The server cut the prompt to {counted['input_tokens']:,} tokens. {larger_context(request)}"
        verdict = {"outcome": "failed", "failure": "permanent", "error": error}
    elif refusal or finish == "refusal":
        verdict = {"outcome": "refused", "error": f"The model refused to answer. {REWORD}"}
    elif reasons & _FILTERED:
        error = f"The provider's filter stopped the reply ({finish}). {REWORD}"
        verdict = {"outcome": "filtered", "error": error}
    elif reasons & _TRUNCATED:
        error = _why_truncated(request, capture, finish, counted.get("output_tokens"))
        verdict = {"outcome": "truncated", "error": error}
    elif reasons & _MALFORMED:
        error = f"The provider found that the answer doesn't fit the format asked for ({finish})."
        verdict = {"outcome": "invalid", "error": error}
    elif reasons & _BROKEN_OFF:
        error = f"The provider broke off the reply ({finish}). If this persists, resume later."
        verdict = {"outcome": "failed", "failure": "transient", "error": error}
    elif not (text or "").strip():
        error = "The reply is empty. If the model reasons at length, raise max_tokens."
        verdict = {"outcome": "empty", "error": error}
    return Reply(
        reply=refusal or text,
        thinking=thinking or None,
        finish_reason=finish,
        duration_s=0,
        **verdict,
        **counted,
    )


def _finish_reason(capture: HttpCapture, choice: Any) -> str:
    """In the provider's own word, as LiteLLM turns any that it doesn't know into `stop`."""
    match capture.body:
        case (
            {"stop_reason": str(reason)}
            | {"done_reason": str(reason)}
            | {"candidates": [{"finishReason": str(reason)}, *_]}
            | {"incomplete_details": {"reason": str(reason)}}
            | {"object": "response", "status": "failed" | "cancelled" as reason}
            | {"choices": [{"finish_reason": "error" as reason}, *_]}
        ):
            return str(reason)
        case {"done": False}:
            return _UNFINISHED
    native = (getattr(choice, "provider_specific_fields", None) or {}).get("native_finish_reason")
    return str(native or choice.finish_reason)


def _why_truncated(request: Request, capture: HttpCapture, finish: str, output_tokens: int | None) -> str:
    if finish == _UNFINISHED:
        return "The server stopped the reply, as Ollama does when a model repeats itself. Use another model."
    cap = cap_sent(capture)
    is_local = request.llm.is_embedded or request.provider == OLLAMA
    if finish in _CONTEXT_FULL or (is_local and not (cap and (output_tokens or cap) >= cap)):
        return f"The reply was cut off, as the model's context is full. {larger_context(request)}"
    error = "The reply was cut off at its length limit. Raise max_tokens, or lower reasoning_effort."
    if not cap and is_elsewhere(request.llm):
        return f"{error} On a server of your own, the context may be full: start it with a larger one."
    reached = cap or output_tokens
    return f"{error} {resume_with('max_tokens', 2 * reached)}" if reached else error


def _was_cut(request: Request, input_tokens: int | None) -> bool:
    """Whether a server read fewer tokens than the prompt must have, as Ollama does with a long one."""
    llm = request.llm
    if input_tokens is None or llm.is_embedded or not (request.provider == OLLAMA or is_elsewhere(llm)):
        return False
    if llm.context_tokens and input_tokens >= llm.context_tokens - 1:
        return True
    # A server may just miscount, so discard a paid answer only if the count looks like a context size.
    fills_a_context = input_tokens > 500 and (input_tokens + 8) % 512 <= 16
    if not (fills_a_context or (request.provider == OLLAMA and input_tokens >= 256)):
        return False
    texts = [message.content for message in request.messages]
    return input_tokens < sum(len(text.split()) + len(_UNSPACED_SCRIPT.findall(text)) for text in texts)
