"""Scripts for the stand-in that let a test say who writes what, and who votes for whom."""

import re
from collections import Counter


def plan(name, steps=2):
    listed = [
        {
            "id": n,
            "title": f"{name} step {n}",
            "description": f"Do part {n} of {name}.",
            "depends_on": [n - 1] * (n > 1),
        }
        for n in range(1, steps + 1)
    ]
    return {
        "reasoning": "Private thoughts.",
        "steps": listed,
        "success_metrics": ["Done"],
        "estimated_complexity": "low",
    }


def plans_in(seen):
    """The names of the plans in a classic prompt, in the order shown."""
    return re.findall(r"^1\. (\S+) step 1$", seen.text, re.MULTILINE)


class Panel:
    """Model m1 writes ash0, ash1 and so on; m2 beech0; m3 cedar0. `votes` maps a model to a tree."""

    TREES = {"m1": "ash", "m2": "beech", "m3": "cedar", "m4": "elm", "m5": "fir"}

    def __init__(self, votes=None, faults=None):
        self.votes = votes or {}
        self.faults = faults or {}  # (model, schema name, its nth such request) -> what to answer.
        self.seen = Counter()

    def __call__(self, seen):
        nth = self.seen[seen.model, seen.schema_name]
        self.seen[seen.model, seen.schema_name] += 1
        for key in [(seen.model, seen.schema_name, nth), (seen.model, seen.schema_name), seen.schema_name]:
            if key in self.faults:
                return self.faults[key]
        shown = plans_in(seen)
        if seen.schema_name == "proposal":
            number = max((int(name[-1]) + 1 for name in shown), default=0)
            return plan(f"{self.TREES[seen.model]}{number}")
        wanted = self.votes.get(seen.model, "ash")
        choice = next((place for place, name in enumerate(shown, 1) if name.startswith(wanted)), 1)
        return {"justification": f"I like {wanted}.", "choice": choice}
