"""Fits a question to a model: the output mode, the settings, and the arguments for LiteLLM."""

import json
from collections.abc import Collection, Iterator
from typing import Any

from pydantic import JsonValue

from slow_thinker.llm.catalog import OLLAMA, OPENROUTER, listing_of, look_up
from slow_thinker.llm.library import litellm
from slow_thinker.models.base import storable
from slow_thinker.models.call import Message, OutputMode
from slow_thinker.models.errors import InputError
from slow_thinker.models.exchange import Question, Request
from slow_thinker.models.llm_config import LlmConfig

EMBEDDED_MAX_TOKENS = 2048
_LEAST_CACHED_TOKENS = 1024
_CHARS_PER_TOKEN = 4
_ASK_FOR_JSON = "Reply with one JSON object, and nothing else, that fits this JSON Schema:"
_NOT_STRICT = {"prefixItems", "oneOf", "allOf", "not", "if", "uniqueItems", "contains", "patternProperties"}


def build_request(
    llm: LlmConfig, question: Question, mode: OutputMode, refused: Collection[str], output_limit: int | None
) -> Request:
    """`refused` names the settings that the server has turned down, and `output_limit` its longest reply."""
    messages = [Message(role=each.role, content=storable(each.content)) for each in question.messages]
    schema = json.dumps(question.json_schema)
    if mode != "schema":
        last = messages.pop()
        messages.append(Message(role=last.role, content=f"{last.content}\n\n{_ASK_FOR_JSON}\n{schema}"))
    request = Request(
        llm=llm,
        question=question,
        provider="local" if llm.is_embedded else look_up(llm.model).provider,
        output_mode=mode,
        messages=messages,
        settings={name: value for name, value in _settings(llm).items() if name not in refused},
        cap_name="max_completion_tokens" if "max_tokens" in refused else "max_tokens",
        output_limit=output_limit,
    )
    cap = llm.max_tokens or (EMBEDDED_MAX_TOKENS if llm.is_embedded else None)
    if request.provider in ("anthropic", OPENROUTER):  # With no cap, they count the model's longest reply.
        cap = cap or output_limit
    return with_output_cap(request, min(cap, output_limit or cap)) if cap else request


def with_output_cap(request: Request, tokens: int) -> Request:
    return request.model_copy(update={"settings": request.settings | {request.cap_name: tokens}})


def output_cap(request: Request) -> int | None:
    cap = request.settings.get(request.cap_name)
    return cap if isinstance(cap, int) else None


def thinking_tokens(llm: LlmConfig) -> int:
    """What its reasoning_effort sets aside for thinking, where the provider takes that as a number."""
    thinking = _translated(llm, _settings(llm)).get("thinking") if llm.reasoning_effort else None
    return int(thinking.get("budget_tokens", 0)) if isinstance(thinking, dict) else 0


def check_settings(llm: LlmConfig, *, budgeted: bool) -> None:
    model = look_up(llm.model)
    listing = listing_of(llm)
    if listing.get("mode", "chat") not in ("chat", "responses", "completion"):
        raise InputError(f"{llm.model} is a model for {listing['mode']}, not for chat. Choose another.")
    if llm.context_tokens and not (llm.is_embedded or model.provider == OLLAMA):
        raise InputError(
            f"{llm.model} can't be asked for a context size: context_tokens is for ollama_chat/ and local/ "
            "models. Remove it, or set the size on the server."
        )
    if model.provider == "anthropic" and (llm.temperature or 0) > 1:
        raise InputError(f"{llm.model} takes a temperature of at most 1. Lower it.")
    if llm.extra_body and model.provider.startswith(("bedrock", "sagemaker")):
        raise InputError(f"{llm.model} signs its requests, so extra_body can't be added to them. Remove it.")
    try:
        translated = _translated(
            llm, _settings(llm) | llm.model_dump(include={"max_tokens"}, exclude_none=True)
        )
    except Exception as error:
        raise InputError(f"{llm.model} can't take its settings: {error}") from None
    if budgeted and "12345" not in str(_translated(llm, {"max_tokens": 12345})):
        raise InputError(
            f"A budget can't be kept, as {llm.model} takes no limit on a reply's length. "
            "Use another model, or remove budget_usd."
        )
    thinking = (translated.get("thinking") or {}).get("budget_tokens", 0)
    if thinking and thinking >= translated.get("max_tokens", thinking + 1):
        raise InputError(
            f"At this reasoning_effort, {llm.model} may think for {thinking:,} tokens, which leaves no room "
            "for an answer. Set max_tokens above that, or lower reasoning_effort."
        )


def arguments(request: Request) -> dict[str, Any]:
    """All that LiteLLM is given, but for the address and the key."""
    model, question = look_up(request.llm.model), request.question
    messages: list[dict[str, Any]] = [message.model_dump() for message in request.messages]
    first = request.messages[0].content
    least_cached = model.listing.get("prompt_cache_min_tokens", _LEAST_CACHED_TOKENS) * _CHARS_PER_TOKEN
    if question.cache_first_message and model.provider == "anthropic" and len(first) >= least_cached:
        messages[0]["content"] = [{"type": "text", "text": first, "cache_control": {"type": "ephemeral"}}]
    given = {"model": model.route, "messages": messages, **_parameters(request.llm, request.settings)}
    if (
        model.provider == OLLAMA
    ):  # Or it silently drops the start of a long prompt, before or during the reply.
        given["extra_body"] = {"truncate": False, "shift": False}
    if request.output_mode == "json":
        given["response_format"] = {"type": "json_object"}
    if request.output_mode == "schema" and request.llm.is_embedded:
        given["extra_body"] = {"grammar": _one_line_grammar(question.json_schema)}
    elif request.output_mode == "schema":
        schema = json.loads(json.dumps(question.json_schema))  # LiteLLM edits schemas in place.
        named = {"name": question.schema_name, "schema": schema, "strict": _can_be_strict(schema)}
        given["response_format"] = {"type": "json_schema", "json_schema": named}
    return given


def _one_line_grammar(schema: dict[str, Any]) -> str:
    """As a response format, the schema would let the model indent its JSON, and every token takes time."""
    layout = {"whitespace_flexible": False, "item_separator": ", ", "key_separator": ": "}
    return "%llguidance {}\nstart: %json " + json.dumps(schema | {"x-guidance": layout})


def _settings(llm: LlmConfig) -> dict[str, JsonValue]:
    """All but the cap on the reply."""
    model = look_up(llm.model)
    settings = llm.model_dump(include={"temperature", "top_p", "reasoning_effort"}, exclude_none=True)
    if model.provider == OLLAMA and llm.context_tokens:
        settings["num_ctx"] = llm.context_tokens
    return settings


def _parameters(llm: LlmConfig, settings: dict[str, JsonValue]) -> dict[str, Any]:
    model = look_up(llm.model)
    parameters: dict[str, Any] = {**settings, "drop_params": True}
    if "reasoning_effort" in settings and model.speaks_openai and not (model.listed_as or llm.is_embedded):
        # LiteLLM would drop it for any model that it doesn't know. Let the server judge.
        parameters["allowed_openai_params"] = ["reasoning_effort"]
    return parameters


def _translated(llm: LlmConfig, settings: dict[str, JsonValue]) -> dict[str, Any]:
    """The settings in the provider's own terms."""
    model = look_up(llm.model)
    parameters = _parameters(llm, settings)
    return dict(
        litellm.get_optional_params(model=model.name, custom_llm_provider=model.provider, **parameters)
    )


def _can_be_strict(schema: dict[str, Any]) -> bool:
    """Strict mode takes closed objects whose fields are all required, and only some keywords."""
    return all(
        not _NOT_STRICT & part.keys()
        and (
            "properties" not in part
            or (
                part.get("additionalProperties") is False
                and {*part.get("required", [])} == {*part["properties"]}
            )
        )
        for part in _parts(schema)
    )


def _parts(schema: Any) -> Iterator[dict[str, Any]]:
    if isinstance(schema, dict):
        yield schema
        named = [*schema.get("properties", {}).values(), *schema.get("$defs", {}).values()]
        for part in (*named, *schema.get("anyOf", []), schema.get("items")):
            yield from _parts(part)
