"""llama.cpp's OpenAI-compatible server, inside this process."""

import secrets
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from slow_thinker.llm.embedded.cores import choose_spin
from slow_thinker.models.errors import InputError

# A cancelled call stops only between batches, and larger ones are no faster.
_CPU_BATCH_TOKENS = 64
# Earlier prompts kept for reuse. llama.cpp's own limit is 8 GiB.
_PROMPT_CACHE_MIB = 1024

# A server stops when its last reference goes.
_running: list[Any] = []


@dataclass(frozen=True)
class Endpoint:
    api_base: str
    api_key: str = field(repr=False)
    context_tokens: int


def serve(path: Path, name: str, context_tokens: int, threads: int) -> Endpoint:
    choose_spin(threads)
    import httpx
    import xllamacpp

    key = secrets.token_urlsafe(32)
    settings = xllamacpp.CommonParams()
    settings.model.path = str(path)
    settings.model_alias = {name}
    settings.hostnames = ["127.0.0.1"]
    settings.port = 0
    settings.api_keys = [key]
    settings.ui = False
    settings.verbosity = -1
    settings.n_ctx = context_tokens
    settings.ctx_shift = False
    settings.fit_params = False
    settings.warmup = False
    settings.n_parallel = 1
    settings.cpuparams.n_threads = settings.cpuparams_batch.n_threads = threads
    settings.cache_ram_mib = _PROMPT_CACHE_MIB
    if all(device["name"] == "CPU" for device in xllamacpp.get_device_info()):
        # On a CPU flash attention reads a little faster, but writes much more slowly.
        settings.flash_attn_type = xllamacpp.llama_flash_attn_type.LLAMA_FLASH_ATTN_TYPE_DISABLED
        settings.n_batch = settings.n_ubatch = _CPU_BATCH_TOKENS
    try:
        server = xllamacpp.Server(settings)
    except RuntimeError:
        raise InputError(_why_not_loaded(path, context_tokens)) from None
    _running.append(server)
    address = server.listening_address
    # llama.cpp rounds the context up, and caps it at what the model was trained for.
    properties = httpx.get(f"{address}/props", headers={"Authorization": f"Bearer {key}"}, trust_env=False)
    return Endpoint(f"{address}/v1", key, properties.json()["default_generation_settings"]["n_ctx"])


def _why_not_loaded(path: Path, context_tokens: int) -> str:
    """llama.cpp gives its reason only to its log, which is off."""
    import gguf

    try:
        architecture = gguf.GGUFReader(path).fields["general.architecture"].contents()
    except (ValueError, IndexError, KeyError):
        return f"{path} is cut short, damaged or not a GGUF file. Delete it and get the model again."
    return (
        f"llama.cpp can't load {path}. Either it doesn't support this model (architecture {architecture!r}), "
        f"or the model and a context of {context_tokens:,} tokens don't fit in memory. "
        "Upgrade xllamacpp, lower context_tokens, or choose another model."
    )
