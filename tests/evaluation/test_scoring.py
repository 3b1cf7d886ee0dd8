import json
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from textwrap import dedent

import psutil
import pytest
from pydantic import TypeAdapter

from slow_thinker.assessment.evaluators.scoring import check_evaluator, score
from slow_thinker.models.base import content_hash
from slow_thinker.models.errors import InputError
from slow_thinker.models.evaluators import Evaluator
from slow_thinker.models.replies import PlanText
from tests.support.commands import wait_until
from tests.support.records import PROMPT, make_proposal, make_steps

PROPOSAL = make_proposal(
    2, 0, make_steps(("Back up", "Take the latest  BACKUPS."), ("Move", "搬迁服务器"), ("Verify", "Testing."))
)
PARENT_OF_A_SLEEPER = """
import pathlib, subprocess, sys, time
child = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(600)"])
pathlib.Path("pid.tmp").write_text(str(child.pid))
pathlib.Path("pid.tmp").rename("pid")
"""


def evaluator(kind, **settings):
    return TypeAdapter(Evaluator).validate_python({"type": kind, "name": "mine", **settings})


def command(code, **settings):
    return evaluator("command", command=[sys.executable, "-S", "-c", code], **settings)


def function(folder, source, **settings):
    (folder / "grader.py").write_text(dedent(source))
    return evaluator("python", function=f"{folder / 'grader.py'}:grade", **settings)


def scored(chosen, prompt=PROMPT, cancelled=None):
    return score(chosen, prompt, PROPOSAL, cancelled or threading.Event())


def has_ended(pid_file):
    try:
        return psutil.Process(int(pid_file.read_text())).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.mark.parametrize(
    ("checks", "holds"),
    [
        ({"must_cover": ["latest backup"]}, True),
        ({"must_cover": ["服务器"]}, True),
        ({"must_cover": ["rollback"]}, False),
        ({"must_cover": ["b.ck"]}, False),
        ({"must_not_contain": ["ify"]}, True),
        ({"must_not_contain": ["TEST"]}, False),
        ({"min_steps": 3, "max_steps": 3}, True),
        ({"min_steps": 4}, False),
        ({"max_steps": 2}, False),
        ({"order": [["move", "test"]]}, True),
        ({"order": [["verify", "move"]]}, False),
        ({"order": [["rollback", "move"]]}, False),
    ],
)
def test_each_check(checks, holds):
    result = scored(evaluator("checks", **checks))
    assert (result.value, result.passed, bool(result.findings)) == (holds, holds, not holds)


def test_checks_give_the_share_passed_under_the_hash_of_their_settings():
    checks = evaluator("checks", must_cover=["backup", "move", "rollback"], min_steps=1)
    result = scored(checks)
    assert (result.value, result.findings) == (0.75, ["No step covers “rollback”."])
    assert (result.evaluator, result.proposal_id) == ("mine", PROPOSAL.id)
    assert result.evaluator_id == content_hash(checks.model_dump(mode="json", exclude_none=True))


@pytest.mark.parametrize(
    ("printed", "expected"),
    [
        ("0.25", (0.25, False, [])),
        ("1", (1, True, [])),
        ("false", (0, False, [])),
        ('{"score": 0.8, "passed": true, "findings": ["a\\u0000"]}', (0.8, True, ["a\ufffd"])),
    ],
)
def test_answers(printed, expected):
    result = scored(command(f"print({printed!r})"))
    assert (result.value, result.passed, result.findings) == expected


@pytest.mark.parametrize(
    ("code", "cause"),
    [
        *(
            (f"print({text!r})", f"was: {text}")
            for text in ("NaN", "1.5", "-0.1", '"0.5"', "null", "good", "{}")
        ),
        ("pass", "was: nothing"),
        ("print(1); raise SystemExit('no licence')", "exit code 1: no licence"),
        ("print('x' * 11_000_000)", "more than 10,000,000 bytes"),
        ("print('[' * 100_000)", "RecursionError"),
    ],
)
def test_a_bad_answer_is_unscored_and_never_zero(code, cause):
    result = scored(command(code))
    assert (result.value, result.passed) == (None, None)
    assert cause in result.error


def test_a_command_gets_an_anonymous_plan_no_keys_and_no_shell(tmp_path, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "made-up-key")
    monkeypatch.setenv("ODDLY_NAMED", "made-up-key")
    code = (
        "import json, os, sys; json.dump([input(), dict(os.environ), sys.argv], open('seen', 'w')); print(1)"
    )
    chosen = evaluator("command", command=[sys.executable, "-c", code, "$HOME; *"], folder=str(tmp_path))
    assert scored(chosen).value == 1
    request, environment, arguments = json.loads((tmp_path / "seen").read_text())
    assert "made-up-key" not in environment.values()
    assert arguments[1:] == ["$HOME; *"]
    given = json.loads(request)
    assert given["case"]["task"] == PROMPT.task
    assert set(given["plan"]) == {"steps", *PlanText.model_fields} - {"reasoning"}
    assert given["plan"]["steps"][2] == {
        "id": 3,
        "title": "Verify",
        "description": "Testing.",
        "depends_on": [2],
        "owner": None,
        "start_day": None,
        "end_day": None,
        "done_when": "",
    }


def test_the_deadline_ends_the_whole_process_group(tmp_path):
    result = scored(command(PARENT_OF_A_SLEEPER + "time.sleep(600)", folder=str(tmp_path), timeout_s=2))
    assert result.value is None and "deadline" in result.error
    wait_until(lambda: has_ended(tmp_path / "pid"))


def test_a_child_left_behind_neither_holds_up_the_answer_nor_lives_on(tmp_path):
    assert scored(command(PARENT_OF_A_SLEEPER + "print(1)", folder=str(tmp_path))).value == 1
    wait_until(lambda: has_ended(tmp_path / "pid"))


def test_cancelling_ends_the_command(tmp_path):
    cancelled = threading.Event()
    slow = command(PARENT_OF_A_SLEEPER + "time.sleep(600)", folder=str(tmp_path))
    with ThreadPoolExecutor() as pool:
        result = pool.submit(scored, slow, cancelled=cancelled)
        wait_until((tmp_path / "pid").exists)
        cancelled.set()
    assert result.result().error == "Cancelled."
    wait_until(lambda: has_ended(tmp_path / "pid"))


def test_a_function_may_print_import_its_neighbours_and_run_in_many_threads(tmp_path, capfd):
    (tmp_path / "checks.py").write_text("WANTED = 4")
    source = """
        from fractions import Fraction
        import checks
        print("loading")
        def grade(case, plan):
            print("grading")
            return {"score": Fraction(len(plan["steps"]), checks.WANTED), "findings": [case["title"]]}
    """
    mine = function(tmp_path, source)
    check_evaluator(mine, PROMPT)
    with ThreadPoolExecutor() as pool:
        results = list(pool.map(scored, [mine] * 4))
    assert [(each.value, each.findings) for each in results] == [(0.75, ["Office move"])] * 4
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize(
    ("body", "timeout_s", "cause"),
    [
        ("1 / 0", 60, "ZeroDivisionError"),
        ("return float('nan')", 60, "NaN"),
        ("while 1: pass", 0.2, "deadline"),
    ],
)
def test_a_failing_function_is_unscored(tmp_path, body, timeout_s, cause):
    result = scored(function(tmp_path, f"def grade(case, plan):\n  {body}", timeout_s=timeout_s))
    assert result.value is None and cause in result.error


@pytest.mark.parametrize(
    ("kind", "settings", "cause"),
    [
        ("checks", {}, "has no checks"),
        ("checks", {"must_cover": [" "]}, "empty"),
        ("checks", {"min_steps": 3, "max_steps": 2}, "above"),
        ("puzzle", {}, "has no puzzle"),
        ("python", {"function": "absent.py:grade"}, "absent.py doesn't exist"),
        ("python", {"function": "absent_module:grade"}, "No module named 'absent_module'"),
        ("python", {"function": "json:grade"}, "no function named grade"),
        ("command", {"command": ["./absent"]}, "wasn't found"),
        ("command", {"command": [sys.executable, "absent.py"]}, "absent.py doesn't exist"),
        ("command", {"command": [sys.executable], "folder": "absent"}, "absent doesn't exist"),
    ],
)
def test_an_unusable_evaluator_is_refused_beforehand(kind, settings, cause):
    unusable = evaluator(kind, **settings)
    with pytest.raises(InputError, match=cause):
        check_evaluator(unusable, PROMPT)
    assert scored(unusable).value is None


def test_scoring_imports_no_numerical_library():
    code = "import sys, slow_thinker.assessment.evaluators.scoring;"
    code += "print(int(not {'scipy', 'numpy'} & set(sys.modules)))"
    assert scored(evaluator("command", command=[sys.executable, "-c", code])).value == 1


@pytest.mark.parametrize(
    ("phrase", "text", "found"),
    [
        ("кол", "Купить шоколад", False),
        ("тест", "протест", False),
        ("тест", "«Тестирование»", True),
        ("tape", "étape", False),
        ("tape", "e\u0301tape", False),
        ("sung", "Lösung", False),
        ("sung", "Lo\u00adsung", False),
        ("ताब", "किताब", False),
        ("étape", "l\u2019E\u0301TAPE", True),
        ("strasse", "Straße", True),
        ("istanbul", "İSTANBUL", True),
        ("don't", "Don\u2019t", True),
        ("don\u02bct", "don't", True),
        ('"go"', "„go“", True),
        ('"go"', "dire «\u202fgo\u202f»", True),
        ("roll-back", "roll\u2011back", True),
        ("1\u20132", "days 1-2", True),
        ("backup", "back\u00ad\u200bup", True),
        ("file", "\ufb01le", True),
        ("api", "调用\uff21\uff30\uff29接口", True),
        ("サーバー", "DBサーバーを移す", True),
        ("ระบบ", "ทดสอบระบบ", True),
        ("%", "50%", True),
    ],
)
def test_a_phrase_starts_a_word_in_any_script_and_typography(phrase, text, found):
    plan = make_proposal(1, 0, make_steps(("Do", text)))
    assert score(evaluator("checks", must_cover=[phrase]), PROMPT, plan, threading.Event()).value == found
