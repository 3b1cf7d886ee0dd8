"""What a model would have to download before its first call. Finding that out uses no network."""

from slow_thinker.llm.embedded.cache import cached_path
from slow_thinker.llm.embedded.names import CONVERTIBLE, HubFile, HubWeights, locate
from slow_thinker.models.llm_config import EMBEDDED_PREFIX

_SIZES = dict(zip(CONVERTIBLE, ("3.4 GB", "0.7 GB", "0.3 GB"), strict=True))


def pending_download(model: str) -> str | None:
    """The size of the download, as text for the user. None if nothing needs downloading."""
    match locate(model) if model.startswith(EMBEDDED_PREFIX) else None:
        case HubWeights(repo) as source if not cached_path(source).is_file():
            return _SIZES[repo]
        case HubFile() as source if not cached_path(source).is_file():
            return "of a size that Hugging Face will tell"
    return None
