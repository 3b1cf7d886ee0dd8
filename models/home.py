"""Where the store, reports and logs live."""

import os
from pathlib import Path

from platformdirs import user_data_path


def home() -> Path:
    chosen = os.environ.get("SLOW_THINKER_HOME")
    return Path(chosen).expanduser().absolute() if chosen else user_data_path("slow-thinker")


def reports_folder() -> Path:
    return home() / "reports"


def library_path() -> Path:
    return reports_folder() / "index.html"


def run_report_path(run_id: str) -> Path:
    return reports_folder() / "runs" / f"{run_id}.html"


def study_report_path(study_id: str) -> Path:
    return reports_folder() / "studies" / f"{study_id}.html"
