"""Blocksworld: restack blocks, one at a time, in the fewest moves."""

import re
from collections.abc import Sequence
from functools import cached_property
from random import Random
from typing import Literal, Self

from pydantic import Field, model_validator

from slow_thinker.models.grade import Grade
from slow_thinker.models.proposal import Step
from slow_thinker.puzzles.base import Name, Puzzle, read

COLOURS = ("red", "blue", "green", "yellow", "white", "black", "orange", "purple", "brown", "pink")
TABLE = "table"
MAX_BLOCKS = 20  # The search for the optimum grows exponentially.

State = dict[str, str]  # Each block -> what it is on.


class Blocksworld(Puzzle):
    kind: Literal["blocksworld"] = "blocksworld"
    start: dict[Name, Name] = Field(min_length=1, max_length=MAX_BLOCKS)
    goal: dict[Name, Name]  # A block that is left out may end anywhere.

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if any(name == TABLE or not name.islower() for name in self.start):
            raise ValueError("blocks should be named in lower case, and none “table”")
        if unknown := [block for block in self.goal if block not in self.start]:
            raise ValueError(f"the goal names {unknown[0]}, which isn't in start")
        for state in (self.start, dict.fromkeys(self.start, TABLE) | self.goal):
            supports = [below for below in state.values() if below != TABLE]
            if len(set(supports)) < len(supports) or len(_settled(state, state)) < len(state):
                raise ValueError("the blocks should form towers that stand on the table")
        return self

    @classmethod
    def draw(cls, random: Random, difficulty: int) -> Self:
        """The best plan has one move more than the difficulty."""
        blocks = random.sample(COLOURS, 3 + difficulty // 2)
        while True:
            start, goal = _towers(random, blocks), _towers(random, blocks)
            if moves_needed(start, goal) == difficulty + 1:
                return cls(start=start, goal=goal)

    @cached_property
    def optimum(self) -> int:
        return moves_needed(self.start, self.goal)

    def task(self) -> str:
        return "\n".join(
            [
                "Restack these blocks in the fewest moves. Move one block at a time, onto the table or onto"
                " another block. Both blocks must have nothing on top.",
                f"Now: {_described(self.start)}.",
                f"Goal: {_described(self.goal)}.",
                'Write one step per move. A step\'s title is "Move X onto Y", where X is a colour and Y is a'
                " colour or the table.",
            ]
        )

    def copied_titles(self) -> list[str]:
        return [
            f"Move {block} onto {below}" for block, below in self.goal.items() if self.start[block] != below
        ]

    def grade(self, steps: Sequence[Step]) -> Grade:
        """Credit is for how many moves nearer the goal the plan ends. An illegal move changes nothing."""
        state = dict(self.start)
        findings = []
        for step in steps:
            move = read(step, self._move)
            if move is None:
                findings.append(f'Step {step.number}: the title must be "Move X onto Y".')
            elif reason := why_illegal(state, *move):
                findings.append(f"Step {step.number} can't be done: {reason}.")
            else:
                state[move[0]] = move[1]
        if misplaced := [block for block in self.goal if state[block] != self.goal[block]]:
            findings.append(f"In the wrong place at the end: {', '.join(misplaced)}.")
        elif not findings:
            findings.append("The goal is reached, but fewer moves can do it.")
        progress = max(0, self.optimum - moves_needed(state, self.goal))
        return self.credit(progress, len(steps) - progress, findings)

    def _move(self, text: str) -> tuple[str, str] | None:
        things = "|".join([*self.start, TABLE])
        text = re.sub(r"\b(the|block)\b|[^a-z]", " ", text)
        text = re.sub(rf"\b(from|off)(\s+(on|top|of))*\s+({things})\b", " ", text)  # Where it was is known.
        pattern = rf"\b({things})\s+(?:onto|on\s+to|(?:on|to)\s+top\s+of|on|to)\s+({things})\b"
        moves: set[tuple[str, str]] = set(re.findall(pattern, text))
        if len(moves) != 1:
            return None
        move = moves.pop()
        return move if move[0] != TABLE and set(re.findall(rf"\b({things})\b", text)) == set(move) else None


def why_illegal(state: State, block: str, target: str) -> str | None:
    if block == target:
        return f"{block} can't go onto itself"
    if state[block] == target:
        return f"{block} is already on {_named(target)}"
    for above, below in state.items():
        if below != TABLE and below in (block, target):
            return f"{above} is on top of {below}"
    return None


def moves_needed(state: State, goal: State) -> int:
    """Breadth-first search. Moving a block to its final place is always optimal; failing that, try the table."""
    layer = {tuple(state.items())}
    places = dict.fromkeys(state, TABLE) | goal  # The table is never in the way.
    moves = 0
    while True:
        following = set()
        for current in map(dict, layer):
            settled = _settled(current, goal)
            if len(settled) == len(state):
                return moves
            clear = set(current) - set(current.values())
            movable = sorted(clear - settled)
            ready = {TABLE, *(settled & clear)}
            final = [(block, places[block]) for block in movable if places[block] in ready]
            options = final[:1] or [(block, TABLE) for block in movable if current[block] != TABLE]
            following |= {tuple((current | {block: target}).items()) for block, target in options}
        layer = following
        moves += 1


def _settled(state: State, goal: State) -> set[str]:
    """The blocks that need never move: each is in a place that the goal allows, as is all beneath it."""
    reserved = set(goal.values()) - {TABLE}
    placed = {
        block
        for block, below in state.items()
        if (below == goal[block] if block in goal else below not in reserved)
    }
    settled = {TABLE}
    while more := {block for block in placed - settled if state[block] in settled}:
        settled |= more
    return settled - {TABLE}


def _towers(random: Random, blocks: list[str]) -> State:
    state, below = {}, TABLE
    for block in random.sample(blocks, len(blocks)):
        state[block] = TABLE if random.random() < 0.3 else below
        below = block
    return {block: state[block] for block in blocks}


def _named(thing: str) -> str:
    return "the table" if thing == TABLE else thing


def _described(state: State) -> str:
    return ", ".join(f"{block} on {_named(below)}" for block, below in state.items())
