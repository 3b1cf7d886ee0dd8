"""Notices and progress bars, on stderr."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, DownloadColumn, Progress, TextColumn, TimeRemainingColumn

_console = Console(stderr=True, markup=False, highlight=False, emoji=False)


def say(notice: str) -> None:
    _console.print(notice, soft_wrap=True)


@contextmanager
def bar(label: str, total_bytes: int, done_bytes: int = 0) -> Iterator[Callable[[int], None]]:
    """Yields a function that moves the bar on by a number of bytes."""
    with Progress(
        TextColumn(label),
        BarColumn(),
        DownloadColumn(),
        TimeRemainingColumn(elapsed_when_finished=True),
        console=_console,
        redirect_stdout=False,
        refresh_per_second=4,
    ) as progress:
        task = progress.add_task(label, total=total_bytes, completed=done_bytes)
        yield lambda count: progress.advance(task, count)
