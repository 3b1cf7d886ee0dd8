"""What a call cost, and the most that it can cost."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from slow_thinker.llm.catalog import OPENROUTER, listing_of, look_up
from slow_thinker.llm.library import litellm
from slow_thinker.models.llm_config import LlmConfig, Price

MILLION = 1_000_000
_CACHE_WRITE_FACTOR = 1.25
_FREE = Price(input_per_mtok=0, output_per_mtok=0)
_TIER = r"(_above_(?P<thousands>\d+)k_tokens)?"
_INPUT_RATE = re.compile(rf"(input_cost_per_token|cache_(read|creation)_input_token_cost){_TIER}")
_OUTPUT_RATE = re.compile(rf"output_cost_per_(reasoning_)?token{_TIER}")


def price_of(llm: LlmConfig) -> Price | None:
    """The slot's own price, or else the listed one for a prompt of ordinary length. None if unknown."""
    if llm.is_embedded:
        return _FREE
    if llm.price:
        return llm.price
    listing = listing_of(llm)
    rates = {**next(iter(listing.get("tiered_pricing") or []), {}), **listing}
    basic = [rates.get("input_cost_per_token"), rates.get("output_cost_per_token")]
    # LiteLLM's list has zero where it doesn't know. OpenRouter's zero means free.
    if None in basic or not (all(basic) or look_up(llm.model).provider == OPENROUTER):
        return None
    if rates["litellm_provider"].startswith("perplexity") or "input_cost_per_request" in rates:
        return None  # A search model's fees don't follow from its tokens.

    def per_million(name: str) -> float | None:
        return round(rates[name] * MILLION, 9) if rates.get(name) else None

    return Price(
        input_per_mtok=round(rates["input_cost_per_token"] * MILLION, 9),
        output_per_mtok=round(rates["output_cost_per_token"] * MILLION, 9),
        cached_input_per_mtok=per_million("cache_read_input_token_cost"),
        cache_write_per_mtok=per_million("cache_creation_input_token_cost"),
    )


def cost_of(llm: LlmConfig, usage: Any | None, service_tier: str | None = None) -> float | None:
    """The cost of a call that the provider may have worked on, given LiteLLM's usage if there was any."""
    price = price_of(llm)
    if price is None:
        return None
    if not any(_rates(price)):
        return 0
    if usage is None:
        return None
    model = look_up(llm.model)
    if llm.price is None and model.provider != OPENROUTER:  # LiteLLM knows its list's tiers.
        parts = litellm.cost_per_token(
            model=model.listed_as or model.name,
            custom_llm_provider=model.provider,
            prompt_tokens=usage.prompt_tokens,
            completion_tokens=usage.completion_tokens,
            usage_object=usage,
            service_tier=service_tier,
        )
        return sum(parts) or None
    read = cached_tokens(usage) or 0
    written = min(getattr(usage, "cache_creation_input_tokens", None) or 0, usage.prompt_tokens - read)
    counts: list[int] = [usage.prompt_tokens - read - written, read, written, usage.completion_tokens]
    return sum(count * rate for count, rate in zip(counts, _rates(price), strict=True)) / MILLION


def cached_tokens(usage: Any) -> int | None:
    count: int | None = getattr(usage.prompt_tokens_details, "cached_tokens", None)
    return count and min(max(count, 0), usage.prompt_tokens)


def worst_case(llm: LlmConfig, input_tokens: int) -> tuple[float, float] | None:
    """The most that a prompt can cost, and the most that each token of its reply can."""
    price = price_of(llm)
    if price is None:
        return None
    *input_rates, output_rate = _rates(price)
    if llm.price is None and not llm.is_embedded:
        listing = listing_of(llm)
        input_rates += _listed_rates(listing, _INPUT_RATE, input_tokens)
        output_rate = max([output_rate, *_listed_rates(listing, _OUTPUT_RATE, input_tokens)])
    return input_tokens * max(input_rates) / MILLION, output_rate / MILLION


def _rates(price: Price) -> tuple[float, float, float, float]:
    """Per million tokens: fresh input, cache reads, cache writes and output."""
    fresh, read, write = price.input_per_mtok, price.cached_input_per_mtok, price.cache_write_per_mtok
    return (
        fresh,
        fresh if read is None else read,
        fresh * _CACHE_WRITE_FACTOR if write is None else write,
        price.output_per_mtok,
    )


def _listed_rates(listing: Mapping[str, Any], names: re.Pattern[str], input_tokens: int) -> Iterator[float]:
    """The rates per million tokens that such a prompt can meet, those of nested tiers and schedules included."""
    for name, value in listing.items():
        if value and (match := names.fullmatch(name)) and 1000 * int(match["thousands"] or 0) < input_tokens:
            yield value * MILLION
        for nested in value if isinstance(value, list) else [value]:
            if isinstance(nested, dict):
                yield from _listed_rates(nested, names, input_tokens)
