"""Stand-in analysts and judges with known tastes."""

import re

from tests.support.standin_answers import plan

QUALITY = {"m1": 1, "m2": 3, "m3": 2}  # Of each model's first draft. A refinement is 2 better.


def qualities(seen):
    """Of the plans in a prompt, in the order shown."""
    return [int(each) for each in re.findall(r"Scope the work of grade (\d)", seen.text)]


def answer(seen, grades):
    """What an assessor says if it sees these grades in the plans shown."""
    by_key = {f"proposal_{number}": grade for number, grade in enumerate(grades, 1)}
    best_first = sorted(range(1, len(grades) + 1), key=lambda number: -grades[number - 1])
    criteria = seen.schema.get("$defs", {}).get("marks", {}).get("properties", {})
    whole = {
        "justification": "By grade.",
        "scores": {key: dict.fromkeys(criteria, grade) for key, grade in by_key.items()},
        "comments": {key: f"It is of grade {grade}." for key, grade in by_key.items()},
        "faults": {key: [f"Fault {n} of grade {g}." for n in range(5 - g)] for key, g in by_key.items()},
        "ranking": best_first,
        "better": best_first[0],
    }
    return {key: whole[key] for key in seen.schema["properties"]}


def discerning(seen):
    """Proposers write plans of known grades, voters choose the worst, and assessors see the truth."""
    grades = qualities(seen)
    if seen.schema_name == "proposal":
        written = plan(f"of grade {QUALITY[seen.model] + (2 if grades else 0)}")
        written["steps"][2]["description"] = f"Reviewed by openai/{seen.model}."
        return written | {"reasoning": "A private thought."}
    if seen.schema_name == "vote":
        return {"justification": "A voter's words.", "choice": grades.index(min(grades)) + 1}
    return answer(seen, grades)


def biased(seen):
    """Assessors like whatever comes first."""
    if seen.schema_name in ("proposal", "vote"):
        return discerning(seen)
    return answer(seen, [5 - place for place in range(len(qualities(seen)))])


def grade_of(run, proposal_id):
    return next(int(each.steps[0].title[-1]) for each in run.proposals if each.id == proposal_id)
