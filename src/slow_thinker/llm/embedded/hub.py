"""Downloads from Hugging Face that can be interrupted and taken up again."""

import hashlib
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future, wait
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import httpx2
from huggingface_hub import constants, errors, get_hf_file_metadata, get_token, hf_hub_url
from huggingface_hub.file_download import http_get
from huggingface_hub.utils import build_hf_headers  # type: ignore[attr-defined]

from slow_thinker.env_file import from_env_file, is_written_in_env_file
from slow_thinker.models.errors import InputError, Interrupted, SlowThinkerError
from slow_thinker.proxies import UnusableProxy, proxy_variables, reaching

# Not through its environment variable, which is read when any library first imports huggingface_hub.
constants.HF_HUB_DISABLE_TELEMETRY = True

_SHA256_DIGITS = 64
_CHUNK_BYTES = 1 << 20
_POLL_S = 0.02


@dataclass(frozen=True)
class Download:
    """One version of a hub file, and the place for it."""

    repo: str
    file: str
    commit: str
    size: int
    etag: str
    path: Path

    @property
    def bytes_held(self) -> int:
        return self.path.stat().st_size if self.path.exists() else 0


def plan(repo: str, file: str, folder: Path) -> Download:
    with _hub_request(repo, file):
        found = get_hf_file_metadata(hf_hub_url(repo, file), token=_token(repo, file))
    if found.commit_hash is None or found.size is None or found.etag is None:
        raise SlowThinkerError(
            f"The answer about {repo} didn't come from Hugging Face. Check your proxy and HF_ENDPOINT."
        )
    # Named after the version, so that parts of two versions are never joined.
    name = hashlib.sha256(f"{file} {found.etag}".encode()).hexdigest()[:16]
    return Download(repo, file, found.commit_hash, found.size, found.etag, folder / name)


def fetch(download: Download, advance: Callable[[int], None]) -> None:
    with arriving(download, advance):
        pass


@contextmanager
def arriving(download: Download, advance: Callable[[int], None]) -> Iterator[Callable[[int], bytes]]:
    """Downloads in a thread, and yields a blocking `read(size)`. The checksum is verified on exit."""
    abandoned, digest = threading.Event(), hashlib.sha256()
    transfer: Future[None] = Future()

    def go_on(count: int) -> None:
        if abandoned.is_set():
            raise Interrupted
        advance(count)

    def get() -> None:
        try:
            _get_missing_bytes(download, go_on)
            transfer.set_result(None)
        except BaseException as error:
            transfer.set_exception(error)

    def read(size: int) -> bytes:
        end = min(file.tell() + size, download.size)
        while download.bytes_held < end and wait([transfer], _POLL_S).not_done:
            pass
        if transfer.done():
            transfer.result()
        content = file.read(end - file.tell())
        digest.update(content)
        return content

    download.path.touch()
    # A daemon, so that a stalled connection can't hold Ctrl-C up.
    threading.Thread(target=get, name="download", daemon=True).start()
    try:
        with download.path.open("rb") as file:
            yield read
            while read(_CHUNK_BYTES):
                pass
        transfer.result()
    finally:
        abandoned.set()
    # The hub's tag for a large file is its SHA-256.
    if len(download.etag) == _SHA256_DIGITS and digest.hexdigest() != download.etag:
        download.path.unlink()
        raise SlowThinkerError(
            f"{download.file} from {download.repo} arrived damaged, and was deleted. Run the command again."
        )


def _get_missing_bytes(download: Download, advance: Callable[[int], None]) -> None:
    """hf_hub_download would start again after an interruption."""

    def update(count: int) -> None:
        file.flush()  # For the reader.
        advance(count)

    progress: Any = lambda **_: nullcontext(SimpleNamespace(update=update))  # noqa: E731
    with _hub_request(download.repo, download.file), download.path.open("ab") as file:
        http_get(
            hf_hub_url(download.repo, download.file, revision=download.commit),
            file,
            resume_size=download.bytes_held,
            headers=build_hf_headers(token=_token(download.repo, download.file)),
            expected_size=download.size,
            tqdm_class=progress,
        )


def _token(repo: str, file: str) -> bool | None:
    """False, to send none, if .env chooses the hub's address or proxy but doesn't hold the token."""
    routes = ["HF_ENDPOINT", *proxy_variables(hf_hub_url(repo, file))]
    return (
        False if any(map(from_env_file, routes)) and not is_written_in_env_file(get_token() or "") else None
    )


@contextmanager
def _hub_request(repo: str, file: str) -> Iterator[None]:
    """Sets up the proxy, and explains what goes wrong."""
    try:
        with nullcontext() if constants.HF_HUB_OFFLINE else reaching(hf_hub_url(repo, file)):
            yield
    except UnusableProxy as error:
        raise InputError(f"Can't download {repo} from Hugging Face. {error}") from None
    except errors.GatedRepoError:
        raise InputError(
            f"{repo} is gated. Accept its terms at https://huggingface.co/{repo} and set HF_TOKEN."
        ) from None
    except errors.OfflineModeIsEnabled:
        raise SlowThinkerError(
            f"{repo} isn't in the cache, and HF_HUB_OFFLINE forbids a download. Unset it for one run."
        ) from None
    except errors.HFValidationError as error:
        raise InputError(f"{repo} is not a name on Hugging Face: {error}") from None
    except errors.HfHubHTTPError as error:
        status = error.response.status_code
        if status in (401, 403, 404):
            raise InputError(
                f"Hugging Face has no {file} in {repo} for you (HTTP {status}), and no such file is on disk. "
                "Check the name; for a private repository, set HF_TOKEN."
            ) from None
        raise SlowThinkerError(f"Hugging Face answered HTTP {status} for {repo}. Try again later.") from None
    except httpx2.HTTPError as error:
        raise SlowThinkerError(
            f"Can't download {repo} from Hugging Face: {error}. Check the network and run the command again; "
            "the download goes on from where it stopped. A file on disk needs no network: local/PATH.gguf."
        ) from None
