import json

import pytest

from slow_thinker.inputs.case import load_case
from slow_thinker.inputs.documents import Document
from slow_thinker.inputs.limits import MAX_BYTES
from slow_thinker.models.case import Attachment, Prompt
from slow_thinker.models.errors import InputError


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "outside.txt").write_text("Private")
    folder = tmp_path / ".hidden-parent" / "cases"
    (folder / "docs").mkdir(parents=True)
    (folder / "docs" / "notes.md").write_text("One  \nTwo\n", encoding="utf-16", newline="\r\n")
    (folder / ".env").write_text("KEY=x")
    (folder / "out.txt").symlink_to(tmp_path / "outside.txt")
    (folder / "env.txt").symlink_to(folder / ".env")
    (folder / "loop.txt").symlink_to(folder / "loop.txt")
    (folder / "image.png").write_bytes(b"\x89PNG\r\n\x1a\n\0\0")
    (folder / "blank.txt").write_text("\n")
    return folder


def attaching(folder, *names):
    (folder / "case.json").write_text(json.dumps({"task": "Go", "attachments": names}))
    return load_case(folder / "case.json")


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("case.md", "\ufeffMove: the café  \r\nsoon\r\n"),
        ("case.TXT", "Move:\xa0the cafe\u0301\nsoon"),
        (
            "case.json",
            '{"context": "", "title": " ", "task": "Move: the caf\\u00e9\\nsoon", "constraints": [""]}',
        ),
        ("case.yaml", "task: |\n  Move: the café\n  soon\nconstraints:\nconfig:\n"),
    ],
)
def test_one_task_has_one_identity_in_every_format(tmp_path, name, text):
    (tmp_path / name).write_bytes(text.encode())
    assert load_case(tmp_path / name).prompt.id == Prompt(task="Move: the café\nsoon").id


def test_dates_and_numbers_stay_as_written():
    loaded = load_case("title: 1.10\ntask: 2027\nconstraints: [2027-03-01]\nstart_from: 012e45\nfeedback: No")
    assert loaded.prompt == Prompt(title="1.10", task="2027", constraints=["2027-03-01"])
    assert (loaded.case.start_from, loaded.case.feedback) == ("012e45", "No")


@pytest.mark.parametrize(
    ("source", "said"),
    [
        ("title: Move", "task: is missing"),
        ("task: ' '", "task: is empty"),
        ("task: Go\ncontxt:", "Did you mean `context`"),
        ("task: Go\nconstraints:\n- Budget: 5000", "constraints.0: should be text; put it in quotes"),
        ("task: Go\nfeedback: Shorter", "needs `start_from`"),
        ("task: Go\nstart_from: last", "needs `feedback`"),
        ("task: Go\nattachments: [README.md]", "has no folder"),
    ],
)
def test_a_bad_case_is_refused(source, said):
    with pytest.raises(InputError, match=said):
        load_case(source)


@pytest.mark.parametrize(
    "config",
    [
        {"llm_configs": [{"model": "m", "api_base": "http://127.0.0.1:1"}]},
        {"llm_configs": [{"model": "huggingface/http://127.0.0.1:1"}]},
        {"analyst": {"llm_configs": [{"model": "m", "api_key_env": "KEY"}]}},
        {"evaluators": [{"type": "judge", "name": "j", "llm_config": {"model": "m", "api_key_block": "k"}}]},
        {"evaluators": [{"type": "python", "name": "p", "function": "a:b"}]},
        {"evaluators": [{"type": "command", "name": "c", "command": ["true"]}]},
        {"prompts": {"vote": ".env"}},
    ],
)
def test_a_case_names_no_address_key_code_or_template(config):
    with pytest.raises(InputError, match=r"the case: config\.\S+: a case can't"):
        load_case({"task": "Go", "config": config})


def test_attachments_are_tidied_and_count_in_the_identity(folder):
    prompt = attaching(folder, "docs\\notes.md", "./docs/notes.md").prompt
    assert prompt.attachments == [Attachment(name="docs/notes.md", text="One\nTwo")]
    assert load_case(Document({"task": "Go", "attachments": ["docs/notes.md"]}, "s", folder)).prompt == prompt
    (folder / "docs" / "notes.md").write_text("Three")
    assert attaching(folder, "docs/notes.md").prompt.id != prompt.id


@pytest.mark.parametrize(
    ("name", "said"),
    [
        ("../../outside.txt", "outside"),
        ("..\\..\\outside.txt", "outside"),
        ("{folder}/docs/notes.md", "outside"),
        ("C:\\notes.md", "outside"),
        ("out.txt", "outside"),
        (".env", "hidden"),
        ("env.txt", "hidden"),
        ("gone.md", "no file"),
        ("loop.txt", "no file"),
        ("a\0b", "no file"),
        pytest.param("x" * 300, "no file", id="long"),
        ("image.png", "not UTF-8 text"),
        ("../*.txt", "outside"),
        ("*/../../*", "outside"),
    ],
)
def test_only_visible_text_in_the_cases_folder_is_attached(folder, name, said):
    with pytest.raises(InputError, match=rf"case\.json: attachments\.0: .*{said}"):
        attaching(folder, name.format(folder=folder))


def test_attachments_share_one_size_limit(folder):
    for name in "ab":
        (folder / name).write_text("x" * (MAX_BYTES // 2 + 1))
    with pytest.raises(InputError, match=r"all together.*5 MB"):
        attaching(folder, "a", "b")
