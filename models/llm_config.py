"""One model and the settings to call it with."""

from typing import Literal
from urllib.parse import urlsplit

from pydantic import Field, field_validator

from slow_thinker.models.base import Settings

EMBEDDED_PREFIX = "local/"
LIMITS = {"max_concurrency", "requests_per_minute"}  # They set the pace, and change no answer.
DEFAULT_MODEL = "local/HuggingFaceTB/SmolLM2-1.7B-Instruct"


class Price(Settings):
    """US dollars per million tokens."""

    input_per_mtok: float = Field(ge=0)
    """The price of input."""
    output_per_mtok: float = Field(ge=0)
    """The price of output, reasoning included."""
    cached_input_per_mtok: float | None = Field(default=None, ge=0)
    """The price of input read from the provider's cache. Default: that of other input."""
    cache_write_per_mtok: float | None = Field(default=None, ge=0)
    """The price of input written to the provider's cache. Default: 1.25 times that of other input."""


class LlmConfig(Settings):
    """A model of the panel."""

    model: str = Field(min_length=1, max_length=500)
    """Any LiteLLM model name, or `local/...` for the embedded runtime."""
    api_base: str | None = None
    """The address of your own server or proxy. It gets no key but that of `api_key_env`."""
    api_key_env: str | None = None
    """The name of the environment variable that holds the key. Default: the provider's usual one."""
    api_key_block: str | None = Field(default=None, pattern=r"^[a-z0-9-]+$")
    """The name of a Prefect Secret block that holds the key, in place of `api_key_env`."""
    temperature: float | None = Field(default=None, ge=0, le=2)
    """Sampling temperature. Default: the provider's."""
    top_p: float | None = Field(default=None, gt=0, le=1)
    """Nucleus sampling. Default: the provider's."""
    reasoning_effort: Literal["none", "minimal", "low", "medium", "high", "xhigh", "max"] | None = None
    """How long a reasoning model thinks."""
    max_tokens: int | None = Field(default=None, ge=1)
    """The longest reply, reasoning included. Default: the provider's, or at most 16,384 under a budget."""
    context_tokens: int | None = Field(default=None, ge=256)
    """The context size to ask of Ollama or the embedded runtime."""
    small_model: bool | None = None
    """Use short instructions and allow 3 to 5 short steps. Default: true for `local/` models."""
    timeout_s: float = Field(default=300, gt=0)
    """The deadline for one whole attempt."""
    price: Price | None = None
    """Default: the price in LiteLLM's bundled list, or unknown."""
    max_concurrency: int | None = Field(default=None, ge=1)
    """The most calls to this model in flight at once, over all runs of a study."""
    requests_per_minute: float | None = Field(default=None, gt=0)
    """The most calls to this model started in a minute, over all runs of a study."""

    @field_validator("api_key_env")
    @classmethod
    def _is_a_name(cls, name: str | None) -> str | None:
        # Some providers' keys are valid identifiers, but those mix cases and run long.
        if name is not None and not (name.isidentifier() and (name.isupper() or len(name) < 30)):
            raise ValueError("should be the name of a variable, such as MY_KEY; put the key itself in .env")
        return name

    @field_validator("api_base")
    @classmethod
    def _is_a_plain_address(cls, address: str | None) -> str | None:
        if address is None:
            return None
        parts = urlsplit(address)
        if parts.scheme not in ("http", "https") or not parts.hostname:
            raise ValueError("should be an address such as http://127.0.0.1:8000/v1")
        if parts.username or parts.password or parts.query:
            raise ValueError("is stored, so it can't hold a login or a query; name the key in api_key_env")
        return address

    @property
    def is_embedded(self) -> bool:
        return self.model.startswith(EMBEDDED_PREFIX)

    @property
    def names_a_route(self) -> bool:
        """Whether it picks a server or a key. LiteLLM also takes an address inside some model names."""
        return bool(self.api_base or self.api_key_env or self.api_key_block or "://" in self.model)

    @property
    def is_small(self) -> bool:
        return self.is_embedded if self.small_model is None else self.small_model
