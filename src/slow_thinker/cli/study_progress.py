"""A study's progress: a bar on a terminal, and otherwise a line now and then."""

import threading
import time
from contextlib import suppress
from typing import Self

from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.table import Table

from slow_thinker.cli.console import err, note, plain
from slow_thinker.cli.study_view import shape
from slow_thinker.models.errors import StoreError
from slow_thinker.models.study import StudyProgress, StudyRecord
from slow_thinker.reports import formatting
from slow_thinker.store.database import open_store
from slow_thinker.store.studies import study_progress
from slow_thinker.studies.listener import StudyListener

_BAR_EVERY_S = 0.5
_LINE_EVERY_S = 10
_MOST_TIME_SPENT_LOOKING = 0.02


def progress_line(now: StudyProgress, finished_before: int, elapsed_s: float, at_once: int) -> str:
    parts = [f"{now.finished:,}/{formatting.counted(now.runs, 'run')}"]
    if now.failed:
        parts.append(f"{now.failed:,} failed")
    parts.append(f"cost so far {formatting.cost(now.spent)}")
    # Runs that start together end together, so the pace is unknown until that many have ended.
    if finished_before + at_once <= now.finished < now.runs:
        left_s = elapsed_s / (now.finished - finished_before) * (now.runs - now.finished)
        parts.append(f"about {formatting.duration(left_s)} left")
    return " · ".join(parts)


class StudyProgressView(StudyListener):
    """It reads the store, so it also follows shards on other machines."""

    def __init__(self, runs_at_once: int) -> None:
        self._runs_at_once = runs_at_once
        self._done = threading.Event()
        self._watcher: threading.Thread | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._done.set()
        if self._watcher:
            self._watcher.join()

    def study_started(self, study: StudyRecord) -> None:
        super().study_started(study)
        note(f"Study {study.id[:8]}: {study.design.name} ({shape(study.design)})", "bold")
        self._watcher = threading.Thread(target=self._watch, args=[study], name="progress", daemon=True)
        self._watcher.start()

    def notice(self, text: str) -> None:
        note(text, "yellow")

    def _watch(self, study: StudyRecord) -> None:
        store, began = open_store(), time.monotonic()
        first: StudyProgress | None = None
        shown: StudyProgress | None = None
        pause_s, is_last = 0.0, False
        with Live(console=err, transient=True, auto_refresh=False, redirect_stdout=False) as live:
            while not is_last:
                is_last = self._done.wait(pause_s)
                asked = time.monotonic()
                with suppress(StoreError):  # The study itself reports a store that stays broken.
                    now = study_progress(store, study)
                    first = first or now
                    line = progress_line(now, first.finished, asked - began, self._runs_at_once)
                    if err.is_terminal:
                        live.update(_bar(now, line), refresh=True)
                    elif now != shown:
                        note(line)
                    shown = now
                usual_s = _BAR_EVERY_S if err.is_terminal else max(_LINE_EVERY_S, (asked - began) / 20)
                pause_s = max(usual_s, (time.monotonic() - asked) / _MOST_TIME_SPENT_LOOKING)
        store.engine.dispose()


def _bar(now: StudyProgress, line: str) -> Table:
    row = Table.grid(padding=(0, 1))
    row.add_row(ProgressBar(now.runs, now.finished, width=20), plain(line))
    return row
