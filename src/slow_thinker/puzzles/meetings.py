"""Meeting planning: meet as many people as their free hours and the travel between them allow."""

import re
from collections.abc import Sequence
from functools import cached_property
from itertools import product
from random import Random
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from slow_thinker.models.base import Settings
from slow_thinker.models.grade import Grade
from slow_thinker.models.proposal import Step
from slow_thinker.puzzles.base import EASY, Name, Puzzle, only_name, read, require_distinct

PEOPLE = (
    *("Ana", "Ben", "Chen", "Dara", "Emil", "Fay", "Gus"),
    *("Hana", "Ivan", "Jade", "Kofi", "Lena", "Omar"),
)
PLACES = ("office", "library", "station")
DAY_STARTS = 9 * 60

_TIME = re.compile(r"(?<![\d:])(\d{1,2})(?:[:.]([0-5]\d))?(?!\d|:\d)(?:\s?([ap])\.?m\b\.?)?")
_RANGE_JOINT = re.compile(r"\s*(-|\u2013|\u2014|to|until)\s*")


Minutes = Annotated[int, Field(ge=0, le=1440, strict=True)]
Place = Annotated[str, Field(min_length=1, max_length=100)]


class Person(Settings):
    """Times are minutes after midnight."""

    name: Name
    free_from: int = Field(ge=0, le=1440)
    free_until: int = Field(ge=0, le=1440)
    minutes: int = Field(ge=1, le=1440)
    place: Place


class Meetings(Puzzle):
    kind: Literal["meetings"] = "meetings"
    people: list[Person] = Field(min_length=1, max_length=len(PEOPLE))
    travel_minutes: int | None = Field(default=None, ge=0, le=1440)  # Between any two places.
    travel: dict[Place, dict[Place, Minutes]] | None = None  # From -> to -> minutes.
    start_place: Place | None = None
    start_time: Minutes | None = None

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        require_distinct([person.name for person in self.people])
        if (self.travel is None) == (self.travel_minutes is None):
            raise ValueError("give either travel_minutes or travel")
        if self.start_place and self.start_time is None:
            raise ValueError("start_place needs start_time")
        if self.travel is not None:
            places = [person.place for person in self.people]
            for origin, destination in product(filter(None, [self.start_place, *places]), places):
                if origin != destination and destination not in self.travel.get(origin, {}):
                    raise ValueError(f"travel has no time from {origin} to {destination}")
        return self

    @classmethod
    def draw(cls, random: Random, difficulty: int) -> Self:
        """Easy tasks have whole hours and one place."""
        easy = difficulty <= EASY
        names = random.sample(PEOPLE, difficulty + 3)
        unit = 60 if easy else 30
        people = []
        for name in names:
            minutes = 60 if easy else random.choice((30, 60, 90))
            free_from = DAY_STARTS + unit * random.randrange(len(names) - 1 if easy else len(names) + 3)
            free_until = free_from + minutes + unit * random.randint(0, 2 if easy else 5)
            place = PLACES[0] if easy else random.choice(PLACES)
            people.append(
                Person(name=name, free_from=free_from, free_until=free_until, minutes=minutes, place=place)
            )
        return cls(people=people, travel_minutes=0 if easy else 30)

    def _travel(self, last: Person | None, following: Person) -> int:
        origin = last.place if last else self.start_place
        if origin is None or origin == following.place:
            return 0
        return self.travel[origin][following.place] if self.travel else self.travel_minutes or 0

    @cached_property
    def optimum(self) -> int:
        """Dynamic programming: the earliest end time for each (set of people met, last person)."""
        ends: dict[tuple[int, int | None], int] = {(0, None): self.start_time or 0}
        met_count = -1
        while ends:
            met_count += 1
            longer: dict[tuple[int, int | None], int] = {}
            for (met, last), now in ends.items():
                for index, person in enumerate(self.people):
                    if met >> index & 1:
                        continue
                    arrival = now + self._travel(None if last is None else self.people[last], person)
                    end = max(arrival, person.free_from) + person.minutes
                    key = (met | 1 << index, index)
                    if end <= longer.get(key, person.free_until):
                        longer[key] = end
            ends = longer
        return met_count

    def task(self) -> str:
        lines = [
            f"- {person.name}: free {clock(person.free_from)} to {clock(person.free_until)}"
            + (f" at the {person.place}, needs {person.minutes} minutes" if self.travel_minutes else "")
            for person in self.people
        ]
        rule = (
            f"Going from one place to another takes {self.travel_minutes} minutes."
            if self.travel_minutes
            else f"Each meeting lasts {self.people[0].minutes} minutes."
        )
        return "\n".join(
            [
                f"Meet as many of these people as you can, one at a time, while they are free. {rule}",
                *lines,
                "Write one step per meeting, and leave out anyone who doesn't fit."
                f' A step\'s title is the name and the start time, like "{self.copied_titles()[0]}".',
            ]
        )

    def copied_titles(self) -> list[str]:
        return [f"Meet {person.name} at {clock(person.free_from)}" for person in self.people]

    def grade(self, steps: Sequence[Step]) -> Grade:
        people = {person.name: person for person in self.people}
        asked, findings = [], []
        for step in steps:
            if meeting := read(step, self._meeting):
                asked.append(meeting)
            else:
                findings.append(f'Step {step.number}: the title must be "Meet NAME at HH:MM".')
        met: list[str] = []
        now = self.start_time or 0
        for start, name in sorted(asked, key=lambda meeting: meeting[0]):
            person, last = people[name], people[met[-1]] if met else None
            if name in met:
                findings.append(f"{name} is met twice.")
            elif not person.free_from <= start <= person.free_until - person.minutes:
                findings.append(f"{name} isn't free from {clock(start)} to {clock(start + person.minutes)}.")
            elif last is None and start < (arrival := now + self._travel(None, person)):
                findings.append(f"{name} can't be reached before {clock(arrival)}.")
            elif start < now + self._travel(last, person):
                clash = "overlaps" if start < now else "leaves no time to travel from"
                findings.append(f"Meeting {name} at {clock(start)} {clash} the meeting with {met[-1]}.")
            else:
                met.append(name)
                now = start + person.minutes
        if len(met) < self.optimum:
            findings.append("More people can be met.")
        return self.credit(len(met), len(steps) - len(met), findings)

    def _meeting(self, text: str) -> tuple[int, str] | None:
        name, starts = only_name(text, (person.name for person in self.people)), _start_times(text)
        return (starts.pop(), name) if name and len(starts) == 1 else None


def clock(minutes: int) -> str:
    return f"{minutes // 60}:{minutes % 60:02}"


def _start_times(text: str) -> set[int]:
    """Every time of day in the text but the end of a range. A bare number is a time only after "at"."""
    starts = set()
    last_end = None
    for found in _TIME.finditer(text):
        hour, minute, half = found.groups()
        if not (minute or half or text[: found.start()].endswith(" at ")):
            if _RANGE_JOINT.match(text, found.end()) and not text[: found.start()].endswith("step "):
                last_end = found.end()  # "9 to 10 am" has no clear start, but 10 am is not it.
            continue
        if last_end is None or not _RANGE_JOINT.fullmatch(text, last_end, found.start()):
            hours = int(hour) % 12 + 12 * (half == "p") if half and int(hour) <= 12 else int(hour)
            starts.add(hours * 60 + int(minute or 0))
        last_end = found.end()
    return starts
