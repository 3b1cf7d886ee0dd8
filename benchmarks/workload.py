"""The simulated panel that the benchmarks call, and running the product against it."""

import json
import os
import random
import re
import subprocess
import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from tests.support.commands import PROGRAM
from tests.support.standin import Answer, Seen, StandIn

SLOTS, ROUNDS, STEPS = 5, 2, 15
CALLS = SLOTS * (ROUNDS + 1) + SLOTS
OUTPUT_PRICE = 5  # Times that of input.
_WORDS = [
    "review",
    "owner",
    "weekly",
    "budget",
    "vendor",
    "deadline",
    "draft",
    "approve",
    "measure",
    "rollout",
    "risk",
    "staff",
    "notify",
    "test",
]
_TITLE = re.compile(r"Step-[0-9a-f]{6}")


def task(number: int) -> str:
    return f"Case {number}: plan the move of a 200-person company to a new office within six months."


def _prose(rng: random.Random, tokens: int) -> str:
    return " ".join(rng.choices(_WORDS, k=tokens))[: tokens * 4].rstrip() + "."


class SimulatedPanel:
    """Writes plans of 15 steps of about 100 tokens, and votes at random. Four characters are a token.

    A refinement takes `carry_over` of its steps from those that it is shown, by reference if it may.
    With a `clock`, a call takes (0.5 s + output at 50 tokens/s) x a lognormal, that many times faster.
    """

    def __init__(self, carry_over: float = 0.7, clock: float | None = None) -> None:
        self.carry_over = carry_over
        self.clock = clock
        self.steps: dict[str, dict[str, str]] = {}
        self.asked: Counter[tuple[str, ...]] = Counter()
        self.spans: dict[str, list[float]] = defaultdict(list)  # When each case's calls began and ended.

    def __call__(self, seen: Seen) -> Answer:
        case = re.findall(r"Case (\d+)", seen.text)[0]
        key = (case, seen.model, seen.schema_name or "")
        self.asked[key] += 1
        # Both protocols meet the same luck on a model's nth call of a case.
        rng = random.Random(f"{key} {self.asked[key]}")
        luck = rng.lognormvariate(0, 0.5)
        content = json.dumps(self._vote(rng, seen) if seen.schema_name == "vote" else self._plan(rng, seen))
        if self.clock is None:
            return Answer(content)
        delay = (0.5 + len(content) / 4 / 50) * luck / self.clock
        self.spans[case] += [seen.at, time.monotonic() + delay]
        return Answer(content, delay=delay)

    def _vote(self, rng: random.Random, seen: Seen) -> dict[str, Any]:
        return {
            "justification": _prose(rng, 100),
            "choice": rng.choice(seen.schema["properties"]["choice"]["enum"]),
        }

    def _plan(self, rng: random.Random, seen: Seen) -> dict[str, Any]:
        shown = sorted(set(_TITLE.findall(seen.text)))
        labels = {
            name: label for label, name in re.findall(rf"^\[(S\d+)\] ({_TITLE.pattern})", seen.text, re.M)
        }
        kept = rng.sample(shown, int(STEPS * self.carry_over + rng.random())) if shown else []
        steps = [{"keep": labels[name]} if '"keep"' in seen.text else self.steps[name] for name in kept]
        for _ in range(STEPS - len(kept)):
            name = f"Step-{rng.getrandbits(24):06x}"
            self.steps[name] = {"title": f"{name} {_prose(rng, 7)}", "description": _prose(rng, 75)}
            steps.append(self.steps[name])
        rng.shuffle(steps)
        return {
            "reasoning": _prose(rng, 100),
            "steps": [{"id": n, **step, "depends_on": [n - 1] * (n > 1)} for n, step in enumerate(steps, 1)],
            "success_metrics": [_prose(rng, 15) for _ in range(3)],
            "estimated_complexity": "medium",
        }


def base(provider: StandIn, **settings: Any) -> dict[str, Any]:
    models = [provider.llm(f"m{slot}") for slot in range(1, SLOTS + 1)]
    return {"llm_configs": models, "refinement_rounds": ROUNDS, **settings}


def study(provider: StandIn, runs: int, at_once: int, **settings: Any) -> str:
    cases = [{"task": task(number)} for number in range(runs)]
    return json.dumps(
        {"name": "bench", "cases": cases, "base": base(provider, **settings), "max_concurrent_runs": at_once}
    )


@contextmanager
def scratch_home() -> Iterator[Path]:
    with TemporaryDirectory(prefix="bench-") as folder:
        os.environ["SLOW_THINKER_HOME"] = folder
        yield Path(folder)


def timed(*command: object, exit_code: int = 0, **options: Any) -> float:
    """Seconds from the start of the process to its end."""
    began = time.monotonic()
    done = subprocess.run([str(each) for each in command], capture_output=True, text=True, **options)
    assert done.returncode == exit_code, done.stdout[-2000:] + done.stderr[-2000:]
    return time.monotonic() - began


def product(*arguments: object, exit_code: int = 0) -> float:
    return timed(PROGRAM, *arguments, exit_code=exit_code)


def compare(name: str, figure: float, baseline: float, unit: str, target: float | None = None) -> None:
    ratio = figure / baseline
    verdict = "" if target is None else f"  target {target:.2f}x: {'met' if ratio <= target else 'MISSED'}"
    print(f"  {name:<52}{figure:>10,.2f} / {baseline:>10,.2f} {unit:<9}{ratio:5.2f}x{verdict}", flush=True)
