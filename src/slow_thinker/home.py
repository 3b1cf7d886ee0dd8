"""Where the store, reports and logs live."""

import os
import shutil
from pathlib import Path

from platformdirs import user_config_path, user_data_path

from slow_thinker.env_file import environment
from slow_thinker.models.errors import StoreError

_BYTES_FOR_A_RUN = 2_000_000


def home() -> Path:
    chosen = environment().get("SLOW_THINKER_HOME")
    return Path(chosen).expanduser().absolute() if chosen else user_data_path("slow-thinker")


def default_base_path() -> Path:
    return user_config_path("slow-thinker") / "base.yaml"


def make_home() -> None:
    try:
        home().mkdir(mode=0o700, parents=True, exist_ok=True)
        # Restrict only an empty folder: one like /tmp is shared, and our files in it are private anyway.
        if home().stat().st_uid == os.geteuid() and not any(home().iterdir()):
            home().chmod(home().stat().st_mode & 0o700)
    except OSError as error:
        raise StoreError(
            f"Can't use the home folder {home()}: {error.strerror}. Set SLOW_THINKER_HOME to a writable folder."
        ) from None


def disk_is_full() -> bool:
    return shutil.disk_usage(home()).free < _BYTES_FOR_A_RUN


def reports_folder() -> Path:
    return home() / "reports"


def library_path() -> Path:
    return reports_folder() / "index.html"


def run_report_path(run_id: str) -> Path:
    return reports_folder() / "runs" / f"{run_id}.html"


def study_report_path(study_id: str) -> Path:
    return reports_folder() / "studies" / f"{study_id}.html"
