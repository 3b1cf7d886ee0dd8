"""One model and the settings to call it with."""

from typing import Any, Literal
from urllib.parse import urlsplit

from pydantic import Field, JsonValue, ValidationInfo, field_validator

from slow_thinker.models import request_extras
from slow_thinker.models.base import Settings, Text

EMBEDDED_PREFIX = "local/"
LIMITS = {"max_concurrency", "requests_per_minute"}  # They set the pace, and change no answer.
RESUMABLE = {
    *LIMITS,
    "timeout_s",
    "max_tokens",
    "context_tokens",
}  # Errors advise changing these, so a resume can.
CONNECTION_SETTINGS = ("api_base", "api_key_env", "api_key_block", "extra_body", "extra_headers")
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


def check_address(address: str) -> str:
    parts = urlsplit(address)
    if parts.scheme not in ("http", "https") or not parts.hostname:
        raise ValueError("should be an address such as http://127.0.0.1:8000/v1, or a variable as ${NAME}")
    if parts.username or parts.password or parts.query:
        raise ValueError("is stored, so it can't hold a login or a query; name the key in api_key_env")
    return address


class LlmConfig(Settings):
    """A model of the panel."""

    model: str = Field(min_length=1, max_length=500)
    """Any LiteLLM model name, or `local/...` for the embedded runtime."""
    api_base: str | None = None
    """The address of your own server or proxy. It gets no key but that of `api_key_env`. Takes `${VAR}`."""
    api_key_env: str | None = None
    """The name of the environment variable that holds the key. Default: the provider's usual one."""
    api_key_block: str | None = Field(default=None, pattern=r"^[a-z0-9-]+$")
    """The name of a Prefect Secret block that holds the key, in place of `api_key_env`."""
    persona: Text | None = Field(default=None, max_length=4000)
    """Its role or stance, in words. Other models never see it."""
    temperature: float | None = Field(default=None, ge=0, le=2)
    """Sampling temperature. Default: the provider's."""
    top_p: float | None = Field(default=None, gt=0, le=1)
    """Nucleus sampling. Default: the provider's."""
    reasoning_effort: Literal["none", "minimal", "low", "medium", "high", "xhigh", "max"] | None = None
    """How long a reasoning model thinks."""
    max_tokens: int | None = Field(default=None, ge=1)
    """The longest reply, reasoning included. Default: the provider's."""
    context_tokens: int | None = Field(default=None, ge=256)
    """The context size to ask of Ollama or the embedded runtime."""
    small_model: bool | None = None
    """Use short instructions and allow 3 to 5 short steps. Default: true for `local/` models."""
    timeout_s: float = Field(default=1200, gt=0)
    """The deadline for one whole attempt."""
    price: Price | None = None
    """Default: the price in LiteLLM's bundled list, or unknown."""
    max_concurrency: int | None = Field(default=None, ge=1)
    """The most calls to this model in flight at once, over all runs of a study."""
    requests_per_minute: float | None = Field(default=None, gt=0)
    """The most calls to this model started in a minute, over all runs of a study."""

    extra_body: dict[str, JsonValue] | None = None
    """Fields merged into each request's body. Text may hold `${VAR}`, which is read from the environment."""
    extra_headers: dict[str, str] | None = None
    """Headers sent with each request. A secret must be written as `${VAR}`, so that it is never stored."""

    def __hash__(self) -> int:
        return hash((self.model, self.api_base))

    @field_validator("extra_body", "extra_headers")
    @classmethod
    def _is_allowed(cls, given: dict[str, Any] | None, info: ValidationInfo) -> dict[str, Any] | None:
        check = request_extras.check_body if info.field_name == "extra_body" else request_extras.check_headers
        check(given or {})
        return given or None

    @field_validator("model")
    @classmethod
    def _names_no_variable(cls, model: str) -> str:
        if "${" in model:
            raise ValueError(
                "can't come from a variable; ${VAR} works in api_base, extra_body and extra_headers"
            )
        return model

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
        if address is not None:  # What the variables hold is checked when they are read.
            sample = "http://host" if address.startswith("${") else "0"
            check_address(
                request_extras.VARIABLE.sub("0", request_extras.VARIABLE.sub(sample, address, count=1))
            )
        return address

    @property
    def is_embedded(self) -> bool:
        return self.model.startswith(EMBEDDED_PREFIX)

    @property
    def names_a_route(self) -> bool:
        """Whether it picks a server, a key or what is sent. LiteLLM takes an address inside some model names."""
        return any(getattr(self, name) for name in CONNECTION_SETTINGS) or "://" in self.model

    @property
    def secret_variables(self) -> list[str]:
        extras = request_extras.secret_variables(self.extra_headers or {}, self.extra_body or {})
        return [*filter(None, [self.api_key_env]), *extras]

    @property
    def is_small(self) -> bool:
        return self.is_embedded if self.small_model is None else self.small_model
