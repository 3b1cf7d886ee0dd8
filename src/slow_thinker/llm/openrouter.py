"""OpenRouter's own list of models, which has the prices and limits that LiteLLM's lacks."""

from functools import cache
from typing import Any

import httpx
from pydantic import BaseModel, ValidationError

from slow_thinker.proxies import reaching

API_BASE = "https://openrouter.ai/api/v1"
_TIMEOUT_S = 15
_ROUTING_SUFFIXES = (":nitro", ":floor", ":exacto")  # They choose among one model's providers.
_RATE_NAMES = {
    "prompt": "input_cost_per_token",
    "completion": "output_cost_per_token",
    "input_cache_read": "cache_read_input_token_cost",
    "input_cache_write": "cache_creation_input_token_cost",
    "internal_reasoning": "output_cost_per_reasoning_token",
}


class _Pricing(BaseModel):
    """Dollars a token. A router such as openrouter/auto has -1."""

    prompt: float = -1
    completion: float = -1
    input_cache_read: float | None = None
    input_cache_write: float | None = None
    internal_reasoning: float | None = None
    request: float | None = None


class _Provider(BaseModel):
    max_completion_tokens: int | None = None


class _Model(BaseModel):
    id: str
    context_length: int | None = None
    pricing: _Pricing | None = None
    top_provider: _Provider | None = None


class _Models(BaseModel):
    data: list[_Model]


def listing(address: str, name: str) -> dict[str, Any]:
    """A model's entry, under the names of LiteLLM's list. Empty if it isn't listed or the list can't be read."""
    base, colon, suffix = name.partition(":")
    model = _models(address).get(base if colon + suffix in _ROUTING_SUFFIXES else name)
    if model is None:
        return {}
    entry = {
        "litellm_provider": "openrouter",
        "max_input_tokens": model.context_length,
        "max_output_tokens": model.top_provider and model.top_provider.max_completion_tokens,
    }
    pricing = model.pricing
    if pricing is None or pricing.request or min(pricing.prompt, pricing.completion) < 0:
        return entry
    return entry | {theirs: getattr(pricing, ours) for ours, theirs in _RATE_NAMES.items()}


@cache  # Once a process, so that no price changes in mid-run.
def _models(address: str) -> dict[str, _Model]:
    try:
        with reaching(address):
            response = httpx.get(f"{address.rstrip('/')}/models", timeout=_TIMEOUT_S).raise_for_status()
        return {each.id: each for each in _Models.model_validate_json(response.content).data}
    except (httpx.HTTPError, ValidationError):
        return {}
