import io
import json
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from ruamel.yaml import YAML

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
