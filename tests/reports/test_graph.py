from itertools import combinations
from random import Random

import pytest

from slow_thinker.models.proposal import Step
from slow_thinker.protocol.replies.step_reading import MAX_STEPS
from slow_thinker.reports.run.graph import draw, draw_column
from tests.support.records import make_run

SHAPES = {
    "every earlier step": lambda step, random: range(step),
    "two full layers": lambda step, random: range(100 if step >= 100 else 0),
    "layered": lambda step, random: random.sample(range(step // 20 * 20)[-20:], 3 if step >= 20 else 0),
    "sparse": lambda step, random: [each for each in range(step) if random.random() < 0.005],
    "random": lambda step, random: [each for each in range(step) if random.random() < 0.05],
}


def goal_first(shape):
    random = Random(1)
    needs = {step: [str(each) for each in SHAPES[shape](step, random)] for step in range(MAX_STEPS)}
    return [
        Step(id=str(step), number=step, title="Do", description="", depends_on=needs[step])
        for step in reversed(needs)
    ]


@pytest.mark.parametrize("shape", SHAPES)
def test_each_step_of_the_longest_plan_has_its_own_place_after_its_prerequisites(shape):
    steps = goal_first(shape)
    graph = draw(steps)
    corners = dict(zip((step.id for step in steps), graph.corners, strict=True))
    pairs = [(corners[each], corners[step.id]) for step in steps for each in step.depends_on]
    assert any(all(one[axis] < other[axis] for one, other in pairs) for axis in (0, 1))
    assert len(graph.paths) + graph.implied == len(pairs)
    for x, y in graph.corners:
        assert 0 <= x <= graph.width - graph.node_width and 0 <= y <= graph.height - graph.node_height
        overlaps = [
            abs(x - u) < graph.node_width and abs(y - v) < graph.node_height for u, v in graph.corners
        ]
        assert overlaps.count(True) == 1


def test_a_plan_listed_goal_first_loses_its_implied_arrows():
    graph = draw(goal_first("every earlier step"))
    assert (len(graph.paths), graph.is_routed) == (MAX_STEPS - 1, True)


@pytest.mark.parametrize("shape", ["two full layers", "layered", "random"])
def test_a_tangled_plan_is_kept_from_graphviz(shape):
    assert not draw(goal_first(shape)).is_routed


@pytest.mark.parametrize("seed", range(20))
def test_in_one_column_arrows_run_down_and_only_those_from_one_step_share_a_stretch_of_lane(seed):
    steps = make_run(steps=15, seed=seed, refinement_rounds=0).plan.steps[::-1]
    column = draw_column(steps)
    rows = {steps[position].id: row for row, position in enumerate(column.order)}
    needed = {(rows[each], rows[step.id]) for step in steps for each in step.depends_on}
    assert all(start < end for start, end in needed)
    assert {(arc.start, arc.end) for arc in column.arcs} <= needed
    assert len(column.arcs) == len(draw(steps).paths)
    for one, other in combinations(column.arcs, 2):
        if one.lane == other.lane and one.start != other.start:
            assert one.end <= other.start
