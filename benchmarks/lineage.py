"""How often steps are matched as labelled, and what lineage costs.

`python -m benchmarks.lineage [FILE ...]` also measures further runs in the format of tests/data/recorded.
"""

import sys
import time
import tracemalloc
from itertools import groupby
from pathlib import Path
from random import Random

from slow_thinker.protocol import lineage
from slow_thinker.protocol.lineage.changes import compare
from slow_thinker.protocol.lineage.matching import Matcher, with_previous
from tests.support import rewrites


def of(flags):
    return f"{sum(flags)} of {len(flags)}"


def accuracy(long, short):
    print("| Plans | Agree with the labels | Still match with their source removed |\n|---|---|---|")
    groups = long | {"short plans": [one for each in short.values() for one in each]}
    for name, each in groups.items():
        print(f"| {name} | {of(rewrites.agreement(each))} | {of(rewrites.matches_without_source(each))} |")
    print(f"\nMatches in a plan for another task: {of(rewrites.false_matches(long | short))}")
    merged, left_out = [], []
    for before, after, continues in (one for each in long.values() for one in each):
        changes = compare(before, after, Matcher())
        labels = dict(zip((step.id for step in after.steps), continues, strict=True))
        merged += [step_id in labels[heir.id] for step_id, heir in changes.merged_into.items()]
        gone = [step for step in changes.dropped if step.id not in changes.merged_into]
        left_out += [not any(step.id in each for each in continues) for step in gone]
    print(f"Agree with the labels: {of(merged)} merged steps, {of(left_out)} other dropped steps\n")


def panel(sources, slots, rounds):
    """Plans in which every description differs, and each author has read the whole round before."""
    rng, proposals, shown = Random(0), [], []
    for number in range(rounds + 1):
        for slot in range(1, slots + 1):
            source = rng.choice(rng.choice(sources)[:2])
            steps = [
                {
                    "title": step.title,
                    "description": f"{step.description} {rng.random():.4f}",
                    "depends_on": [1][:at],
                }
                for at, step in enumerate(source.steps)
            ]
            plan = rewrites.plan_of(steps, slot, number, source.success_metrics)
            proposals.append(plan.model_copy(update={"shown": shown}))
        shown = [plan.id for plan in proposals[-slots:]]
    return proposals


def whole_report(proposals):
    matcher = Matcher()
    return (
        lineage.trace(proposals, matcher),
        [compare(before, plan, matcher) for before, plan in with_previous(proposals) if before],
        [matcher.overlaps(list(plans)) for _, plans in groupby(proposals, key=lambda plan: plan.round)],
    )


def seconds(work, proposals):
    """Processor time, the least of three."""
    times = []
    for _ in range(3):
        start = time.process_time()
        work(proposals)
        times.append(time.process_time() - start)
    return min(times)


def cost(long):
    print("| Plans | Slots | Rounds | `previous_id` | All of a report's lineage | Peak memory |")
    print("|---" * 6 + "|")
    for name, slots, rounds in [
        ("incident", 3, 2),
        ("incident", 26, 5),
        ("incident", 26, 20),
        ("hospital-zh", 26, 20),
    ]:
        proposals = panel(long[name], slots, rounds)
        times = [
            f"{seconds(work, proposals) * 1000:,.0f} ms" for work in (lineage.previous_ids, whole_report)
        ]
        tracemalloc.start()
        whole_report(proposals)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        print(f"| {name} | {slots} | {rounds} | {' | '.join(times)} | {peak / 1e6:.0f} MB |")


def main():
    long, short = rewrites.labelled()
    accuracy(long | {path: rewrites.recorded_rewrites(Path(path)) for path in sys.argv[1:]}, short)
    cost(long)


if __name__ == "__main__":
    main()
