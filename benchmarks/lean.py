"""Lean against classic: time and cost per plan, counted at the simulated provider."""

from dataclasses import dataclass
from statistics import mean
from typing import Any

from benchmarks import workload
from benchmarks.workload import OUTPUT_PRICE, SimulatedPanel, compare
from tests.support.standin import StandIn

RUNS, CLOCK = 30, 4


@dataclass(frozen=True)
class PerPlan:
    seconds: float
    cost: float  # In thousands of input tokens.


def measure(carry_over: float, clock: float = CLOCK, **settings: Any) -> PerPlan:
    panel = SimulatedPanel(carry_over, clock)
    with StandIn(panel) as provider:
        workload.product(
            "study", workload.study(provider, RUNS, RUNS, seed=1, generate_report=False, **settings)
        )
    seconds = mean(max(moments) - min(moments) for moments in panel.spans.values()) * clock
    return PerPlan(seconds, (provider.input_tokens + OUTPUT_PRICE * provider.output_tokens) / RUNS / 1000)


def main() -> None:
    print(f"Lean against classic, mean of {RUNS} runs (simulated provider, no caching discount)")
    with workload.scratch_home():
        classic = measure(0.7)  # It writes every step out, so the share carried over changes nothing.
        for carry_over in (0.7, 0.3, 0.9):
            lean, required = measure(carry_over, protocol="lean"), carry_over == 0.7
            compare(
                f"time, {carry_over:.0%} carried over",
                lean.seconds,
                classic.seconds,
                "s",
                0.55 if required else None,
            )
            compare(
                f"cost, {carry_over:.0%} carried over",
                lean.cost,
                classic.cost,
                "k tokens",
                0.65 if required else None,
            )
        whole = measure(0.7, clock=20, protocol="lean", peer_detail_chars=None)
        compare("cost, 70%, peers' steps read in full", whole.cost, classic.cost, "k tokens")


if __name__ == "__main__":
    main()
