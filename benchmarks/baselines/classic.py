"""The classic protocol's prompts and tally, for the baselines. They check and store nothing."""

import sys
from collections import Counter
from typing import Any

API_BASE, RUNS = sys.argv[1], int(sys.argv[2])
MODELS = [f"m{slot}" for slot in range(1, 6)]
ROUNDS = 2

Plan = dict[str, Any]


def _format(name: str, **properties: Any) -> dict[str, Any]:
    schema = {
        "type": "object",
        "properties": properties,
        "required": [*properties],
        "additionalProperties": False,
    }
    return {"type": "json_schema", "json_schema": {"name": name, "schema": schema}}


PROPOSAL = _format(
    "proposal", reasoning={"type": "string"}, steps={"type": "array", "items": {"type": "object"}}
)
VOTE = _format("vote", justification={"type": "string"}, choice={"type": "integer", "enum": [1, 2, 3, 4, 5]})


def prompt(case: int, plans: list[Plan], request: str) -> str:
    listed = (
        f"Proposal {number}\n"
        + "\n".join(f"{s['id']}. {s['title']}: {s['description']}" for s in plan["steps"])
        for number, plan in enumerate(plans, 1)
    )
    return "\n\n".join([f"Case {case}: plan an office move.", *listed, request])


def winner(plans: list[Plan], votes: list[dict[str, Any]]) -> Plan:
    return plans[Counter(vote["choice"] for vote in votes).most_common(1)[0][0] - 1]
