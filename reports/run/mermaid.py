"""A plan's dependencies as a Mermaid flowchart."""

import re
from collections.abc import Sequence

from slow_thinker.models.proposal import Step

_SYNTAX = re.compile(r"[^A-Za-z0-9 ,.'/()+?!=\u00a1-\u2027\u2030-\u2065\u2070-\U0010ffff-]")


def flowchart(steps: Sequence[Step]) -> str:
    nodes = {step.id: f"s{place}" for place, step in enumerate(steps, 1)}
    lines = [f'{nodes[step.id]}["{_label(step)}"]' for step in steps]
    lines += [
        f"{nodes[each]} --> {nodes[step.id]}" for step in steps for each in step.depends_on if each in nodes
    ]
    return "\n    ".join(["flowchart TD", *lines])


def _label(step: Step) -> str:
    """Any character that Mermaid could read as syntax, Markdown or HTML is written as its code."""
    title = " ".join(step.title.split())
    return f"{step.number}: " + _SYNTAX.sub(lambda found: f"#{ord(found[0])};", title)
