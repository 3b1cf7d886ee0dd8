"""The presets against two classic rounds: time and cost per plan, counted at the simulated provider."""

from dataclasses import dataclass
from statistics import mean
from typing import Any

from benchmarks import workload
from benchmarks.workload import OUTPUT_PRICE, SimulatedPanel, compare
from tests.support.standin import StandIn

RUNS, CLOCK = 20, 8
# For each preset: the most that it may take, and cost.
TARGETS = {"lean": (1.0, 0.5), "thorough": (None, 1.25)}


@dataclass(frozen=True)
class PerPlan:
    seconds: float
    cost: float  # In thousands of input tokens.


def measure(**settings: Any) -> PerPlan:
    panel = SimulatedPanel(CLOCK)
    with StandIn(panel) as provider:
        models = [provider.llm(f"m{slot}") for slot in (1, 2, 3)]
        base = {"llm_configs": models, "seed": 1, "generate_report": False, **settings}
        workload.product("study", workload.study(base, RUNS))
    seconds = mean(max(moments) - min(moments) for moments in panel.spans.values()) * CLOCK
    return PerPlan(seconds, (provider.input_tokens + OUTPUT_PRICE * provider.output_tokens) / RUNS / 1000)


def main() -> None:
    print(f"Presets against two classic rounds, mean of {RUNS} runs (recorded replies, no caching discount)")
    with workload.scratch_home():
        classic = measure(refinement_rounds=2)
        for protocol, (most_time, most_cost) in TARGETS.items():
            preset = measure(protocol=protocol)
            compare(f"{protocol}: time", preset.seconds, classic.seconds, "s", most_time)
            compare(f"{protocol}: cost", preset.cost, classic.cost, "k tokens", most_cost)


if __name__ == "__main__":
    main()
