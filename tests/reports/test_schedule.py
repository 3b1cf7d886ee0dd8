from random import Random

import pytest

from slow_thinker.models.proposal import Step
from slow_thinker.reports.run.schedule import by_owner, days_in_words, schedule


def step(number, start=None, end=None, after=(), owner=None):
    days = {"start_day": start, "end_day": end, "depends_on": list(map(str, after))}
    return Step(id=str(number), number=number, title="Do", description="", owner=owner, **days)


@pytest.mark.parametrize(
    ("steps", "path", "spare"),
    [
        ([step(1, 1, 2), step(2, 1, 9), step(3, 10, 12, [1, 2]), step(4, 3, 4, [1])], [2, 3], 0),
        ([step(1, 1, 3), step(2, 2, 3), step(3, 8, 9, [1, 2])], [1, 2, 3], 4),
        ([step(1, 1, 3), step(2, after=[1]), step(3, 4, 6, [2])], [1, 3], 0),
        ([step(1, end=3), step(2, end=30, after=[1])], [1, 2], 0),
        ([step(1, 1, 3, [2]), step(2, 4, 5, [1])], [1, 2], 0),
    ],
    ids=["longest branch", "tie and wait", "through a step without days", "deadlines only", "circle"],
)
def test_the_critical_path(steps, path, spare):
    found = schedule(steps)
    assert ([each.number for each in found.critical], found.spare_days) == (path, spare)


def test_a_plan_without_days_has_no_timeline():
    assert schedule([step(1, owner="DBA")]) is None


def test_spellings_of_one_owner_share_a_lane_and_other_owners_do_not():
    names = [None, "On-call lead", "the oncall Lead.", "Enólogo", "enologo ", "Engineer A", "Engineer B", " "]
    lanes = by_owner([step(number, owner=name) for number, name in enumerate(names)])
    assert [(owner, len(steps)) for owner, steps in lanes.items()] == [
        ("On-call lead", 2),
        ("Enólogo", 2),
        ("Engineer A", 1),
        ("Engineer B", 1),
        ("", 2),
    ]


def test_days_in_words():
    days = [(2, 2), (2, 5), (2, None), (None, 5), (None, None)]
    words = ["day 2", "days 2\u20135", "from day 2", "by day 5", ""]
    assert [days_in_words(step(1, *each)) for each in days] == words


@pytest.mark.parametrize("seed", range(20))
def test_with_any_days_each_step_has_one_bar_within_the_axis(seed):
    random = Random(seed)
    last = random.choice([1, 9, 400, 36_500])
    steps = [
        step(n, *(random.choice([None, random.randint(1, last)]) for _ in "se"), random.sample(range(30), 2))
        for n in range(30)
    ]
    found = schedule(steps)
    [bars] = found.lanes.values()
    assert sorted(bar.step.number for bar in bars) == list(range(30))
    assert all(0 <= bar.start <= bar.start + bar.length <= 1 + 1e-9 for bar in bars)
    assert 1 <= len(found.ticks) <= 9
    assert any(found.last_day in (each.start_day, each.end_day) for each in found.critical)
