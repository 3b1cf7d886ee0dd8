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

from tests.support.commands import PROGRAM, write_json
from tests.support.recorded import NAMES, Recording
from tests.support.standin import Answer, Seen, StandIn

SLOTS, ROUNDS = 5, 2
CALLS = SLOTS * (ROUNDS + 1) + SLOTS
OUTPUT_PRICE = 5  # Times that of input.
RECORDINGS = [Recording(name).data for name in NAMES if name.endswith("-structured")]


def _recording(number: int) -> dict[str, Any]:
    return RECORDINGS[number % len(RECORDINGS)]


def task(number: int) -> str:
    return f"Case {number}: {_recording(number)['case']['task']}"


def case(number: int) -> dict[str, Any]:
    return _recording(number)["case"] | {"task": task(number)}


class SimulatedPanel:
    """Answers with recorded plans and votes, so that prompts and replies have real sizes. Four characters are a token.

    A plan comes from the recorded round after that of the plans in its prompt, or from the last one.
    With a `clock`, a call takes (0.5 s + output at 50 tokens/s) x a lognormal, that many times faster.
    """

    def __init__(self, clock: float | None = None) -> None:
        self.clock = clock
        self.asked: Counter[tuple[int, str, str | None]] = Counter()
        self.spans: dict[int, list[float]] = defaultdict(list)  # When each case's calls began and ended.

    def __call__(self, seen: Seen) -> Answer:
        number = int(re.findall(r"Case (\d+)", seen.text)[0])
        key = (number, seen.model, seen.schema_name)
        self.asked[key] += 1
        # All recipes meet the same luck on a model's nth call of a case.
        rng = random.Random(f"{key} {self.asked[key]}")
        luck = rng.lognormvariate(0, 0.5)
        write = _vote if seen.schema_name == "vote" else _plan
        content = json.dumps(write(rng, seen, _recording(number)), ensure_ascii=False)
        if self.clock is None:
            return Answer(content)
        delay = (0.5 + len(content) / 4 / 50) * luck / self.clock
        self.spans[number] += [seen.at, time.monotonic() + delay]
        return Answer(content, delay=delay)


def _vote(rng: random.Random, seen: Seen, recording: dict[str, Any]) -> dict[str, Any]:
    places = seen.schema["properties"]["choice"]["enum"]
    vote = rng.choice(recording["votes"])["reply"]
    flaws = [flaw for flaw in vote["flaws"] if flaw["proposal"] in places]
    return vote | {"flaws": flaws, "choice": rng.choice(places)}


def _plan(rng: random.Random, seen: Seen, recording: dict[str, Any]) -> dict[str, Any]:
    rounds_read = map(int, re.findall(r"Version-(\d)", seen.text))
    number = min(max(rounds_read, default=-1) + 1, recording["proposals"][-1]["round"])
    plan = rng.choice([each for each in recording["proposals"] if each["round"] == number])["reply"]
    steps = [step | {"continues": []} for step in plan["steps"]]
    plan = plan | {"summary": f"Version-{number}. {plan['summary']}", "steps": steps}
    if "flaw_answers" in seen.schema["properties"]:
        flaws = [flaw for vote in recording["votes"] for flaw in vote["reply"]["flaws"]]
        plan["flaw_answers"] = [
            {"flaw": n, "fixed": True, "note": flaw["fix"]} for n, flaw in enumerate(flaws, 1)
        ]
    return plan


def base(provider: StandIn, **settings: Any) -> dict[str, Any]:
    models = [provider.llm(f"m{slot}") for slot in range(1, SLOTS + 1)]
    return {"llm_configs": models, "refinement_rounds": ROUNDS, **settings}


def study(settings: dict[str, Any], runs: int) -> Path:
    """A study's file, with all of its runs at once."""
    design = {
        "name": "bench",
        "cases": list(map(case, range(runs))),
        "base": settings,
        "max_concurrent_runs": runs,
    }
    return Path(write_json(Path(os.environ["SLOW_THINKER_HOME"], "study.json"), design))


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
