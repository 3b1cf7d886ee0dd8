"""Notices and progress bars: on stderr, unless the work runs in the background."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from contextvars import ContextVar

from rich.console import Console
from rich.progress import BarColumn, DownloadColumn, Progress, TextColumn, TimeRemainingColumn

_console = Console(stderr=True, markup=False, highlight=False, emoji=False)
_shown: ContextVar[Progress | None] = ContextVar("shown", default=None)
_watcher: ContextVar[tuple[Callable[[str], None], Callable[[], None]] | None] = ContextVar(
    "watcher", default=None
)


@contextmanager
def reported_to(notice: Callable[[str], None], on_progress: Callable[[], None]) -> Iterator[None]:
    """Print nothing. `on_progress` is called where a bar would move, and can raise to stop the work."""
    token = _watcher.set((notice, on_progress))
    try:
        yield
    finally:
        _watcher.reset(token)


def say(notice: str) -> None:
    if watcher := _watcher.get():
        watcher[0](notice)
    else:
        _console.print(notice, soft_wrap=True)


@contextmanager
def bar(label: str, total_bytes: int, done_bytes: int = 0) -> Iterator[Callable[[int], None]]:
    """Yields a function that moves the bar on by a number of bytes. Nested bars share one display."""
    if watcher := _watcher.get():
        yield lambda _: watcher[1]()
        return
    with nullcontext(shown) if (shown := _shown.get()) else _display() as progress:
        task = progress.add_task(label, total=total_bytes, completed=done_bytes)
        yield lambda count: progress.advance(task, count)


@contextmanager
def _display() -> Iterator[Progress]:
    with Progress(
        TextColumn("{task.description}"),
        BarColumn(),
        DownloadColumn(),
        TimeRemainingColumn(elapsed_when_finished=True),
        console=_console,
        redirect_stdout=False,
        refresh_per_second=4,
    ) as progress:
        token = _shown.set(progress)
        try:
            yield progress
        finally:
            _shown.reset(token)
