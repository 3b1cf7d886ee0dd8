import re
from html import unescape
from random import Random

import pytest

from slow_thinker.reports.markdown_html import inline_html, markdown_html

PROSE = [
    "2*3*4 and 2**3**4 and a * b * c",
    "snake_case, __init__.py and _private_",
    "Ask <TBD> about <b>this</b> &amp; that",
    "1. Mai ist ein Feiertag",
    "2027. That is the deadline",
    "- 5 degrees at night",
    "> 5 ms is too slow",
    "# of outages per week",
    r"Copy C:\temp\*.bak to \\server\_old",
    "Delete logs/*/old/* and *.tmp or *.bak",
    "Compare count(*) with count(*)",
    "![chart](https://example.com/a.png) and [this](javascript:alert(1))",
    "[1]: https://example.com",
    "Total\n---\n~~5~~ | 6",
]


def text_of(html):
    return unescape(re.sub("<[^>]+>", "", html))


@pytest.mark.parametrize("text", PROSE)
@pytest.mark.parametrize("render", [markdown_html, inline_html])
def test_prose_keeps_every_character(render, text):
    html = str(render(text))
    assert text_of(html) == text
    assert set(re.findall(r"<(\w+)", html)) <= {"p", "br"}


@pytest.mark.parametrize(
    ("text", "html"),
    [
        ("Run `a < b` **now**, *twice*", "Run <code>a &lt; b</code> <strong>now</strong>, <em>twice</em>"),
        ("请**务必**完成", "请<strong>务必</strong>完成"),
        ("Then:\n```sql\nSELECT *\n  FROM t;\n```", '<pre><code class="language-sql">SELECT *\n  FROM t;\n'),
        ("Check:\n- one\n- two", "<ul>\n<li>one</li>\n<li>two</li>"),
        ("1. one\n5. five", '<li value="5">five</li>'),
        ("### Before\nGo", "<h5>Before</h5>"),
        ("| a | b |\n|---|---|\n| 1 | 2 |", "<td>2</td>"),
    ],
)
def test_code_lists_tables_and_emphasis_survive(text, html):
    assert html in markdown_html(text)


def test_any_text_gives_balanced_tags_that_load_nothing():
    random = Random(1)
    pieces = [*PROSE, *'*_`\n "<>|', "**", "```", "\n- ", "\n1. ", "\n## ", "<img src=x>", "word"]
    harmless = {"p", "br", "em", "strong", "code", "pre", "ul", "ol", "li", "h5"}
    harmless |= {"table", "thead", "tbody", "tr", "th", "td"}
    for _ in range(500):
        html = str(markdown_html("".join(random.choices(pieces, k=12))))
        opened = []
        for closes, tag, attributes in re.findall(r"<(/?)(\w*)([^>]*)>", html):
            assert tag in harmless and re.fullmatch(r'( (class|start|value)="[^"]*")*', attributes)
            if closes:
                assert opened.pop() == tag
            elif tag != "br":
                opened.append(tag)
        assert not opened
