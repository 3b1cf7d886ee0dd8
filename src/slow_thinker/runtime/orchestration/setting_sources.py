"""Where one of Prefect's settings was set. Prefect merges five sources and doesn't say which one won."""

import os
from functools import reduce
from pathlib import Path
from typing import Any, NamedTuple

from prefect.context import get_settings_context
from prefect.settings import Settings, get_current_settings
from prefect.settings.sources import (
    EnvFilterSettingsSource,
    FilteredDotEnvSettingsSource,
    PrefectTomlConfigSettingsSource,
    ProfileSettingsTomlLoader,
    PyprojectTomlConfigSettingsSource,
)
from pydantic import SecretStr

from slow_thinker.env_file import from_env_file, is_written_in_env_file


class Source(NamedTuple):
    name: str
    removal: str  # How to take the setting away.
    in_folder: bool = False  # Whoever wrote the working folder's files chose it.
    is_variable: bool = False
    is_expanded: bool = False  # It is in .env, but as ${NAME}, which takes a value from the shell.


ENV_FILE = Source("this folder's .env", "remove the setting from .env", in_folder=True, is_variable=True)


def source_of(group: str, field: str) -> Source:
    """For example ("api", "url"), which is PREFECT_API_URL."""
    section = getattr(get_current_settings(), group)
    value = getattr(section, field)
    value = value.get_secret_value() if isinstance(value, SecretStr) else value
    variable = f"PREFECT_{group}_{field}".upper()

    # A whole group can be set as JSON, in PREFECT_API say, and that comes first.
    for settings, path, name in (
        (Settings, (group, field), f"PREFECT_{group.upper()}"),
        (type(section), (field,), variable),
    ):
        for kind, source in _sources(name).items():
            found = reduce(_inside, path, kind(settings)())
            # Headers are parsed after they are read, so they can't be compared.
            if found == value or (found and isinstance(value, dict)):
                is_expanded = source is ENV_FILE and not is_written_in_env_file(os.getenv(name, str(found)))
                return source._replace(is_expanded=is_expanded)
    return Source("this program's Prefect settings", "remove the setting there")


def _inside(values: Any, key: str) -> Any:
    return values.get(key) if isinstance(values, dict) else None


def _sources(variable: str) -> dict[Any, Source]:
    """In Prefect's order of priority."""
    shell = Source(f"the variable {variable}", f"unset {variable}", is_variable=True)
    return {
        EnvFilterSettingsSource: ENV_FILE if _is_from_env_file(variable) else shell,
        FilteredDotEnvSettingsSource: ENV_FILE,
        PrefectTomlConfigSettingsSource: _toml_file("prefect.toml"),
        PyprojectTomlConfigSettingsSource: _toml_file("pyproject.toml"),
        ProfileSettingsTomlLoader: _profile(),
    }


def _toml_file(name: str) -> Source:
    return Source(f"this folder's {name}", f"remove the setting from {name}", in_folder=True)


def _profile() -> Source:
    name, path = get_settings_context().profile.name, ProfileSettingsTomlLoader(Settings).profiles_path
    variables = ("PREFECT_PROFILE", "PREFECT_PROFILES_PATH", "PREFECT_HOME")
    files = (FilteredDotEnvSettingsSource, PrefectTomlConfigSettingsSource, PyprojectTomlConfigSettingsSource)
    in_folder = any(map(_is_from_env_file, variables)) or any(
        Path(kind(Settings)().get("profiles_path") or "") == path for kind in files
    )
    chosen = ", which this folder's files select" if in_folder else ""
    return Source(
        f"the Prefect profile {name!r}{chosen}", f"remove the setting from that profile in {path}", in_folder
    )


def _is_from_env_file(variable: str) -> bool:
    """Prefect reads a variable's name in any case."""
    return any(from_env_file(name) for name in os.environ if name.upper() == variable)
