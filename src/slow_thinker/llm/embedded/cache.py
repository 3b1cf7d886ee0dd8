"""The folder of model files that all homes share. A file there is either whole or absent."""

import os
import shutil
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from filelock import FileLock, Timeout
from platformdirs import user_cache_path
from rich.filesize import decimal

from slow_thinker.llm.embedded.names import HubFile, HubWeights
from slow_thinker.llm.embedded.progress import bar, say
from slow_thinker.models.errors import SlowThinkerError

if TYPE_CHECKING:
    from slow_thinker.llm.embedded.hub import Download

# Raise the number when files converted earlier must not be used: everyone then downloads again.
_CONVERTED = "converted-1.gguf"
# At most 8.5 bits for each 16.
_CONVERTED_SHARE = 0.54


def cache_folder() -> Path:
    chosen = os.environ.get("SLOW_THINKER_CACHE")
    return Path(chosen).expanduser().absolute() if chosen else user_cache_path("slow-thinker")


def cached_path(source: HubWeights | HubFile) -> Path:
    name = source.file if isinstance(source, HubFile) else _CONVERTED
    return cache_folder() / "models" / source.repo / name


def model_file(source: HubWeights | HubFile, threads: int) -> Path:
    """Uses the network only if the file isn't in the cache."""
    target = cached_path(source)
    try:
        if not target.is_file():
            _build(source, target, threads)
    except OSError as error:
        raise SlowThinkerError(
            f"Can't store {source.repo} in {cache_folder()}: {error.strerror or error}. "
            "Make room there, or set SLOW_THINKER_CACHE to a folder that you can write to."
        ) from None
    return target


def _build(source: HubWeights | HubFile, target: Path, threads: int) -> None:
    workshop = target.with_name(f"{target.name}.partial")
    target.parent.mkdir(parents=True, exist_ok=True)
    with _alone(target, source.repo):
        if target.is_file():
            return
        workshop.mkdir(exist_ok=True)
        if isinstance(source, HubFile):
            made = _download(source, workshop)
        else:
            made = _download_and_convert(source.repo, workshop, threads)
        with made.open("rb+") as file:
            os.fsync(file.fileno())
        made.replace(target)
        shutil.rmtree(workshop)


@contextmanager
def _alone(target: Path, repo: str) -> Iterator[None]:
    lock = FileLock(target.with_name(f"{target.name}.lock"))
    try:
        lock.acquire(blocking=False)
    except Timeout:
        say(f"Waiting for another process that is getting {repo}.")
        lock.acquire()
    try:
        yield
    finally:
        lock.release()


def _download(source: HubFile, workshop: Path) -> Path:
    from slow_thinker.llm.embedded import hub

    with _downloading(source.repo, [source.file], workshop, room_after=0) as ((download,), advance):
        hub.fetch(download, advance)
    return download.path


def _download_and_convert(repo: str, workshop: Path, threads: int) -> Path:
    from slow_thinker.llm.embedded import hub
    from slow_thinker.llm.embedded.convert import DESCRIPTIONS, WEIGHTS, convert

    made = workshop / _CONVERTED
    made.unlink(missing_ok=True)
    with _downloading(repo, [*DESCRIPTIONS, WEIGHTS], workshop, _CONVERTED_SHARE) as (downloads, advance):
        *descriptions, weights = downloads
        for download in descriptions:
            hub.fetch(download, advance)
        try:
            with bar("Converting", weights.size) as converted, hub.arriving(weights, advance) as read:
                convert([each.path for each in descriptions], read, made, threads, converted)
        except (KeyError, ValueError) as error:
            shutil.rmtree(workshop)
            raise SlowThinkerError(
                f"Can't convert {repo}: its files aren't as expected ({error}). "
                "Run the command again, or name a GGUF file: local/OWNER/REPO/FILE.gguf."
            ) from None
    return made


@contextmanager
def _downloading(
    repo: str, files: Sequence[str], workshop: Path, room_after: float
) -> Iterator[tuple[list["Download"], Callable[[int], None]]]:
    """Checks disk space and shows a progress bar. `room_after` is extra space needed, as a share of the size."""
    from slow_thinker.llm.embedded import hub

    downloads = [hub.plan(repo, file, workshop) for file in files]
    size = sum(download.size for download in downloads)
    held = sum(download.bytes_held for download in downloads)
    needed, free = size - held + int(size * room_after), shutil.disk_usage(workshop).free
    if needed > free:
        raise OSError(f"it needs {decimal(needed)}, and the disk has {decimal(free)} free")
    resumed = f", of which {decimal(held)} is here already" if held else ""
    say(f"Downloading {repo} from Hugging Face, once: {decimal(size)}{resumed}. Cache: {cache_folder()}")
    with bar("Downloading", size, held) as advance:
        yield downloads, advance
