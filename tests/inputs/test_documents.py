import io
import json
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from ruamel.yaml import YAML

from slow_thinker.inputs.config import load_config
from slow_thinker.inputs.documents import load_document
from slow_thinker.inputs.limits import MAX_BYTES, MAX_VALUES
from slow_thinker.models.errors import InputError

KEY = "sk-canary0123456789abcdefghij"
BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}, *a{n}]\n" for n in range(30))
quick = settings(derandomize=True, max_examples=60, deadline=None, database=None)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be"])
@pytest.mark.parametrize(
    ("name", "text"),
    [("c.JSON", '{\n\t"$schema": "x",\n\t"task": "Café"\n}'), ("c.yml", "---\ntask: Café\n")],
)
def test_files_are_read_as_windows_saves_them(tmp_path, encoding, name, text):
    path = tmp_path / name
    path.write_text(text, encoding=encoding, newline="\r\n")
    document = load_document(str(path), "case")
    assert (document.data, document.name, document.folder) == ({"task": "Café"}, str(path), tmp_path)


@pytest.mark.parametrize(
    "source", [{"task": "Go"}, '{"task": "Go"}', "{task: Go}", "task: Go", "# " + "x" * 5000 + "\ntask: Go"]
)
def test_a_source_may_be_the_content(source):
    document = load_document(source, "case")
    assert (document.data, document.name, document.folder) == ({"task": "Go"}, "the case", None)


@pytest.mark.parametrize("source", ["gone.json", "Plan a move", r"C:\cases\a.json", "~nobody-here/a.json"])
def test_a_missing_path_is_never_content(source):
    with pytest.raises(InputError, match="no such case file"):
        load_document(source, "case")


def test_an_existing_file_wins_over_content(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("{a}.yaml").write_text("task: Go")
    assert load_document("{a}.yaml", "case").data == {"task": "Go"}


@pytest.mark.parametrize(
    ("source", "said"),
    [(".", "is a folder"), ("x" * 5000, "too long"), ("a\0b", "can't be read"), ({"a": {1}}, "holds a set")],
    ids=["folder", "long", "nul", "set"],
)
def test_a_source_that_cannot_be_read(source, said):
    with pytest.raises(InputError, match=said):
        load_document(source, "case")


def test_yaml_keeps_the_spelling_of_what_may_be_text():
    data = load_document("a: [no, 2027-03-01, 1.10, 007, 12e34, 1:30, 2, 0.5, true, ~, '2']", "case").data
    assert data["a"] == ["no", "2027-03-01", "1.10", "007", "12e34", "1:30", 2, 0.5, True, None, "2"]


def test_yaml_aliases_and_merges_are_copies():
    data = load_document("m: [&a {x: 1, y: 1}, *a, {y: 2, <<: *a}]", "case").data["m"]
    assert data == [{"x": 1, "y": 1}, {"x": 1, "y": 1}, {"x": 1, "y": 2}]
    assert data[0] is not data[1]


BAD_FILES = {
    "empty.json": (" \n", "is empty"),
    "comments.yaml": ("# nothing\n", "is empty"),
    "list.json": ("[]", "a list"),
    "comma.json": (f'{{"a": "{KEY}",\n"b" 1}}', "line 2, column 5"),
    "yaml.json": ("task: Go", "not valid JSON"),
    "fence.json": ("```json\n{}\n```", "code fence"),
    "twice.json": ('{"a": 1, "a": 2}', "gives a twice"),
    "twice.yaml": (f"a: {KEY}\na: 2", "line 2: gives a a second time"),
    "secret-twice.yaml": (f"{KEY}: 1\n{KEY}: 2", "line 2"),
    "colon.yaml": (f"a: 1\nb: {KEY}: c", "line 2: is not valid YAML"),
    "tab.yaml": ("a:\n\tb: 1", "Indent with spaces"),
    "pasted.yaml": ("a:\xa0x\nb: 1", "Line 1 has a non-breaking space"),
    "two.yaml": ("a: 1\n---\na: 2", "second document"),
    "tag.yaml": ("a: !!python/name:os.getcwd", "tags are not read"),
    "alias.yaml": (f"a: *{KEY}", "alias to nothing"),
    "circle.yaml": ("a: &a [*a]", "alias to nothing"),
    "control.yaml": ("a: 1\nb: \x1b", "line 2: holds a control character"),
    "version.yaml": ("%YAML 1.9\n---\na: 1", "version"),
    "bomb.yaml": (BOMB, "more than"),
    "text-bomb.yaml": ("a: &a " + "x" * 10_000 + "\nb: [" + "*a, " * 600 + "]", "5 MB"),
    "many.json": (json.dumps({"a": [0] * MAX_VALUES}), "values"),
    "deep.json": ('{"a":' + "[" * 100_000, "nested"),
    "deep.yaml": ("a:\n" + "- " * 100_000, "nested"),
    "large.json": (" " * (MAX_BYTES + 1), "5 MB"),
    "latin.yaml": (b"a: 1\nb: caf\xe9", "line 2: is not UTF-8"),
}


@pytest.mark.parametrize("name", BAD_FILES)
def test_a_bad_file_is_named_with_its_fault_and_no_value(tmp_path, name):
    content, said = BAD_FILES[name]
    (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    with pytest.raises(InputError, match=said) as caught:
        load_document(tmp_path / name, "case")
    assert name in str(caught.value)
    assert "canary" not in str(caught.value)


texts = st.text("ab1.:#-'\" \né", max_size=6)
values = st.recursive(
    st.none() | st.booleans() | st.integers(-99, 99) | st.floats(0.01, 99) | texts,
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.text("ab1", min_size=1), inner, max_size=3)
    ),
    max_leaves=6,
)


@quick
@given(values)
def test_json_and_yaml_give_the_same_data(value):
    stream = io.StringIO()
    YAML(typ="safe", pure=True).dump({"a": value}, stream)
    for text in (stream.getvalue(), json.dumps({"a": value})):
        assert load_document(text, "case").data == {"a": value}


@quick
@given(st.lists(st.sampled_from([*"[]{},?|>!%'\"\\\n\t a1", ": ", "- ", "&a ", "*a", "<<", "---"])))
def test_any_text_is_read_or_refused(pieces):
    with suppress(InputError):
        assert "a" in load_document("a: " + "".join(pieces), "case").data


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("text", "line"),
    [
        ("task: Do not touch server #2 or the billing database", 1),
        ("task: Go\ncontext: #general is the channel\ntitle: A", 2),
        ("task: #1 aim is\n  to move", 1),
        ("task: Do not touch\n  server\t#2\n  or billing", 2),
        ("task: Do not touch server\n  #2 or billing", 2),
        ("title: 2027 #2", 1),
        ("feedback: Dial 1, then #\ntask: Go", 1),
        ("constraints:\n  - Be quick # really\n  # More:\n  - #1 rule", 4),
        ("constraints:\n- #1 rule\n- Be quick", 2),
        ("constraints:\n- Be quick\n- Spare\n  #2", 4),
        ("constraints: [Be quick, spare #2, be kind]\ntask: Go", 1),
        ("constraints: [Be quick, #1 rule\n  ]", 1),
        ("constraints: [Be quick, #1 rule]\ntask: Go", 1),
        ("task: Go\nconstraints: [#1 rule]", 2),
        ("cases:\n  - {task: Spare #2, title: A}", 2),
        ("analyst:\n  rubric:\n    v1.2: Spares #2", 3),
        ("llm_configs:\n  - model: m\n    persona: Critic #1", 3),
        ("matrix:\n  llm_configs.0.persona:\n    - Critic #1", 3),
        ("arms:\n  a: {analyst.rubric.care: Spares #2\n  }", 2),
        ("name: &name Move #2\ntitle: *name", 1),
        (f"task: Use {KEY} #{KEY}", 1),
    ],
)
def test_text_that_yaml_would_cut_at_a_hash_is_refused(text, line, newline):
    with pytest.raises(InputError, match=f"line {line}: .*Put quotes round the text") as caught:
        load_document(text.replace("\n", newline), "case")
    assert "canary" not in str(caught.value)


@pytest.mark.parametrize(
    ("text", "data"),
    [
        ("task: Learn C# # like this #2", {"task": "Learn C#"}),
        ("task: 'Spare #2' #why", {"task": "Spare #2"}),
        ("task: |\n  Spare #2\n  #3 too", {"task": "Spare #2\n#3 too"}),
        ("task: Go\n#context: Old\nseed: 2 #why", {"task": "Go", "seed": 2}),
        ("constraints: #all\n  - A\n  #- B\n  - C", {"constraints": ["A", "C"]}),
        ("constraints:\n  - A\n  #- B: #2\n  - C", {"constraints": ["A", "C"]}),
        ("cases:\n  - task: Go\n    #title: Old", {"cases": [{"task": "Go"}]}),
        ("arms:\n  context:\n    seed: 1 #why", {"arms": {"context": {"seed": 1}}}),
    ],
)
def test_comments_and_quoted_hashes_are_read(text, data):
    assert load_document(text, "case").data == data


def test_a_set_value_is_never_cut_at_a_hash():
    assert (
        load_config(None, overrides=["analyst.rubric.care=Spares #2"]).analyst.rubric["care"] == "Spares #2"
    )
    with pytest.raises(InputError, match="Put quotes round the text"):
        load_config(None, overrides=["analyst.rubric={care: Spares #2}"])
