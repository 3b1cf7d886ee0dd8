"""The tokens that a response counts, and what they cost."""

import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from slow_thinker.llm.http_capture import HttpCapture
from slow_thinker.llm.library import litellm
from slow_thinker.llm.pricing import cached_tokens, cost_of
from slow_thinker.models.exchange import Request

_REASONING_COUNT = re.compile("reasoning|thinking|thoughts", re.IGNORECASE)
_TOO_MANY = 2**31  # No real count, and more than a database column holds.


def read_usage(request: Request, capture: HttpCapture, response: Any) -> dict[str, Any]:
    """The tokens and the cost, as fields of a `Reply`. The response is None if LiteLLM raised."""
    counted = _counted(request, capture, response)
    match usage := capture.body.get("usage") or {}:
        case {"cost": cost} if _is_amount(cost) and (request.provider == "openrouter" or "is_byok" in usage):
            return counted | {"cost_usd": _openrouter_cost(usage, counted["cost_usd"])}
    return counted


def _openrouter_cost(usage: Mapping[str, Any], by_price: float | None) -> float | None:
    """With the user's own key for the provider (BYOK), `cost` is just a fee, and the provider bills the rest."""
    cost = float(usage["cost"])
    match usage:
        case {"is_byok": True, "cost_details": {"upstream_inference_cost": rest}} if (
            _is_amount(rest) and rest
        ):
            return cost + float(rest)
        case {"is_byok": True}:
            return None if by_price is None else cost + by_price
    return cost


def _is_amount(value: Any) -> bool:
    return type(value) in (int, float) and 0 <= value < _TOO_MANY


def _counted(request: Request, capture: HttpCapture, response: Any) -> dict[str, Any]:
    given = capture.body.get("usage") or capture.body.get("usageMetadata")
    usage: Any = _usage_beside_an_error(given) if response is None else getattr(response, "usage", None)
    # LiteLLM fills in zeros, or its own estimate, where the provider gave no count.
    if usage is None or not (given or {"prompt_eval_count", "eval_count"} <= capture.body.keys()):
        return {"cost_usd": cost_of(request.llm, None)}
    # Some servers count reasoning only in the total.
    usage.completion_tokens = max(usage.completion_tokens, usage.total_tokens - usage.prompt_tokens)
    fewest_written = int(any(choice.message.content for choice in getattr(response, "choices", [])))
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


def _usage_beside_an_error(given: Any) -> Any:
    with suppress(TypeError, ValueError, AttributeError):
        match given:
            case {"prompt_tokens": int(), "completion_tokens": int()}:
                return litellm.Usage(**given)
            case {"input_tokens": int(), "output_tokens": int(), "input_tokens_details": dict(details)}:
                return litellm.Usage(  # The Responses API.
                    prompt_tokens=given["input_tokens"],
                    completion_tokens=given["output_tokens"],
                    prompt_tokens_details=details,
                    completion_tokens_details=given.get("output_tokens_details"),
                )
    return None
