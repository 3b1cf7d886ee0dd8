"""Each optimum against a solver that shares no code with ours, and Blocksworld against unified-planning."""

import random
from itertools import combinations, permutations, product

import numpy as np
import pytest
from scipy.optimize import Bounds, LinearConstraint, milp

from slow_thinker.puzzles.base import steps_titled
from slow_thinker.puzzles.blocksworld import TABLE, Blocksworld, why_illegal
from slow_thinker.puzzles.catalog import KINDS, generate
from slow_thinker.puzzles.meetings import Meetings, clock
from tests.support.pddl import blocks_task, with_a_hand

LONG = 2000  # More than any day or minute in a task.


def puzzle(kind, difficulty, seed):
    return KINDS[kind].model_validate(generate(kind, difficulty, seed).puzzle)


def most_that_fit(windows, lengths, gap, precedences):
    """A disjunctive integer program: the chosen items don't overlap and lie in their windows.

    Variables: each item's start, whether it is chosen, whether it counts, and the order of each pair.
    """
    count = len(windows)
    pairs = list(combinations(range(count), 2))
    size = 3 * count + len(pairs)
    start, chosen, counts, order = 0, count, 2 * count, 3 * count
    rows, limits = [], []

    def at_most(limit, *terms):
        rows.append(np.zeros(size))
        for variable, factor in terms:
            rows[-1][variable] += factor
        limits.append(limit)

    for i, (opens, closes) in enumerate(windows):
        at_most(-opens, (start + i, -1))
        at_most(closes - lengths[i] + LONG, (start + i, 1), (counts + i, LONG))
        at_most(0, (counts + i, 1), (chosen + i, -1))
    for pair, (i, j) in enumerate(pairs):
        both = ((chosen + i, LONG), (chosen + j, LONG))
        at_most(
            3 * LONG - lengths[i] - gap(i, j), (start + i, 1), (start + j, -1), (order + pair, LONG), *both
        )
        at_most(
            2 * LONG - lengths[j] - gap(i, j), (start + j, 1), (start + i, -1), (order + pair, -LONG), *both
        )
    for i, j in precedences:
        at_most(0, (chosen + j, 1), (chosen + i, -1))
        at_most(-lengths[i], (start + i, 1), (start + j, -1))
    gain = np.zeros(size)
    gain[counts:order] = -1
    result = milp(
        gain,
        constraints=LinearConstraint(np.array(rows), ub=limits),
        integrality=np.arange(size) >= count,
        bounds=Bounds(0, np.where(np.arange(size) < count, LONG, 1)),
    )
    done = [(round(result.x[i]), i) for i in range(count) if result.x[chosen + i] > 0.5]
    return round(-result.fun), sorted(done), result.x[counts:order] > 0.5


@pytest.mark.parametrize(("difficulty", "seed"), [*product(range(1, 6), range(2)), (6, 0)])
def test_the_scheduling_optimum(difficulty, seed):
    task = puzzle("scheduling", difficulty, seed)
    names = [job.name for job in task.jobs]
    best, done, _ = most_that_fit(
        [(0, job.due) for job in task.jobs],
        [job.days for job in task.jobs],
        lambda i, j: 0,
        [(names.index(need), j) for j, job in enumerate(task.jobs) for need in job.needs],
    )
    assert task.optimum == best
    assert task.grade(steps_titled(names[i] for _, i in done)).passed


@pytest.mark.parametrize(("difficulty", "seed"), [*product(range(1, 7), range(2)), (8, 0)])
def test_the_meetings_optimum(difficulty, seed):
    task = puzzle("meetings", difficulty, seed)
    people = task.people
    best, done, counted = most_that_fit(
        [(person.free_from, person.free_until) for person in people],
        [person.minutes for person in people],
        lambda i, j: task.travel_minutes * (people[i].place != people[j].place),
        [],
    )
    assert task.optimum == best
    titles = [f"Meet {people[i].name} at {clock(start)}" for start, i in done if counted[i]]
    assert task.grade(steps_titled(titles)).passed


def shortest_plan(task):
    """Breadth-first over every legal move, with towers as tuples."""

    def towers(state):
        stacks = [(block,) for block in state if state[block] == TABLE]
        above = {below: block for block, below in state.items()}
        for _ in state:
            stacks = [(*stack, above[stack[-1]]) if stack[-1] in above else stack for stack in stacks]
        return frozenset(stacks)

    plans = {towers(task.start): []}
    queue = list(plans)
    for state in queue:
        if task.goal.items() <= {
            pair for stack in state for pair in zip(stack, (TABLE, *stack), strict=False)
        }:
            return plans[state]
        for source, target in permutations([*state, ()], 2):
            if source and (after := state - {source, target} | {source[:-1], (*target, source[-1])}):
                after = frozenset(filter(None, after))
                if after not in plans:
                    plans[after] = [*plans[state], (source[-1], target[-1] if target else TABLE)]
                    queue.append(after)


def titles_of(moves):
    return steps_titled(f"Move {block} onto {target}" for block, target in moves)


@pytest.mark.parametrize(("difficulty", "seed"), [*product(range(1, 8), range(4)), (8, 0)])
def test_the_blocksworld_optimum(difficulty, seed):
    task = puzzle("blocksworld", difficulty, seed)
    plan = shortest_plan(task)
    assert task.optimum == len(plan) == difficulty + 1
    assert task.grade(titles_of(plan)).passed


def library_verdict(task):
    """The classic domain with a hand, in which each of our moves is two actions."""
    pddl = blocks_task(task.start, task.goal)

    def verdict(moves):
        return kind_of_fault(pddl.grade(steps_titled(with_a_hand(task.start, moves))))

    return verdict


def kind_of_fault(grade):
    findings = " ".join(grade.findings)
    return "step" if "can't be done" in findings else "goal" if "at the end" in findings else None


def test_the_blocksworld_validator_agrees_with_unified_planning():
    rng = random.Random(1)
    seen = set()
    for difficulty in (1, 2, 4):
        task = puzzle("blocksworld", difficulty, 0)
        verdict, best = library_verdict(task), shortest_plan(task)
        plans = [best, best[:-1], best[::-1]]
        for _ in range(20):
            state, plan = dict(task.start), []
            for _ in range(rng.randint(1, 3)):
                # A move to where the block already is, is legal with a hand and a fault for us.
                moves = [(b, t) for b in state for t in (*state, TABLE) if t not in (b, state[b])]
                legal = [move for move in moves if not why_illegal(state, *move)]
                plan.append(rng.choice(legal if legal and rng.random() < 0.7 else moves))
                state[plan[-1][0]] = plan[-1][1]
            plans.append(plan)
        for plan in plans:
            ours = kind_of_fault(task.grade(titles_of(plan)))
            assert ours == verdict(plan), plan
            seen.add(ours)
    assert len(seen) == 3


@pytest.mark.parametrize("seed", range(40))
def test_the_blocksworld_optimum_for_a_partial_goal(seed):
    whole, rng = puzzle("blocksworld", 4 + seed % 2, seed), random.Random(seed)
    task = Blocksworld(start=whole.start, goal=dict(rng.sample(list(whole.goal.items()), rng.randint(1, 4))))
    plan = shortest_plan(task)
    assert task.optimum == len(plan)
    assert not plan or task.grade(titles_of(plan)).passed


@pytest.mark.parametrize("seed", range(15))
def test_the_meetings_optimum_with_a_start_and_a_travel_matrix(seed):
    """Against every order of people. The times differ by direction, and a detour may be shorter."""
    rng, places = random.Random(seed), ["Old Town", "St. Anne's", "Pier 4", "Hill-Top"]
    people = [
        each.model_copy(update={"place": rng.choice(places)}) for each in puzzle("meetings", 3, seed).people
    ]
    travel = {a: {b: rng.randint(5, 120) for b in places if b != a} for a in places}
    task = Meetings(people=people, travel=travel, start_place="Old Town", start_time=540)

    def titles(order):
        place, now = "Old Town", 540
        for person in order:
            start = max(now + travel[place].get(person.place, 0), person.free_from)
            if start + person.minutes <= person.free_until:
                place, now = person.place, start + person.minutes
                yield f"Meet {person.name} at {place} at {clock(start)}"

    best = max((list(titles(order)) for order in permutations(people)), key=len)
    assert task.optimum == len(best)
    assert task.grade(steps_titled(best)).passed
