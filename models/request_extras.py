"""The rules for a model's `extra_body` and `extra_headers`, and for `${VAR}` in its settings."""

import json
import re
from collections.abc import Iterator

from pydantic import JsonValue

VARIABLE = re.compile(r"\$\{([A-Za-z_]\w*)\}", re.ASCII)
_SECRET_NAME = re.compile(
    r"auth(?!or\b)|key\b|token\b|secret|passw|cookie|credential|signature", re.IGNORECASE
)
_SECRET_FIELD = re.compile(
    r"(api|access|secret)[-_]?(key|token)$|secret$|password|authorization", re.IGNORECASE
)
_KEY_SHAPE = re.compile(r"\b(sk-|gsk_|xai-|hf_|AIza)\S{8}|^(Bearer|Basic) \S+$")
_HEADER_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)
_FRAMING_HEADERS = {"host", "content-length", "content-type", "content-encoding", "transfer-encoding"}
# In lower case, without underscores. They decide what is asked, of which model, and what it can cost.
_OWN_FIELDS = {
    *("model", "models", "messages", "contents", "input", "prompt", "system", "systeminstruction"),
    *("instructions", "maxtokens", "maxcompletiontokens", "maxoutputtokens", "maxnewtokens", "numpredict"),
    *("npredict", "n", "candidatecount", "bestof", "stream", "truncate", "shift"),
}
_SETTING_GROUPS = {"options", "generationconfig", "inferenceconfig", "parameters", "extrabody"}


def variables_in(value: object) -> list[str]:
    return VARIABLE.findall(json.dumps(value))


def secret_variables(headers: dict[str, str], body: dict[str, JsonValue]) -> Iterator[str]:
    """Those that hold a key, by their own name or by that of their header or field."""
    for name, text in [*headers.items(), *_texts(body)]:
        yield from (each for each in variables_in(text) if _SECRET_NAME.search(f"{name} {each}"))


def check_headers(headers: dict[str, str]) -> None:
    for name, text in headers.items():
        if not (_HEADER_NAME.fullmatch(name) and text.isascii() and text.isprintable()):
            raise ValueError("should hold header names, and values of one line in ASCII")
        if name.lower() in _FRAMING_HEADERS:
            raise ValueError(f"can't set {name}, which is part of the request itself; remove it")
        _refuse_secret(name, text, is_named_so=bool(_SECRET_NAME.search(name)))


def check_body(body: dict[str, JsonValue]) -> None:
    for name, value in body.items():
        plain = name.lower().replace("_", "")
        if plain in _OWN_FIELDS:
            raise ValueError(
                f"can't set {name}: the messages, the model and the token cap come from the other settings."
                " Remove it, and use `model` or `max_tokens`"
            )
        if plain in _SETTING_GROUPS:
            if not isinstance(value, dict):
                raise ValueError(f"{name} should be a mapping; it is merged with the request's own")
            check_body(value)
    for name, text in _texts(body):
        _refuse_secret(name, text, is_named_so=bool(_SECRET_FIELD.search(name)))


def _refuse_secret(name: str, text: str, *, is_named_so: bool) -> None:
    if (is_named_so or _KEY_SHAPE.search(text)) and not VARIABLE.search(text):
        raise ValueError(
            f"is stored, so {name} can't hold a secret. Write ${{MY_KEY}} there, and put MY_KEY=... in .env"
        )


def _texts(value: JsonValue, name: str = "") -> Iterator[tuple[str, str]]:
    """Every string at any depth, with the name of its field."""
    if isinstance(value, str):
        yield name, value
    elif isinstance(value, dict):
        for key, each in value.items():
            yield from _texts(each, key)
    elif isinstance(value, list):
        for each in value:
            yield from _texts(each, name)
