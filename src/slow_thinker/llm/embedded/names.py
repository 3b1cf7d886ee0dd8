"""What a `local/...` model name points to."""

import re
from dataclasses import dataclass
from pathlib import Path

from slow_thinker.models.errors import InputError
from slow_thinker.models.llm_config import EMBEDDED_PREFIX

CONVERTIBLE = tuple(f"HuggingFaceTB/SmolLM2-{size}-Instruct" for size in ("1.7B", "360M", "135M"))

# No part starts with a dot, so a hub name can't climb out of the cache folder.
_HUB_FILE = re.compile(r"(?P<repo>\w[\w.-]*/\w[\w.-]*)/(?P<file>(?:\w[\w.+-]*/)*\w[\w.+-]*)", re.ASCII)
_SPLIT_FILE = re.compile(r"-\d{5}-of-\d{5}\.gguf$")


@dataclass(frozen=True)
class HubWeights:
    """A repository whose safetensors are converted."""

    repo: str


@dataclass(frozen=True)
class HubFile:
    repo: str
    file: str


def locate(model: str) -> Path | HubWeights | HubFile:
    """Uses no network. A file on disk wins over a hub file of the same name."""
    name = model.removeprefix(EMBEDDED_PREFIX)
    if name in CONVERTIBLE:
        return HubWeights(name)
    if not name.lower().endswith(".gguf"):
        known = ", ".join(EMBEDDED_PREFIX + repo for repo in CONVERTIBLE)
        raise InputError(
            f"The embedded runtime has no model {model!r}. Use one of {known}, or a GGUF file: "
            "local/PATH.gguf on disk, or local/OWNER/REPO/FILE.gguf on Hugging Face."
        )
    try:
        path = Path(name).expanduser().resolve()
        if path.is_file():
            return _gguf_file(path)
    except (OSError, RuntimeError, ValueError) as error:
        raise InputError(f"Can't read {model!r}: {error}. Check the path and its permissions.") from None
    on_hub = _HUB_FILE.fullmatch(name)
    # A mistyped file in a folder that exists isn't sent to the hub.
    if on_hub is None or path.parent.is_dir():
        raise InputError(
            f"{model!r} names the file {path}, which doesn't exist. Give a path from the working folder "
            "(local/PATH.gguf), an absolute one (local//PATH.gguf), or local/OWNER/REPO/FILE.gguf."
        )
    if _SPLIT_FILE.search(name):
        raise InputError(
            f"{model!r} is one part of a split model. Download all its parts into one folder, "
            "and name the first as local/PATH.gguf."
        )
    return HubFile(on_hub["repo"], on_hub["file"])


def _gguf_file(path: Path) -> Path:
    with path.open("rb") as file:
        if file.read(4) != b"GGUF":
            raise InputError(f"{path} is not a GGUF file. Download the model again, in GGUF format.")
    return path
