"""Which key goes with a call, and keeping every key out of what is recorded."""

import json
import os
import re
from collections.abc import Iterable, Mapping
from urllib.parse import quote, urlsplit

from slow_thinker.llm.catalog import OLLAMA, look_up
from slow_thinker.llm.library import litellm
from slow_thinker.models.errors import InputError
from slow_thinker.models.llm_config import LlmConfig

# Given no key at all, LiteLLM would send the provider's usual one to any server.
PLACEHOLDER = "no-key"
REDACTED = "[redacted]"
_KEY_VARIABLE = re.compile(r"API_?KEY|(^|_)(KEY|TOKEN|SECRET|PASSWORD)(_\d+)?$", re.IGNORECASE)
# These sign in with the machine's own cloud credentials, whatever key they are given.
_CLOUD_DOMAINS = {"bedrock": ".amazonaws.com", "sagemaker": ".amazonaws.com", "vertex_ai": ".googleapis.com"}


def key_for(llm: LlmConfig, blocks: Mapping[str, str]) -> str | None:
    """The key to give LiteLLM, or None to let it find the provider's usual one."""
    provider = look_up(llm.model).provider
    cloud = next((domain for name, domain in _CLOUD_DOMAINS.items() if provider.startswith(name)), None)
    if cloud and llm.api_base and not (urlsplit(llm.api_base).hostname or "").endswith(cloud):
        raise InputError(
            f"{llm.model} would send this machine's cloud credentials to {llm.api_base}. "
            "Remove api_base, or reach that server as openai/NAME."
        )
    if llm.api_key_block:
        missing = (
            f"{llm.model} needs a key, and the Prefect Secret block {llm.api_key_block} holds none. "
            "Save the key in that block, or name a variable in api_key_env instead."
        )
        return _usable(blocks.get(llm.api_key_block, ""), f"the block {llm.api_key_block}", missing)
    if llm.api_key_env:
        return _usable(os.getenv(llm.api_key_env, ""), llm.api_key_env, _not_set(llm, llm.api_key_env))
    return PLACEHOLDER if llm.api_base and not cloud else None


def check_key(llm: LlmConfig, blocks: Mapping[str, str]) -> None:
    model = look_up(llm.model)
    if key_for(llm, blocks) or model.provider.startswith((OLLAMA, *_CLOUD_DOMAINS)):
        return
    missing = litellm.validate_environment(model.route)["missing_keys"]
    usual = f"{model.provider.upper()}_API_KEY"
    if lacking := [name for name in missing if name.endswith(("_KEY", "_TOKEN"))]:
        raise InputError(_not_set(llm, usual if usual in lacking else lacking[0]))
    # LiteLLM's check passes a blank key, and passes any provider that it doesn't cover.
    charges = model.listing.get("input_cost_per_token") and not model.provider.startswith("azure")
    keyless = model.speaks_openai and not litellm.get_llm_provider(model.route)[2]
    if usual in os.environ or (charges and keyless):
        _usable(os.getenv(usual, ""), usual, _not_set(llm, usual))


def _not_set(llm: LlmConfig, variable: str) -> str:
    return (
        f"{llm.model} needs a key, and {variable} is not set. Run `export {variable}=...`, "
        f"or put the line {variable}=... in a file named .env in this folder."
    )


def _usable(key: str, source: str, missing: str) -> str:
    key = key.strip()
    if not key:
        raise InputError(missing)
    if not (key.isascii() and key.isprintable()):
        raise InputError(f"The key in {source} holds a line break or a non-ASCII character. Copy it again.")
    return key


class Secrets:
    """The given keys, and the values of all environment variables that are named like one."""

    def __init__(self, keys: Iterable[str]) -> None:
        found = (os.getenv(name, "") for name in list(os.environ) if _KEY_VARIABLE.search(name))
        known = {key.strip() for key in (*keys, *found)} - {PLACEHOLDER}
        self.keys = set(filter(_could_be_real, known))
        self._dummies = {key for key in known - self.keys if len(key) >= 4}
        spellings = {each for key in self.keys for each in _spellings(key)}
        self._spellings = sorted(spellings, key=len, reverse=True)  # One key may contain another.

    def redact(self, text: str) -> str:
        """For a model's text, which a dummy key such as "test" must not garble."""
        for spelling in self._spellings:
            text = text.replace(spelling, REDACTED)
        return text

    def redact_error(self, text: str) -> str:
        text = self.redact(text)
        for key in self._dummies:
            text = re.sub(rf"(?<!\w){re.escape(key)}(?!\w)", REDACTED, text)
        return text


def _could_be_real(key: str) -> bool:
    """Too long or too odd to turn up in a plan by chance."""
    odd = key.startswith("sk-") or (not key.isdigit() and any(map(str.isdigit, key)))
    return len(key) >= (8 if odd else 12)


def _spellings(key: str) -> set[str]:
    in_json = json.dumps(key)[1:-1]
    return {key, in_json, in_json.replace("/", "\\/"), quote(key, safe="", errors="replace")}
