import json
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from slow_thinker.protocol.replies import json_spans
from slow_thinker.protocol.replies.extraction import Unreadable, read_object, split_thinking

quick = settings(derandomize=True, max_examples=60, deadline=None, database=None)
PIECES = [*"{}[]\",:'\\ \n1a", "<think>", "</think>", "```", '"choice"', '{"choice": 2}', "/*", "//", "true"]
tricky_text = st.lists(st.sampled_from(PIECES), max_size=12).map("".join)
values = st.recursive(
    st.none() | st.booleans() | st.integers(-9, 9) | st.floats(-1e30, 1e30) | tricky_text,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(tricky_text, inner, max_size=3),
    max_leaves=6,
)
answers = st.fixed_dictionaries({"why": values, "choice": values})


@pytest.mark.parametrize(
    "content",
    [
        '```JSON\n{"choice": 2}\n```',
        '\ufeff{"choice": 2}',
        '{"choice": 2,}',
        "{'choice': 2, 'sure': True}",
        "{choice: 2}",
        '{"choice": 2 // not 1\n}',
        '{/* best */ "choice": 2}',
        '{"Choice": 2}',
        '[{"choice": 2}]',
        '{{"choice": 2}}',
        '{"choice": 2}}',
        '{"choice": 2}\n{"choice": 2}',
        '{"vote": {"answer": {"choice": 2}}}',
        '{"name": "vote", "arguments": "{\\"choice\\": 2}"}',
        '"{\\"choice\\": 2}"',
        'With {"retries": 3} in mind: {"choice": 2}',
        'A set {note: it\'s odd} and {"a": ...} aside: {"choice": 2}',
        '{"type": "object", "properties": {"choice": {"type": "integer"}}} {"choice": 2}',
    ],
)
def test_an_unambiguous_answer_is_read_with_a_note(content):
    answer, notes = read_object(content, {"choice"})
    assert answer["choice"] == 2
    assert notes


@pytest.mark.parametrize(
    ("content", "outcome", "said"),
    [
        (" \n", "empty", "empty"),
        ('<think>{"choice": 1}</think>', "empty", "only thinking"),
        ('<think>{"choice": 1}', "empty", "only thinking"),
        ("I choose 2.", "invalid", '"choice"'),
        ('{"choice": 2', "truncated", "max_tokens"),
        ('```json\n{"choice": 2,\n```', "truncated", "max_tokens"),
        ('{"draft": {"choice": 1}, "why": "beca', "truncated", "max_tokens"),
        ('{"choice": 1} No, wait: {"cho', "truncated", "max_tokens"),
        ('{"choice": 1} No, wait: {"choice": two}', "invalid", "two"),
        ('{"choice": 1} {"choice": true}', "invalid", "several"),
        ('{"choice": 1, "choice": 2}', "invalid", "twice"),
        ('{"choice": 1, "CHOICE": 2}', "invalid", "twice"),
        ('{"why": "It says {"choice": 1} but", "choice": 2}', "invalid", "not valid"),
        ('{"why": "It says {"choice": 1} but I', "invalid", "not valid"),
        ('{"why": oops, "draft": {"choice": 1}}', "invalid", "not valid"),
        ('{"choice": [1]}, {"id": 2}]}', "invalid", "outside"),
        ('{"first": {"choice": 1}, "second": {"choice": 2}}', "invalid", "no JSON object"),
        ('{"choice": [1}', "invalid", "wrong"),
        ('{"choice": NaN}', "invalid", "NaN"),
        ('{"choice": 1e999}', "invalid", "too large"),
        (r'{"choice": "C:\Users\new"}', "invalid", "escape"),
        pytest.param('{"choice": ' + "9" * 100_000 + "}", "invalid", "too large", id="huge"),
        pytest.param('{"choice": ' + "[" * 100_000, "invalid", "nested", id="deep"),
    ],
)
def test_anything_else_is_refused_with_its_cause(content, outcome, said):
    with pytest.raises(Unreadable, match=said) as caught:
        read_object(content, {"choice"})
    assert caught.value.outcome == outcome


def test_a_stray_backslash_is_text():
    assert read_object(r'{"choice": "\d+ isn\'t \"x\""}', {"choice"})[0] == {"choice": '\\d+ isn\'t "x"'}


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("plain", ("plain", None)),
        ("<think></think>a", ("a", None)),
        ("<THINKING>t</THINKING>a", ("a", "t")),
        ("[THINK]t[/THINK]a", ("a", "t")),
        ("t</think>a", ("a", "t")),
        ("<think>t</think>a<think>u</think>", ("a", "t\n\nu")),
        ("<think>t</reasoning>u</think>a", ("a", "t</reasoning>u")),
        ('{"a": "</think> or <think>"}', ('{"a": "</think> or <think>"}', None)),
        ('<think>{"a": "</think>"}</think>b', ("b", '{"a": "</think>"}')),
        ('<think>{"a": "half</think>{"b": 1}', ('{"b": 1}', '{"a": "half')),
    ],
)
def test_thinking_is_split_from_the_answer(content, expected):
    assert split_thinking(content) == expected


@quick
@given(answers, st.sampled_from([None, 2]))
def test_clean_json_is_read_exactly_and_without_notes(answer, indent):
    assert read_object(json.dumps(answer, indent=indent), {"choice"}) == (answer, [])


@quick
@given(
    answers,
    answers,
    st.sampled_from(
        ["```json\nANSWER\n```", "<think>DRAFT</think>ANSWER", "DRAFT</think>So {x}: ANSWER Bye"]
    ),
)
def test_wrapping_never_changes_the_answer(answer, draft, form):
    content = form.replace("DRAFT", json.dumps(draft)).replace("ANSWER", json.dumps(answer))
    assert read_object(content, {"choice"})[0] == answer


@quick
@given(answers)
def test_json_cut_anywhere_is_truncated(answer):
    text = json.dumps(answer)
    for end in range(1, len(text)):
        with pytest.raises(Unreadable) as caught:
            read_object(text[:end], {"choice"})
        assert caught.value.outcome == "truncated", text[:end]


@quick
@given(st.lists(st.sampled_from([*PIECES, *"\0\ud83dé"]), min_size=5).map("".join))
def test_any_text_is_read_or_refused(content):
    with suppress(Unreadable):
        assert "choice" in read_object(content, {"choice"})[0]


ODD_VALUES = [
    *("NaN", "-Infinity", "1e999", "9" * 101, "-0", "01", '"\\ud800"', '"\\u0000"', '"a\nb"', '"\\x"'),
    *('{"a": 1, "a": 1}', '{"a": 1, "a": 2}', "[" * 49 + "]" * 49, "[" * 50 + "]" * 50, "[" * 5000),
]


def is_read_as_by_tokens(value, after=""):
    text = f'{{"value": {value}}}{after}'
    return json_spans.read_span(text, 0) == json_spans._read_by_tokens(text, 0)


@quick
@given(values.map(json.dumps) | tricky_text, tricky_text)
def test_the_short_cut_for_valid_json_changes_no_reading(value, after):
    assert is_read_as_by_tokens(value, after)


@pytest.mark.parametrize("value", ODD_VALUES, ids=lambda value: value[:20])
def test_the_short_cut_takes_nothing_that_would_be_refused_or_noted(value):
    assert is_read_as_by_tokens(value)
