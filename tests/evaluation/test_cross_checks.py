"""Each optimum against a solver that shares no code with ours, and Blocksworld against unified-planning."""

import random
from itertools import combinations, permutations, product

import numpy as np
import pytest
from scipy.optimize import Bounds, LinearConstraint, milp

from slow_thinker.puzzles.base import steps_titled
from slow_thinker.puzzles.blocksworld import TABLE, why_illegal
from slow_thinker.puzzles.catalog import KINDS, generate
from slow_thinker.puzzles.meetings import clock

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

    goal, plans = towers(task.goal), {towers(task.start): []}
    queue = list(plans)
    for state in queue:
        if state == goal:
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
    from unified_planning import shortcuts as up
    from unified_planning.engines import SequentialPlanValidator
    from unified_planning.plans import ActionInstance, SequentialPlan

    block = up.UserType("block")
    problem = up.Problem()
    on = problem.add_fluent("on", x=block, y=block, default_initial_value=False)
    on_table, clear, holding = (
        problem.add_fluent(name, x=block, default_initial_value=False) for name in ("low", "clear", "held")
    )
    actions = {}
    for name, stacked in product(("take", "put"), (True, False)):
        action = up.InstantaneousAction(f"{name}_{stacked}", **dict.fromkeys("xy"[: 1 + stacked], block))
        x, *y = action.parameters
        resting = [clear(x), on(x, *y) if stacked else on_table(x)]
        lifted = [holding(x), *map(clear, y)]
        before, after = (resting, lifted) if name == "take" else (lifted, resting)
        for fact in before:
            action.add_precondition(fact)
            action.add_effect(fact, False)
        for fact in after:
            action.add_effect(fact, True)
        problem.add_action(action)
        actions[name, stacked] = action
    things = {name: problem.add_object(name, block) for name in task.start}

    def placed(name, below):
        return on_table(things[name]) if below == TABLE else on(things[name], things[below])

    for name in things:
        problem.set_initial_value(placed(name, task.start[name]), True)
        problem.set_initial_value(clear(things[name]), name not in task.start.values())
        problem.add_goal(placed(name, task.goal[name]))

    def verdict(moves):
        state, steps = dict(task.start), []
        for name, target in moves:
            for verb, below in (("take", state[name]), ("put", target)):
                named = [things[each] for each in (name, below) if each != TABLE]
                steps.append(ActionInstance(actions[verb, below != TABLE], named))
            state[name] = target
        result = SequentialPlanValidator().validate(problem, SequentialPlan(steps))
        return result.reason.name if result.reason else "VALID"

    return verdict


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
            findings = " ".join(task.grade(titles_of(plan)).findings)
            ours = "UNSATISFIED_GOALS" if "wrong place" in findings else "VALID"
            ours = "INAPPLICABLE_ACTION" if "can't be done" in findings else ours
            assert ours == verdict(plan), plan
            seen.add(ours)
    assert len(seen) == 3
