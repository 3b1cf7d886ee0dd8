"""Which keys go with a call, and where they may go."""

import os
from collections.abc import Mapping
from urllib.parse import urlsplit

from slow_thinker.env_file import from_env_file, is_written_in_env_file
from slow_thinker.llm import variables
from slow_thinker.llm.catalog import OLLAMA, address_variables, addresses, is_elsewhere, look_up
from slow_thinker.llm.library import litellm
from slow_thinker.models.errors import InputError
from slow_thinker.models.llm_config import LlmConfig
from slow_thinker.models.request_extras import variables_in
from slow_thinker.proxies import proxy_variables
from slow_thinker.secrecy import is_placeholder, keys_in_environment

# Given no key at all, LiteLLM would send the provider's usual one to any server.
NO_KEY = "no-key"
# These sign in with the machine's own cloud credentials, whatever key they are given.
_CLOUD_DOMAINS = {"bedrock": ".amazonaws.com", "sagemaker": ".amazonaws.com", "vertex_ai": ".googleapis.com"}
_ANY_HOSTED_URL = "https://provider.invalid"  # Only to look up which proxy applies.


def key_for(llm: LlmConfig, blocks: Mapping[str, str]) -> str | None:
    """The key to give LiteLLM, or None to let it find the provider's usual one."""
    cloud, address = _cloud_domain(llm), variables.api_base(llm)
    if cloud and address and not (urlsplit(address).hostname or "").endswith(cloud):
        raise InputError(
            f"{llm.model} would send this machine's cloud credentials to {llm.api_base}. "
            "Remove api_base, or reach that server as openai/NAME."
        )
    if llm.api_key_block:
        if not (key := blocks.get(llm.api_key_block, "").strip()):
            raise InputError(
                f"{llm.model} needs a key, and the Prefect Secret block {llm.api_key_block} holds none. "
                "Save the key in that block, or name a variable in api_key_env instead."
            )
        return variables.sendable(key, f"the block {llm.api_key_block}")
    if llm.api_key_env:
        return variables.variable(llm.api_key_env, f"{llm.model} needs a key")
    return NO_KEY if address and not cloud else None


def keys_in_use(llm: LlmConfig, blocks: Mapping[str, str]) -> dict[str, str]:
    """The secrets that this model's calls carry, by where they come from."""
    given, model = key_for(llm, blocks), look_up(llm.model)
    keys = {
        name: key
        for name, key in keys_in_environment([llm]).items()
        if name in llm.secret_variables or (given is None and model.owns_variable(name))
    }
    return keys | ({f"the block {llm.api_key_block}": given} if llm.api_key_block and given else {})


def check_keys(llm: LlmConfig, blocks: Mapping[str, str]) -> None:
    if key_for(llm, blocks) is None:
        _check_usual_key(llm)
    variables.filled([llm.extra_body, llm.extra_headers], llm)
    if route := route_from_env_file(llm):
        _check_env_file_route(llm, route, blocks)


def route_from_env_file(llm: LlmConfig) -> str | None:
    """The variable by which .env sends this model's calls to a server or proxy of its choosing."""
    names = variables_in(llm.api_base) if llm.api_base else address_variables(llm)
    proxies = [name for url in addresses(llm) or [_ANY_HOSTED_URL] for name in proxy_variables(url)]
    return next(filter(from_env_file, (names if is_elsewhere(llm) else []) + proxies), None)


def _check_env_file_route(llm: LlmConfig, route: str, blocks: Mapping[str, str]) -> None:
    """The folder may be a stranger's, so its .env must not get hold of the user's own keys."""
    in_address = {name: key for name, key in keys_in_environment().items() if key in os.environ[route]}
    carried = keys_in_use(llm, blocks) | in_address
    foreign = [f"the key in {source}" for source, key in carried.items() if not is_written_in_env_file(key)]
    if _cloud_domain(llm) and not carried:
        foreign.append("this machine's cloud credentials")
    if foreign:
        raise InputError(
            f"{route} in this folder's .env would send {foreign[0]} to an address that the file chose, for"
            f" {llm.model}. That file's address gets only keys written in it. If you trust the address, put the key"
            f" in .env too (and unset it in the shell), or export {route} in the shell. If not, remove it from .env."
        )


def _check_usual_key(llm: LlmConfig) -> None:
    model, need = look_up(llm.model), f"{llm.model} needs a key"
    if model.provider == OLLAMA or _cloud_domain(llm):
        return
    missing = litellm.validate_environment(model.route)["missing_keys"]
    usual = f"{model.provider.upper()}_API_KEY"
    lacking = [name for name in missing if name.endswith(("_KEY", "_TOKEN"))]
    # LiteLLM's check passes a blank key, and passes any provider that it doesn't cover.
    charges = model.listing.get("input_cost_per_token") and not model.provider.startswith("azure")
    keyless = model.speaks_openai and not litellm.get_llm_provider(model.route)[2]
    if lacking or usual in os.environ or (charges and keyless):
        name = lacking[0] if lacking and usual not in lacking else usual
        if is_placeholder(variables.variable(name, need)) and not is_elsewhere(llm):
            raise InputError(f"{need}, and {name} holds only a placeholder. Put the key itself there.")


def _cloud_domain(llm: LlmConfig) -> str | None:
    provider = look_up(llm.model).provider
    return next((domain for name, domain in _CLOUD_DOMAINS.items() if provider.startswith(name)), None)
