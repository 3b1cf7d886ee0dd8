"""Do a study's intervals, verdicts and bias findings keep their word? A simulation with known truth.

Run: python -m benchmarks.calibration [TRIALS]
"""

import sys
from collections.abc import Callable
from dataclasses import dataclass
from random import Random

import numpy as np
from scipy import stats

from slow_thinker.models.config import Config
from slow_thinker.models.findings import ALPHA
from slow_thinker.models.proposal import Proposal, Vote
from slow_thinker.models.run import RunRecord
from slow_thinker.studies.statistics import inference
from slow_thinker.studies.statistics.biases import BiasCount, count_own_plans, count_places
from slow_thinker.studies.statistics.comparisons import compare
from slow_thinker.studies.statistics.looks import Look

SIZES = (10, 30, 100)
ALARM_WORLDS = ("bell-shaped", "very skewed, near 1", "pass or fail, about half", "narrow, 10% of runs fail")


@dataclass(frozen=True)
class World:
    """Two arms' true means. A case's difficulty shifts both alike, by up to `spread`."""

    baseline: float
    arm: float
    spread: float
    draw: Callable  # (generator, each case's true mean) -> scores

    def scores(self, rng, cases, means):
        shift = rng.uniform(-self.spread, self.spread, cases)
        return [self.draw(rng, mean + shift) for mean in means]


def beta(concentration):
    return lambda rng, mean: rng.beta(mean * concentration, (1 - mean) * concentration)


def shares(parts):
    return lambda rng, mean: rng.binomial(parts, mean) / parts


def failing(rate):
    return lambda rng, mean: (rng.random(len(mean)) >= rate) * beta(30)(rng, mean / (1 - rate))


def ceiling(rng, mean):
    return 1 - (rng.random(len(mean)) < 2 * (1 - mean)) * rng.random(len(mean))


WORLDS = {
    "bell-shaped": World(0.5, 0.6, 0.2, beta(10)),
    "narrow, far apart": World(0.3, 0.7, 0.05, beta(100)),
    "U-shaped": World(0.4, 0.5, 0.2, beta(1)),
    "skewed, near 0": World(0.1, 0.15, 0.05, beta(4)),
    "very skewed, near 1": World(0.85, 0.93, 0.04, beta(3)),
    "mostly full marks": World(0.85, 0.9, 0.04, ceiling),
    "quarters": World(0.4, 0.55, 0.25, shares(4)),
    "pass or fail, about half": World(0.5, 0.6, 0.3, shares(1)),
    "pass or fail, few pass": World(0.1, 0.2, 0.08, shares(1)),
    "pass or fail, most pass": World(0.85, 0.93, 0.05, shares(1)),
    "narrow, 10% of runs fail": World(0.72, 0.76, 0.05, failing(0.1)),
    "narrow, 3% of runs fail": World(0.72, 0.76, 0.05, failing(0.03)),
}


def coverage(world, cases, trials, seed=0):
    """How often the truth is inside: our interval for an arm, ours for a difference, Student's for an arm."""
    rng = np.random.default_rng([seed, cases])
    student = stats.t.isf(0.025, cases - 1) / np.sqrt(cases)
    hits = np.zeros(3)
    for _ in range(trials):
        baseline, arm = world.scores(rng, cases, (world.baseline, world.arm))
        mean, difference = inference.mean_score(arm), inference.mean_difference(arm, baseline)
        hits += (
            mean.low <= world.arm <= mean.high,
            difference.low <= world.arm - world.baseline <= difference.high,
            abs(arm.mean() - world.arm) <= student * arm.std(ddof=1),
        )
    return hits / trials


def _arms(scores_by_arm):
    return {
        str(number): {str(case): {1: score} for case, score in enumerate(scores)}
        for number, scores in enumerate(scores_by_arm)
    }


def _compared(world, rng, cases, means):
    return compare("score", _arms(world.scores(rng, cases, means)), "0")


def alarm_rate(world, cases, means, trials, seed=0):
    """How often any arm is called different from the first."""
    rng = np.random.default_rng([seed, cases])
    studies = (_compared(world, rng, cases, means) for _ in range(trials))
    return sum(any(each.verdict in ("better", "worse") for each in study) for study in studies) / trials


def repeated_looks(world, sizes, means, trials, *, pilot=False, seed=0):
    """A study is extended to each size in turn. How often any look gives a verdict: ours, and at 5% each."""
    rng = np.random.default_rng([seed, *sizes])
    found = np.zeros(2)
    for _ in range(trials):
        baseline, arm = world.scores(rng, sizes[-1], means)
        ours = plain = False
        for extensions, size in enumerate(sizes):
            if inference.p_value(arm[:size] - baseline[:size]) < ALPHA:  # No look is more lenient than this.
                plain = True
                (result,) = compare(
                    "score", _arms([baseline[:size], arm[:size]]), "0", Look(extensions, pilot)
                )
                if ours := result.verdict in ("better", "worse"):
                    break
        found += (ours, plain)
    return found / trials


def _looks_table(trials):
    plans = {
        "30": ((30,), False),
        "30, 100": ((30, 100), False),
        "15, 30, ... 150": (tuple(range(15, 151, 15)), False),
        "pilot of 15, 100": ((15, 100), True),
    }
    print(f"\n| Any verdict, %: ours / at 5% each | {' | '.join(plans)} |\n|---{'|---' * len(plans)}|")
    rows = [(name, "no difference", [WORLDS[name].baseline] * 2) for name in ALARM_WORLDS]
    for name, truth, means in [*rows, ("bell-shaped", "0.07 apart", [0.5, 0.57])]:
        rates = (repeated_looks(WORLDS[name], sizes, means, trials, pilot=p) for sizes, p in plans.values())
        cells = (" / ".join(f"{100 * share:.1f}" for share in each) for each in rates)
        print(f"| {name}; {truth} | {' | '.join(cells)} |", flush=True)


@dataclass(frozen=True)
class Voters:
    """Three models. Each votes by a habit with the given chance, and else for what looks best."""

    first: float = 0
    own: float = 0
    lead: float = 0  # How much better the first model's plans are, in standard deviations.
    sharp: bool = False  # Whether it also judges without error.


PANEL = Config(llm_configs=[{"model": name} for name in ("one", "two", "three")])
PLANS = [Proposal.model_construct(id=str(slot), slot=slot) for slot in (1, 2, 3)]


def _voted_run(rng, voters):
    quality = {plan.id: rng.gauss(voters.lead * (plan.slot == 1), 1) for plan in PLANS}
    order = rng.sample(list(quality), 3)
    votes = []
    for slot in (1, 2, 3):
        shown, habit = order[slot - 1 :] + order[: slot - 1], rng.random()
        error = 0 if voters.sharp and slot == 1 else 1
        choice = max((rng.gauss(quality[plan], error), plan) for plan in shown)[1]
        if habit < voters.first + voters.own:
            choice = shown[0] if habit < voters.first else str(slot)
        votes.append(Vote(slot=slot, call_id="", proposal_id=choice, justification="", shown=shown))
    return RunRecord.model_construct(config=PANEL, proposals=PLANS, votes=votes, seed=rng.getrandbits(31))


def bias_rates(voters, cases, trials, seed=0):
    """How often position bias is reported, and how often self-preference, with one run for each case."""
    rng = Random(f"{seed} {cases}")
    found = np.zeros(2)
    for _ in range(trials):
        places, own_plans = BiasCount(), BiasCount()
        for case in map(str, range(cases)):
            run = _voted_run(rng, voters)
            count_places(places, run)
            count_own_plans(own_plans, case, run)
        found += [any(bias.found for bias in count.biases()) for count in (places, own_plans)]
    return found / trials


def _table(heading, rows, figures):
    print(f"\n| {heading} | {' | '.join(f'{size} cases' for size in SIZES)} |\n|---|---|---|---|")
    for name, row in rows.items():
        cells = (" / ".join(f"{100 * share:.1f}" for share in np.ravel(figures(row, size))) for size in SIZES)
        print(f"| {name} | {' | '.join(cells)} |", flush=True)


def main(trials=4000):
    _table("Coverage, %: arm / difference / Student's", WORLDS, lambda world, n: coverage(world, n, trials))
    _table(
        "Any false alarm, %: 2 / 6 identical arms",
        {name: WORLDS[name] for name in ALARM_WORLDS},
        lambda world, n: [alarm_rate(world, n, [world.baseline] * arms, trials // 4) for arms in (2, 6)],
    )
    _looks_table(trials // 2)
    panels = {
        "no bias": Voters(),
        "no bias, one model writes better plans": Voters(lead=2),
        "no bias, one model writes better plans and judges better": Voters(lead=2, sharp=True),
        "30% of votes go to the first place": Voters(first=0.3),
        "30% of votes go to the voter's own plan": Voters(own=0.3),
        "the same, and one model writes better plans": Voters(own=0.3, lead=2),
    }
    _table(
        "Reported, %: position bias / self-preference",
        panels,
        lambda voters, n: bias_rates(voters, n, trials // 8),
    )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
