"""Fits a question to a model: the output mode, the settings, and the arguments for LiteLLM."""

import json
from collections.abc import Collection, Iterator
from typing import Any

from pydantic import JsonValue

from slow_thinker.llm.catalog import OLLAMA, is_elsewhere, look_up
from slow_thinker.llm.library import litellm
from slow_thinker.llm.pricing import worst_case
from slow_thinker.models.base import storable
from slow_thinker.models.call import Message, OutputMode
from slow_thinker.models.errors import InputError
from slow_thinker.models.exchange import Question, Request
from slow_thinker.models.llm_config import LlmConfig

BUDGETED_MAX_TOKENS = 16_384
EMBEDDED_MAX_TOKENS = 2048
_ADDED_TOKENS = 1000  # What a provider adds to a prompt: a chat template, instructions for tools.
_ADDED_TOKENS_PER_MESSAGE = 16
_REASONING_PAST_MAX_TOKENS = ("xai", "dashscope")
_LEAST_CACHED_TOKENS = 1024
_CHARS_PER_TOKEN = 4
_ASK_FOR_JSON = "Reply with one JSON object, and nothing else, that fits this JSON Schema:"
_NOT_STRICT = {"prefixItems", "oneOf", "allOf", "not", "if", "uniqueItems", "contains", "patternProperties"}


def fit(
    llm: LlmConfig, question: Question, mode: OutputMode, refused: Collection[str], *, budgeted: bool
) -> Request:
    messages = [Message(role=each.role, content=storable(each.content)) for each in question.messages]
    schema = json.dumps(question.json_schema)
    if mode != "schema":
        last = messages.pop()
        messages.append(Message(role=last.role, content=f"{last.content}\n\n{_ASK_FOR_JSON}\n{schema}"))
    settings = {name: value for name, value in _settings(llm, budgeted).items() if name not in refused}
    # No tokenizer makes more than one token of a byte.
    input_tokens = _ADDED_TOKENS + (len(schema) if mode == "schema" else 0)
    input_tokens += sum(len(each.content.encode()) + _ADDED_TOKENS_PER_MESSAGE for each in messages)
    return Request(
        llm=llm,
        question=question,
        provider="local" if llm.is_embedded else look_up(llm.model).provider,
        output_mode=mode,
        messages=messages,
        settings=settings,
        worst_case_usd=worst_case(llm, input_tokens, _most_output_tokens(llm, settings)),
    )


def check_settings(llm: LlmConfig, *, budgeted: bool) -> None:
    model = look_up(llm.model)
    listing = {} if is_elsewhere(llm) else model.listing
    if listing.get("mode", "chat") not in ("chat", "responses", "completion"):
        raise InputError(f"{llm.model} is a model for {listing['mode']}, not for chat. Choose another.")
    if llm.context_tokens and not (llm.is_embedded or model.provider == OLLAMA):
        raise InputError(
            f"{llm.model} can't be asked for a context size: context_tokens is for ollama_chat/ and local/ "
            "models. Remove it, or set the size on the server."
        )
    if model.provider == "anthropic" and (llm.temperature or 0) > 1:
        raise InputError(f"{llm.model} takes a temperature of at most 1. Lower it.")
    settings = _settings(llm, budgeted)
    try:
        translated = _translated(llm, settings)
    except Exception as error:
        raise InputError(f"{llm.model} can't take its settings: {error}") from None
    if budgeted and str(settings["max_tokens"]) not in str(
        _translated(llm, {"max_tokens": settings["max_tokens"]})
    ):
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
    if model.provider == OLLAMA:
        given["extra_body"] = {"truncate": False}  # Asks for an error, not a silently shortened prompt.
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


def _settings(llm: LlmConfig, budgeted: bool) -> dict[str, JsonValue]:
    model = look_up(llm.model)
    settings = llm.model_dump(
        include={"temperature", "top_p", "reasoning_effort", "max_tokens"}, exclude_none=True
    )
    if llm.is_embedded:
        settings.setdefault("max_tokens", EMBEDDED_MAX_TOKENS)
    elif budgeted:
        longest = model.listing.get("max_output_tokens") or BUDGETED_MAX_TOKENS
        settings.setdefault("max_tokens", min(longest, BUDGETED_MAX_TOKENS))
        if model.provider == "openai" and not is_elsewhere(llm):
            settings["service_tier"] = "default"  # An account's own default may be a dearer one.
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


def _most_output_tokens(llm: LlmConfig, settings: dict[str, JsonValue]) -> int | None:
    asked = settings.get("max_tokens")
    if not isinstance(asked, int):
        return None
    model = look_up(llm.model)
    if model.provider in _REASONING_PAST_MAX_TOKENS and model.listing.get("supports_reasoning"):
        return asked + int(model.listing.get("max_output_tokens") or BUDGETED_MAX_TOKENS)
    if "reasoning_effort" not in settings:
        return asked
    # LiteLLM may raise the limit to make room for thinking.
    translated = _translated(llm, settings)
    return max(asked, *(int(translated.get(name) or 0) for name in ("max_tokens", "maxTokens")))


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
