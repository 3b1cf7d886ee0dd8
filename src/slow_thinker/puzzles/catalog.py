"""The kinds of puzzle: generating a case of one, and reading a case's `puzzle`."""

import json
from functools import lru_cache
from random import Random

from pydantic import ValidationError

from slow_thinker.models.case import Case, Prompt
from slow_thinker.models.errors import InputError
from slow_thinker.models.grade import Unscored
from slow_thinker.puzzles.base import EASY, Puzzle, steps_titled
from slow_thinker.puzzles.blocksworld import Blocksworld
from slow_thinker.puzzles.meetings import Meetings
from slow_thinker.puzzles.pddl import Pddl
from slow_thinker.puzzles.scheduling import Scheduling

KINDS: dict[str, type[Puzzle]] = {"scheduling": Scheduling, "meetings": Meetings, "blocksworld": Blocksworld}
FORMATS: dict[str, type[Puzzle | Pddl]] = {**KINDS, "pddl": Pddl}
MAX_DIFFICULTY = 10
MAX_COPY_SCORE = 0.5


def generate(kind: str, difficulty: int, seed: int) -> Case:
    """Copying the task's list earns at most half marks and, on an easy task, more than none."""
    if kind not in KINDS:
        raise InputError(f"There is no kind of task named “{kind}”; choose from {', '.join(KINDS)}.")
    if not 1 <= difficulty <= MAX_DIFFICULTY:
        raise InputError(f"The difficulty should be from 1 to {MAX_DIFFICULTY}, not {difficulty}.")
    random = Random(f"{kind} {difficulty} {seed}")
    while True:
        puzzle = KINDS[kind].draw(random, difficulty)
        copied = puzzle.grade(steps_titled(puzzle.copied_titles())).value
        if copied <= MAX_COPY_SCORE and (copied > 0 or difficulty > EASY):
            return Case(
                title=f"{kind.capitalize()}, difficulty {difficulty}, seed {seed}",
                task=f"{puzzle.task()} Add no other steps. Keep each description under six words.",
                puzzle=puzzle.model_dump(mode="json", exclude_none=True),
            )


def puzzle_of(prompt: Prompt) -> Puzzle | Pddl:
    try:
        if prompt.puzzle is None:
            raise ValueError("has no puzzle")
        return _parsed(json.dumps(prompt.puzzle))
    except Unscored as error:
        raise Unscored(f"The case “{prompt.name}” can't be checked. {error}") from None
    except ValueError as error:
        raise Unscored(
            f"The case “{prompt.name}” {error}. Write its `puzzle` as docs/evaluation.md describes, make cases"
            " with `slow-thinker cases generate scheduling`, or use another type of evaluator."
        ) from None


@lru_cache(maxsize=256)  # Keeps the optimum, or the parsed PDDL, for the case's other proposals.
def _parsed(text: str) -> Puzzle | Pddl:
    data = json.loads(text)
    kind = FORMATS.get(str(data.get("kind")))
    if kind is None:
        raise ValueError(f"has a puzzle whose kind is none of {', '.join(FORMATS)}")
    try:
        puzzle = kind.model_validate(data)
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, ("puzzle", *first["loc"])))
        raise ValueError(f"has a malformed puzzle ({place}: {first['msg']})") from None
    if puzzle.simulator.starts_solved if isinstance(puzzle, Pddl) else not puzzle.optimum:
        raise ValueError("has a puzzle in which there is nothing to achieve")
    return puzzle
