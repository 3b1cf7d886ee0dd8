"""Project scheduling: order one crew's jobs so that the most meet their deadlines."""

from collections.abc import Sequence
from functools import cached_property
from random import Random
from typing import Literal, Self

from pydantic import Field, model_validator

from slow_thinker.models.base import Settings
from slow_thinker.models.grade import Grade
from slow_thinker.models.proposal import Step
from slow_thinker.puzzles.base import EASY, Name, Puzzle, only_name, read, require_distinct

JOBS = (
    *("Painting", "Wiring", "Plumbing", "Roofing", "Tiling", "Fencing", "Paving", "Flooring"),
    *("Heating", "Glazing", "Plastering", "Sanding", "Digging", "Planting"),
)


class Job(Settings):
    name: Name
    days: int = Field(ge=1, le=1000)
    due: int = Field(ge=1, le=100_000)
    needs: tuple[Name, ...] = ()


class Scheduling(Puzzle):
    kind: Literal["scheduling"] = "scheduling"
    jobs: list[Job] = Field(min_length=1, max_length=len(JOBS))

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        names = [job.name for job in self.jobs]
        require_distinct(names)
        if any(need not in names for job in self.jobs for need in job.needs):
            raise ValueError("a job needs one that isn't listed")
        return self

    @classmethod
    def draw(cls, random: Random, difficulty: int) -> Self:
        """Deadlines fit a hidden order. On harder tasks some are then cut, so not all can be met."""
        names = random.sample(JOBS, difficulty + 3)
        dependent = random.sample(range(1, len(names)), 1 + difficulty // 2)
        cut = random.sample(range(len(names)), max(0, difficulty - EASY + 1) // 2)
        jobs, day = [], 0
        for index, name in enumerate(names):
            days = random.randint(1, 2 + difficulty // 2)
            day += days
            due = random.randint(days, day) if index in cut else day + random.randint(0, 2)
            needs = (random.choice(names[:index]),) if index in dependent else ()
            jobs.append(Job(name=name, days=days, due=due, needs=needs))
        random.shuffle(jobs)
        return cls(jobs=jobs)

    @cached_property
    def optimum(self) -> int:
        """Dynamic programming over sets of finished jobs: a set fixes the day, so keep its best on-time count."""
        bits = {job.name: 1 << index for index, job in enumerate(self.jobs)}
        rules = [(bits[job.name], sum(bits[need] for need in set(job.needs)), job) for job in self.jobs]
        reached = {0: (0, 0)}  # Finished jobs -> (jobs on time, day).
        for finished in range(1 << len(self.jobs)):
            if finished not in reached:
                continue
            on_time, day = reached[finished]
            for bit, needs, job in rules:
                if not finished & bit and finished & needs == needs:
                    after = (on_time + (day + job.days <= job.due), day + job.days)
                    reached[finished | bit] = max(after, reached.get(finished | bit, after))
        return max(reached.values())[0]

    def task(self) -> str:
        lines = [
            f"- {job.name}: takes {job.days} day{'s' * (job.days > 1)}, due by day {job.due}"
            + (f", only after {' and '.join(job.needs)}" if job.needs else "")
            for job in self.jobs
        ]
        return "\n".join(
            [
                "One crew does these jobs, one after another, starting on day 1."
                " Order them so that as many as possible end by their due day.",
                *lines,
                "Write one step per job, in the order of work. A step's title is only the job's name.",
            ]
        )

    def copied_titles(self) -> list[str]:
        return [job.name for job in self.jobs]

    def grade(self, steps: Sequence[Step]) -> Grade:
        jobs = {job.name: job for job in self.jobs}
        finished: set[str] = set()
        tried: set[str] = set()
        findings = []
        day = on_time = 0
        for step in steps:
            name = read(step, lambda text: only_name(text, jobs))
            if name is None:
                findings.append(f"Step {step.number}: the title must be one job's name.")
                continue
            job = jobs[name]
            tried.add(name)
            day += job.days
            if name in finished:
                findings.append(f"Step {step.number} repeats {name}.")
            elif unmet := [need for need in job.needs if need not in finished]:
                findings.append(f"{name} can't start: {unmet[0]} isn't done yet.")
            else:
                finished.add(name)
                on_time += day <= job.due
                if day > job.due:
                    findings.append(f"{name} ends on day {day} but is due by day {job.due}.")
        if missing := [name for name in jobs if name not in tried]:
            findings.append(f"Not in the plan: {', '.join(missing)}.")
        return self.credit(on_time, len(steps) - len(finished), findings)
