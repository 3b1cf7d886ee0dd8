"""One label everywhere: slot 1 is agent P1 and letter A, in every round and view."""

from collections.abc import Sequence
from string import ascii_uppercase

from slow_thinker.models.proposal import Step
from slow_thinker.models.run import StudyCell


def agent(slot: int) -> str:
    return f"P{slot}"


def letter(slot: int) -> str:
    return ascii_uppercase[slot - 1]


def voter(slot: int) -> str:
    return f"V{slot}"


def caller(stage: str, slot: int) -> str:
    """Who makes a call: "P2", "V1", or for any other stage "rank #1"."""
    return {"propose": agent(slot), "vote": voter(slot)}.get(stage, f"{stage} #{slot}")


def call_name(stage: str, round_number: int, slot: int) -> str:
    """The name of a call in the console and in the Prefect UI, such as "propose r1 P2"."""
    if stage == "propose":
        return f"propose r{round_number} {agent(slot)}"
    if stage == "vote":
        return f"vote {voter(slot)}"
    if stage == "rewrite":
        return f"rewrite {agent(slot)}"
    if stage == "ask":
        return stage
    return f"{stage} r{round_number} #{slot}"


def cell_suffix(cell: StudyCell | None) -> str:
    """Tells apart the tasks of a study's runs in the Prefect UI."""
    return f" · {cell.case} · {cell.arm} #{cell.repeat}" if cell else ""


def prerequisites(steps: Sequence[Step]) -> dict[str, list[int]]:
    """For each step, by id, the numbers of the steps that it depends on."""
    numbers = {step.id: step.number for step in steps}
    return {step.id: [numbers[each] for each in step.depends_on if each in numbers] for step in steps}
