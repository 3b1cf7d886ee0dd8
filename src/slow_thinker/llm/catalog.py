"""What is known of a model before it is called."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from difflib import get_close_matches
from functools import cache
from typing import Any
from urllib.parse import urlsplit

from slow_thinker.llm import openrouter
from slow_thinker.llm.library import litellm
from slow_thinker.llm.variables import api_base
from slow_thinker.models.call import OutputMode
from slow_thinker.models.errors import InputError
from slow_thinker.models.llm_config import EMBEDDED_PREFIX, LlmConfig

OLLAMA = "ollama_chat"
OPENROUTER = "openrouter"
_OWN_HOSTS = {
    "anthropic": "api.anthropic.com",
    "gemini": "generativelanguage.googleapis.com",
    "openai": "api.openai.com",
    OPENROUTER: "openrouter.ai",
}
# How a provider's variables begin, where that isn't the first word of its name.
_VARIABLE_STEMS = {
    "bedrock": ("AWS_", "BEDROCK_"),
    "friendliai": ("FRIENDLI",),
    "gemini": ("GEMINI_", "GOOGLE_API_"),
    "huggingface": ("HUGGINGFACE_", "HF_API_", "HF_TOKEN"),
    "meta": ("LLAMA_", "META_"),
    OPENROUTER: ("OPENROUTER_", "OR_API_"),
    "sagemaker": ("AWS_",),
    "text-completion-openai": ("OPENAI_",),
    "watsonx": ("WATSONX_", "WX_", "WML_"),
}
_ADDRESS_SUFFIXES = ("_API_BASE", "_BASE_URL", "_ENDPOINT", "_ENDPOINT_URL", "X_URL", "WML_URL")


@dataclass(frozen=True)
class Model:
    provider: str  # Whose protocol is spoken.
    name: str  # As the provider calls it.
    listed_as: str | None = None  # Its key in LiteLLM's bundled list.
    output_modes: tuple[OutputMode, ...] = ("schema", "json", "prompt")  # Best first.

    @property
    def route(self) -> str:
        return f"{self.provider}/{self.name}"

    @property
    def speaks_openai(self) -> bool:
        return self.provider in ("openai", *litellm.constants.openai_compatible_providers)

    @property
    def listing(self) -> Mapping[str, Any]:
        return litellm.model_cost[self.listed_as] if self.listed_as else {}

    def owns_variable(self, name: str) -> bool:
        word = self.provider.partition("_")[0]
        return name.startswith(_VARIABLE_STEMS.get(word, word.upper()))


@cache
def look_up(model: str) -> Model:
    if model.startswith(EMBEDDED_PREFIX):
        return Model("openai", "embedded")
    prefix, _, name = model.partition("/")
    if prefix in ("ollama", OLLAMA) and name:
        # Only the chat route passes the context size and leaves the reply as it is.
        # LiteLLM asks localhost:11434 about any name that is not in its list.
        litellm.model_cost.setdefault(f"{OLLAMA}/{name}", {"litellm_provider": OLLAMA, "mode": "chat"})
        return Model(OLLAMA, name)
    try:
        name, provider, _, _ = litellm.get_llm_provider(model)
    except Exception:
        raise InputError(_unknown_provider(model)) from None
    if not name:
        raise InputError(f"{model} names a provider but no model. Write it as {provider}/MODEL.")
    return Model(provider, name, _listed_as(provider, name), _output_modes(provider, name))


def address_variables(llm: LlmConfig) -> list[str]:
    """The provider's own variables for its address that are set, such as OPENAI_BASE_URL."""
    model = look_up(llm.model)
    named = (
        name for name in list(os.environ) if name.endswith(_ADDRESS_SUFFIXES) and model.owns_variable(name)
    )
    return [name for name in named if os.environ[name]]


def addresses(llm: LlmConfig) -> list[str]:
    """Where its calls may go. Empty for the provider's usual address."""
    return [given] if (given := api_base(llm)) else [os.environ[name] for name in address_variables(llm)]


def is_elsewhere(llm: LlmConfig) -> bool:
    """Whether calls go to a server other than the provider's, where a listed name may be any model."""
    own = _OWN_HOSTS.get(look_up(llm.model).provider)
    return any(urlsplit(each).hostname != own for each in addresses(llm))


def listing_of(llm: LlmConfig) -> Mapping[str, Any]:
    """Its prices and limits, by OpenRouter's list or by LiteLLM's. Empty if unknown."""
    model = look_up(llm.model)
    if model.provider == OPENROUTER and llm.price is None:
        return openrouter.listing(next(iter(addresses(llm)), openrouter.API_BASE), model.name)
    return {} if is_elsewhere(llm) else model.listing


def _listed_as(provider: str, name: str) -> str | None:
    # Exact names only: LiteLLM's own look-up falls back on similar ones, which may cost more or less.
    if f"{provider}/{name}" in litellm.model_cost:
        return f"{provider}/{name}"
    owner = litellm.model_cost.get(name, {}).get("litellm_provider", "")
    return name if owner.startswith(provider) else None


def _output_modes(provider: str, name: str) -> tuple[OutputMode, ...]:
    """The output modes to try, except those that LiteLLM would silently replace with another."""
    if "response_format" not in (litellm.get_supported_openai_params(name, provider) or []):
        return ("prompt",)
    if provider == "anthropic":
        return ("schema", "prompt")
    if provider == "gemini" and not litellm.supports_response_schema(name, provider):
        return ("json", "prompt")
    return Model.output_modes


def _unknown_provider(model: str) -> str:
    prefix, slash, name = model.partition("/")
    providers = ["local", *(provider.value for provider in litellm.types.utils.LlmProviders)]
    nearest = get_close_matches(prefix.lower(), providers, n=1) if slash else []
    guess = f" Did you mean {nearest[0]}/{name}?" if nearest else ""
    return (
        f"The provider of the model {model} is unknown.{guess} Write a model as PROVIDER/NAME, such as "
        "anthropic/NAME, or as openai/NAME with an api_base for a server of your own."
    )
