"""Recognising keys, and keeping them out of prompts and records."""

import json
import re
from collections.abc import Iterable, Mapping
from urllib.parse import quote

from slow_thinker.env_file import environment
from slow_thinker.models.errors import InputError
from slow_thinker.models.llm_config import LlmConfig

REDACTED = "[redacted]"
_KEY_VARIABLE = re.compile(r"API_?KEY|(AUTH|API|BEARER|SESSION|AD|HF)_TOKEN|SECRET_ACCESS_KEY")
_PLACEHOLDER = re.compile(
    r"(?<![^\W_])(your|paste|here|change_?me|placeholder|todo|x{4,})(?![^\W_])|\.\.\.|[<…]", re.I
)


def is_placeholder(key: str) -> bool:
    """Such as `paste_your_key_here`."""
    return bool(_PLACEHOLDER.search(key))


def looks_real(key: str) -> bool:
    """Too long or too odd to turn up in a plan by chance, unlike a dummy such as `test`."""
    odd = key.startswith("sk-") or (not key.isdigit() and any(map(str.isdigit, key)))
    return len(key) >= (8 if odd else 12) and not is_placeholder(key)


def keys_in_environment(llms: Iterable[LlmConfig] = ()) -> dict[str, str]:
    """By variable: providers' usual keys, and the secrets that these models name."""
    names = [
        *filter(_KEY_VARIABLE.search, list(environment())),
        *(n for llm in llms for n in llm.secret_variables),
    ]
    return {name: key for name in names if (key := environment().get(name, "").strip())}


def refuse_pasted_keys(texts: Mapping[str, str], keys: Mapping[str, str]) -> None:
    """Raise if a text contains a key. Both mappings are keyed by the names to use in the error message."""
    for source, key in keys.items():
        for place, text in texts.items():
            if key in text and looks_real(key):
                raise InputError(
                    f"The key in {source} is written in {place}, which is sent to the models and stored."
                    " Remove it there. Nothing was sent or stored."
                )


def redact(text: str, keys: Iterable[str]) -> str:
    for key in sorted(keys, key=len, reverse=True):  # One key may contain another.
        in_json = json.dumps(key)[1:-1]
        forms = (key, in_json, in_json.replace("/", "\\/"), quote(key, safe="", errors="replace"))
        spellings = "|".join(map(re.escape, forms))
        text = re.sub(spellings if looks_real(key) else rf"(?<!\w)({spellings})(?!\w)", REDACTED, text)
    return text
