"""One row a run."""

import csv
import io
import json

import pytest

from slow_thinker.cli.study_progress import progress_line
from slow_thinker.models.call import Usage
from slow_thinker.models.study import StudyProgress
from slow_thinker.reports.study.rows import as_csv, as_json_lines, run_rows
from tests.support.studies import MadeUpStudy


def read_back(study):
    rows = run_rows(study.runs)
    lines = [json.loads(line) for line in as_json_lines(rows).splitlines()]
    return list(csv.DictReader(io.StringIO(as_csv(rows), newline=""))), lines


def test_what_is_unknown_is_empty_and_never_zero():
    study = MadeUpStudy({"a": {}}, cases=3)
    study.add("a", "case-01", 0.5)
    study.add("a", "case-02", None)
    study.change_calls(cost_usd=None, output_tokens=None)
    study.fail("a", "case-03")

    table, lines = read_back(study)

    assert lines[0]["cost_usd"] == pytest.approx(study.runs[0].usage.known_cost_usd) != 0
    assert [line["score.puzzle"] for line in lines] == [0.5, None, None]
    for column in ("cost_usd", "paid_usd", "output_tokens", "score.puzzle"):
        assert (lines[1][column], table[1][column]) == (None, "")
    assert (lines[2]["status"], lines[2]["decided_by"], lines[2]["cost_usd"]) == ("failed", None, 0)


@pytest.mark.parametrize("text", ["=1+1", "+1", "-1", "@SUM(A1)", "\t=1", "\r\n =1", "\uff1d1"])
def test_no_cell_is_a_formula(text):
    study = MadeUpStudy({text: {}}, cases=1)
    study.add(text, text, 1)
    study.change_last(error=text)

    (row,), (line,) = read_back(study)

    for column in ("case", "arm", "error"):
        assert (row[column], line[column]) == (f"'{text}", text)


def test_the_time_left_goes_by_the_runs_since_the_study_resumed():
    spent = Usage(calls=9, known_cost_usd=1.5, unpriced_calls=1)
    line = progress_line(StudyProgress(runs=100, completed=58, failed=2, spent=spent), 50, 30, at_once=8)
    assert (
        line == "60/100 runs · 2 failed · cost so far at least $1.50, 1 call unpriced · about 2 min 0 s left"
    )


@pytest.mark.parametrize(("ended", "is_shown"), [(0, False), (1, False), (39, False), (40, True)])
@pytest.mark.parametrize("before", [0, 500])
def test_no_time_left_is_given_until_the_runs_that_started_together_have_ended(before, ended, is_shown):
    line = progress_line(StudyProgress(runs=1000, completed=before + ended), before, 20, at_once=40)
    assert line.endswith(" left") == is_shown
