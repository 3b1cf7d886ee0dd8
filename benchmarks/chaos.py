"""A study under failing calls and kill -9, against the same study left in peace."""

import json
import os
import random
import threading
import time
from collections import Counter
from dataclasses import dataclass, field

from benchmarks import workload
from slow_thinker.models.call import Call
from slow_thinker.models.run import RunRecord
from slow_thinker.runtime.orchestration.server import TemporaryServer
from slow_thinker.store.database import open_store
from slow_thinker.store.records import list_runs, load_run
from tests.support.commands import slow_thinker, start
from tests.support.fork_server import start_fork_server
from tests.support.standin import PRICE, Answer, Seen, StandIn
from tests.support.standin_answers import default_answer

PASSING = [Answer(status=500), Answer(status=529), Answer(status=429), Answer(drop=True), Answer(cut=True)]
OUTAGES = [Answer(status=401), Answer(status=503, headers={"Retry-After": "9999"})]  # They stop their run.
LASTING = [
    Answer("Not JSON at all."),
    Answer('{"steps": [{"id": 1,', finish_reason="length"),
    Answer("", finish_reason="content_filter"),
]
_MOST_OUTAGES = 5  # For one run, which has three stages.
Question = tuple[str, str]  # The model and the prompt.


class FlakyPanel:
    """A fifth of the questions meet a fault. What a question gets in the end depends on the question alone."""

    def __init__(self, seed: int) -> None:
        self.seed = seed
        self.asked: Counter[Question] = Counter()

    def __call__(self, seen: Seen) -> Answer:
        self.asked[seen.model, seen.text] += 1
        rng = random.Random(f"{self.seed} {seen.model} {seen.text}")
        luck, answer = rng.random(), default_answer(seen)
        if seen.schema_name == "vote":
            answer["choice"] = rng.choice(seen.schema["properties"]["choice"]["enum"])
        if luck < 0.1:
            return rng.choice(LASTING)
        if luck < 0.12 and self.asked[seen.model, seen.text] == 1:
            return rng.choice(OUTAGES)
        if 0.12 <= luck < 0.2 and self.asked[seen.model, seen.text] <= rng.randint(1, 2):
            return rng.choice(PASSING)
        return Answer(answer, delay=rng.uniform(0, 0.2))


@dataclass
class Outcome:
    kills: int = 0
    stops_at_the_budget: int = 0
    stops_for_outages: int = 0
    calls: Counter[str] = field(default_factory=Counter)
    faults: Counter[str] = field(default_factory=Counter)


def _study(provider: StandIn, runs: int, budget_usd: float) -> list[str]:
    base = {
        "llm_configs": [provider.llm(f"m{n}", max_tokens=300) for n in (1, 2, 3)],
        "seed": 7,
        "generate_report": False,
    }
    cases = [{"task": workload.task(number)} for number in range(runs)]
    study = {
        "name": "chaos",
        "cases": cases,
        "base": base,
        "budget_usd": budget_usd,
        "max_concurrent_runs": 12,
    }
    return ["study", json.dumps(study)]


def _stored() -> list[RunRecord]:
    store = open_store()
    return [load_run(store, run.id) for run in list_runs(store)]


def _question(call: Call) -> Question:
    return call.model.removeprefix("openai/"), "\n\n".join(message.content for message in call.prompt)


def _answers(runs: list[RunRecord]) -> list[Call]:
    return [call for run in runs for call in run.calls if call.outcome not in ("failed", "interrupted")]


def _ended_records(runs: list[RunRecord]) -> set[str]:
    kinds = [
        [*r.proposals, *r.votes, *r.rounds, *(c for c in r.calls if c.outcome != "interrupted")] for r in runs
    ]
    return {record.model_dump_json(exclude={"set_aside"}) for records in kinds for record in records}


def _winners(runs: list[RunRecord]) -> dict[str, object]:
    return {
        r.prompt.task: r.plan and (r.plan.decided_by, [step.title for step in r.plan.steps]) for r in runs
    }


def _billed(provider: StandIn) -> float:
    return (
        provider.input_tokens * PRICE["input_per_mtok"] + provider.output_tokens * PRICE["output_per_mtok"]
    ) / 1e6


def run_chaos(runs: int, kills: int, seed: int = 1) -> Outcome:
    with workload.scratch_home(), StandIn(FlakyPanel(seed)) as provider:
        for _ in range(_MOST_OUTAGES):
            if slow_thinker(*_study(provider, runs, 1000)).returncode == 0:
                break
        expected, requests, budget = _winners(_stored()), len(provider.requests), _billed(provider) * 0.7
    rng, outcome, panel = random.Random(seed), Outcome(), FlakyPanel(seed)
    moments = sorted(rng.sample(range(1, int(requests * 0.9)), kills))
    records: set[str] = set()
    asked_when_answered: dict[Question, int] = {}
    with workload.scratch_home(), StandIn(panel) as provider:
        exit_code = None
        while exit_code != 0:
            process = start(*_study(provider, runs, budget))
            threading.Thread(target=process.communicate).start()  # Or a full pipe would stop it.
            kill_at = max(moments[0], len(provider.requests) + 1) if moments else float("inf")
            while process.poll() is None and len(provider.requests) < kill_at:
                time.sleep(0.005)
            time.sleep(rng.uniform(0, 0.15))
            process.kill()
            exit_code = process.wait()
            outcome.stops_for_outages += exit_code == 1
            assert exit_code in (0, 1, 4, -9) and outcome.stops_for_outages < _MOST_OUTAGES, exit_code
            stored = _stored()
            records |= _ended_records(stored)
            for question in map(_question, _answers(stored)):
                asked_when_answered.setdefault(question, panel.asked[question])
            outcome.faults["budgets passed"] += _billed(provider) > budget
            if exit_code == 4:
                outcome.stops_at_the_budget += 1
                budget *= 1.5
            elif exit_code == -9:
                outcome.kills += 1
                moments.pop(0)
    answered = Counter(map(_question, _answers(stored)))
    outcome.calls.update(call.outcome for run in stored for call in run.calls)
    outcome.faults.update(
        {
            "records lost or changed": len(records - _ended_records(stored)),
            "records doubled": sum(times - 1 for times in answered.values())
            + len(stored)
            - len(_winners(stored)),
            "answers requested again": sum(
                panel.asked[q] > times for q, times in asked_when_answered.items()
            ),
            "requests not recorded": max(0, len(provider.requests) - outcome.calls.total()),
            "runs not in a final state": runs - sum(run.status in ("completed", "failed") for run in stored),
            "different winners": sum(_winners(stored).get(task) != won for task, won in expected.items()),
        }
    )
    return outcome


def main() -> None:
    start_fork_server()
    with workload.scratch_home(), TemporaryServer() as server:  # One for all starts, to save time.
        server.wait_until_up()
        os.environ |= {"PREFECT_API_URL": server.url, "PREFECT_API_AUTH_STRING": server.password}
        outcome = run_chaos(runs=200, kills=50)
    print(f"Chaos: 200 runs, {outcome.kills} kills, {outcome.stops_at_the_budget} stops at the budget")
    print(f"  calls: {dict(outcome.calls)}")
    for fault, count in outcome.faults.items():
        print(f"  {fault}: {count}")
    raise SystemExit(outcome.faults.total() > 0)


if __name__ == "__main__":
    main()
