"""Cases from CSV and JSON Lines."""

import csv
import json

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from slow_thinker.inputs.case import tidied
from slow_thinker.inputs.study import load_study_file
from slow_thinker.models.errors import InputError
from slow_thinker.studies.design import study_request

PLAIN = (
    'id,task,constraints,reference,level\na,"Plan a café, twice.","Cheap\nQuick",42,easy\nb,Plan b.,,,hard\n'
)
EXPECTED = [
    ("a", "Plan a café, twice.", ["Cheap", "Quick"], "42", {"level": "easy"}),
    ("b", "Plan b.", [], None, {"level": "hard"}),
]


@pytest.fixture
def load(tmp_path):
    def read(content, name="data.csv", **fields):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        cases = load_study_file({"name": "s", "cases": str(tmp_path / name), **fields}).cases
        return [(c.name, (p := c.loaded.prompt).task, p.constraints, p.reference, c.metadata) for c in cases]

    return read


@pytest.mark.parametrize(
    "content",
    [
        PLAIN,
        PLAIN.replace("\n", "\r\n").encode("utf-8-sig"),
        PLAIN.replace("\n", "\r"),
        PLAIN.replace(",", "\t").replace("\t twice", ", twice").encode("utf-16"),
        "sep=;\n" + PLAIN.replace(",", ";").replace("; twice", ", twice"),
        "My data,,,,\n,,,,\n" + PLAIN + ",,,,\n\n",
        PLAIN.replace("id,task", " ID , Task"),
        PLAIN.replace("level", "level,,").replace("easy", "easy,,").replace("hard", "hard,,"),
        PLAIN.replace('"Cheap\nQuick"', '"[""Cheap"", ""Quick""]"'),
    ],
)
def test_csv_as_spreadsheets_save_it(load, content):
    assert load(content) == EXPECTED


def test_another_encoding_must_be_named(load):
    with pytest.raises(InputError, match=r"line 2: .*`encoding: cp1252`"):
        load(PLAIN.encode("cp1252"))
    assert load(PLAIN.encode("cp1252"), encoding="cp1252") == EXPECTED


def test_json_lines_with_other_column_names(load):
    rows = [
        {"n": 0, "q": "Plan\u2028a.", "answer": [1, "x"], "task": "kind", "tags": ["t"]},
        {"n": 7, "q": "Plan b.", "answer": 0, "task": float("nan")},
    ]
    text = "\n\n".join(json.dumps(row, ensure_ascii=False) for row in rows)
    assert load(text, "d.jsonl", columns={"id": "n", "task": "q", "reference": "answer"}) == [
        ("0", "Plan\na.", [], [1, "x"], {"task": "kind", "tags": '["t"]'}),
        ("7", "Plan b.", [], 0, {"task": None}),
    ]


@pytest.mark.parametrize(
    ("name", "content", "said"),
    [
        ("d.csv", PLAIN + "c,,,,x\n", "line 5: task: is empty"),
        ("d.csv", PLAIN + "a,Plan c.,,,x\n", "line 5: has the same id as line 2"),
        ("d.csv", PLAIN + "c,Plan c, then d.,,,x\n", "line 5: has 6 cells"),
        ("d.csv", PLAIN + "c,Plan\n", "line 5: has 2 cells"),
        ("d.csv", PLAIN + 'c,"Plan c.,,,x\nd,Plan d.,,,x\n', "line 5: is not valid CSV"),
        ("d.csv", "task,Task\na,b\n", "line 1: two columns are named"),
        ("d.csv", "question,answer\na,b\n", "it has question, answer.*columns: {task: NAME}"),
        ("d.csv", "task\n", "has no cases"),
        ("d.jsonl", '{"task": "a"}\n\n{"task": \n[1]\n', r"(?s)line 3, column.*line 4: should be one object"),
        ("d.jsonl", '{"task": "a"}\n{"id": 1}\n', "line 2: task: is missing"),
        ("d.jsonl", '{"question": "a"}\n', "has no column “task”"),
    ],
)
def test_a_bad_row_is_named(load, name, content, said):
    with pytest.raises(InputError, match=said):
        load(content, name)


def test_a_mapped_column_must_exist(load):
    with pytest.raises(InputError, match="no column “answer”"):
        load(PLAIN, columns={"reference": "answer"})


@settings(max_examples=40, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
@given(st.lists(st.text(' ,;\t"\n\r|aé'), min_size=1, max_size=4), st.sampled_from(",;\t"))
def test_any_text_that_a_csv_writer_saves_is_read_back(load, tmp_path, texts, delimiter):
    with (tmp_path / "w").open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, delimiter=delimiter).writerows(
            [("task", "reference"), *((f"x{t}", t) for t in texts)]
        )
    read = load((tmp_path / "w").read_bytes())
    assert [(each[1], each[3]) for each in read] == [(tidied(f"x{t}"), tidied(t)) for t in texts]


def test_a_key_in_any_column_is_refused(tmp_path, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-abcdef123456")
    (tmp_path / "d.csv").write_text("task,note\nPlan a.,\nPlan b.,sk-abcdef123456\n")
    with pytest.raises(InputError, match=r"line 3: The key in OPENAI_API_KEY is written in the metadata"):
        study_request({"name": "s", "cases": str(tmp_path / "d.csv")})
