"""Plans and their rewrites, with the model-labelled steps that each step carries on."""

import json
from itertools import permutations
from typing import NamedTuple

from slow_thinker.models.proposal import Proposal, Step
from slow_thinker.protocol.lineage.matching import Matcher, previous_ids
from tests.support.recorded import FOLDER
from tests.support.records import make_proposal


class Rewrite(NamedTuple):
    before: Proposal
    after: Proposal
    continues: list[list[str]]  # For each step of `after`, ids of steps of `before`.


def plan_of(entries, slot=1, round_number=0, metrics=()):
    steps = [
        Step(number=number, title=each["title"], description=each["description"])
        for number, each in enumerate(entries, 1)
    ]
    steps = [
        step.model_copy(
            update={"depends_on": [steps[number - 1].id for number in each.get("depends_on", [])]}
        )
        for step, each in zip(steps, entries, strict=True)
    ]
    return make_proposal(slot, round_number, steps).model_copy(update={"success_metrics": list(metrics)})


def _rewrite(before, after, numbers):
    return Rewrite(before, after, [[before.steps[number - 1].id for number in each] for each in numbers])


def recorded_rewrites(path):
    """Those of one file in the format of tests/data/recorded."""
    latest, found = {}, []
    for each in json.loads(path.read_text("utf-8"))["proposals"]:
        reply, slot = each["reply"], each["slot"]
        plan = plan_of(reply["steps"], slot, each["round"], reply["success_metrics"])
        if slot in latest:
            numbers = [each["continues"][str(step["id"])] for step in reply["steps"]]
            found.append(_rewrite(latest[slot], plan, numbers))
        latest[slot] = plan
    return found


def labelled():
    """The real-sized rewrites and the short ones, each by task."""
    written = json.loads((FOLDER.parent / "rewrites.json").read_text("utf-8"))
    long, short = (
        {
            name: [
                _rewrite(
                    plan_of(each["before"]),
                    plan_of(each["after"], 1, 1),
                    [step["continues"] for step in each["after"]],
                )
            ]
            for name, each in written[size].items()
        }
        for size in ("long", "short")
    )
    return {
        name: recorded_rewrites(FOLDER / f"{name}.json") for name in ("harvest", "incident", "orders")
    } | long, short


def agreement(rewrites):
    """For each step, whether its `previous_id` is one of the labelled steps, or null where there are none."""
    found = []
    for before, after, continues in rewrites:
        ids = previous_ids([before, after])
        found += [
            ids[step.id] in (listed or [None]) for step, listed in zip(after.steps, continues, strict=True)
        ]
    return found


def false_matches(tasks):
    """For each step and each plan for another task, whether the step matches in that plan."""
    matcher = Matcher()
    return [
        score > 0
        for ones, others in permutations(tasks.values(), 2)
        for one in ones
        for matches in matcher.matches(one.after, [other.before for other in others])
        for score in matches.scores
    ]


def matches_without_source(rewrites):
    """For each step, whether it still matches once the steps that it carries on are taken out of the plan."""
    found = []
    for before, after, continues in rewrites:
        for step, listed in zip(after.steps, continues, strict=True):
            rest = make_proposal(1, 0, [each for each in before.steps if each.id not in listed])
            found.append(step.id in Matcher().pair(rest, after))
    return found
