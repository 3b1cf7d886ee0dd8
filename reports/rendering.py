"""The Jinja environment that every page is rendered in."""

import hashlib
from base64 import b64encode
from datetime import UTC, datetime
from functools import cache
from pathlib import Path

from jinja2 import (
    ChoiceLoader,
    Environment,
    FileSystemBytecodeCache,
    FileSystemLoader,
    PrefixLoader,
    StrictUndefined,
)
from markupsafe import Markup

from slow_thinker.protocol import labels
from slow_thinker.reports import formatting
from slow_thinker.reports.markdown_html import inline_html, markdown_html

_FOLDER = Path(__file__).parent
_VIEWS = {view: FileSystemLoader(_FOLDER / view / "templates") for view in ("run", "study", "library", "web")}
_LOADER = ChoiceLoader([PrefixLoader(_VIEWS), FileSystemLoader(_FOLDER / "templates")])
COLOURS = 10  # base.css defines .c1 to .c10.


@cache
def _asset(name: str) -> Markup:
    return Markup(_LOADER.get_source(_environment(), name)[0])


def _script_hash(name: str) -> str:
    return "sha256-" + b64encode(hashlib.sha256(_asset(name).encode()).digest()).decode()


def moment(when: datetime) -> str:
    """In UTC, since a report is read in other places than it was made."""
    return f"{when.astimezone(UTC):%Y-%m-%d %H:%M} UTC"


def colour(number: int) -> str:
    """The CSS class that sets `--c` to the colour of a slot or series, counted from 1."""
    return f"c{(number - 1) % COLOURS + 1}"


def percent(share: float) -> str:
    return f"{share:.0%}"


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=_LOADER,
        autoescape=True,
        extensions=["jinja2.ext.do"],
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
        # Compiling the templates takes longer than rendering a usual run.
        bytecode_cache=FileSystemBytecodeCache(pattern="slow-thinker-%s.cache"),
    )
    environment.globals.update(asset=_asset, script_hash=_script_hash)
    environment.filters.update(
        agent=labels.agent,
        letter=labels.letter,
        voter=labels.voter,
        counted=formatting.counted,
        dollars=formatting.dollars,
        cost=formatting.cost,
        duration=formatting.duration,
        tokens=formatting.tokens,
        moment=moment,
        colour=colour,
        percent=percent,
        markdown=markdown_html,
        inline=inline_html,
    )
    environment.policies["json.dumps_kwargs"] = {"ensure_ascii": False, "separators": (",", ":")}
    return environment


def render_page(template: str, **context: object) -> str:
    """Render a template that extends base.html, which says what a page can set."""
    return _environment().get_template(template).render(context)
