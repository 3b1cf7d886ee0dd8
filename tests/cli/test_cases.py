import pytest

from slow_thinker.assessment.evaluators.scoring import check_evaluator
from slow_thinker.inputs.case import load_case
from slow_thinker.models.errors import InputError
from slow_thinker.models.evaluators import PuzzleEvaluator
from slow_thinker.puzzles.case_files import write_cases
from slow_thinker.puzzles.catalog import generate
from tests.support.commands import slow_thinker


def test_generated_files_are_ordinary_cases(tmp_path):
    options = ("--count", 2, "--difficulty", 4, "--seed", 7, "--out", tmp_path / "new" / "cases")
    done = slow_thinker("cases", "generate", "meetings", *options)
    loaded = [load_case(path) for path in done.stdout.splitlines()]
    assert [each.case for each in loaded] == [generate("meetings", 4, 7), generate("meetings", 4, 8)]
    check_evaluator(PuzzleEvaluator(type="puzzle", name="puzzle"), loaded[0].prompt)


def test_a_different_file_is_never_overwritten(tmp_path):
    paths = write_cases("scheduling", 3, range(1, 4), tmp_path)
    assert write_cases("scheduling", 3, range(1, 4), tmp_path) == paths
    paths[0].unlink()
    paths[2].write_text("my own notes")
    done = slow_thinker("cases", "generate", "scheduling", "--count", 3, "--out", tmp_path)
    assert (done.returncode, paths[2].read_text(), paths[0].exists()) == (2, "my own notes", False)
    assert paths[2].name in done.stderr


@pytest.mark.parametrize(
    ("kind", "difficulty", "folder", "cause"),
    [
        ("chess", 3, "out", "choose from scheduling, meetings, blocksworld"),
        ("meetings", 11, "out", "from 1 to 10"),
        ("meetings", 3, "taken", "is a file"),
    ],
)
def test_bad_input_writes_nothing(tmp_path, kind, difficulty, folder, cause):
    (tmp_path / "taken").touch()
    with pytest.raises(InputError, match=cause):
        write_cases(kind, difficulty, range(2), tmp_path / folder)
    assert not (tmp_path / "out").exists()
