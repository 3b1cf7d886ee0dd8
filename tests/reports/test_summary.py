from hypothesis import example, given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from slow_thinker.reports.markdown_text import list_item, markdown_blocks, markdown_line, markdown_text
from slow_thinker.reports.run.mermaid import flowchart
from slow_thinker.reports.run.summary import markdown_checklist, markdown_summary, vote_table
from tests.reports.briefed import full_run, with_votes
from tests.support import records

MARKDOWN = MarkdownIt("commonmark").enable(["table", "strikethrough"])


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.text("ab1 \n\\`*_[]()<>#+-=.!|~&;:/", max_size=12).filter(str.strip))
@example("![x](y) <b>z</b> &amp;")
@example("1. one")
def test_escaped_text_reads_back_as_one_paragraph_of_itself(text):
    opening, inline, _ = MARKDOWN.parse(markdown_text(text))
    assert opening.type == "paragraph_open"
    assert [(each.type, each.content) for each in inline.children] == [("text", " ".join(text.split()))]


def test_an_address_does_not_become_a_link():
    assert markdown_text("http://a.test www.a.test me@a.test") == r"http\://a.test www\.a.test me\@a.test"


def test_no_markup_comes_through_the_summary_the_checklist_or_the_vote_table():
    run = records.markup_run()
    for text in (markdown_summary(run), markdown_checklist(run), vote_table(run)[0]["Justification"]):
        html = MARKDOWN.render(text)
        assert "&lt;img" in html and "<img" not in html


def test_a_summary_opens_with_what_is_degraded():
    assert (
        markdown_summary(records.fallback_run()).split("\n\n")[1].startswith("> **No voter chose this plan")
    )
    failed = markdown_summary(records.failed_run())
    assert "No plan selected" in failed and "3 calls unpriced" in failed and "## Steps" not in failed


def test_the_vote_table():
    rows = vote_table(records.make_run(first_drafts_on_ballot=True, choices=(5, None, 5, 2)))
    assert [(row["Voter"], row["Voted for"], row["Winner"]) for row in rows] == [
        ("V1", "B (P2, round 0)", "yes"),
        ("V3", "B (P2, round 0)", "yes"),
        ("V4", "B (P2)", "no"),
    ]


PIECES = [
    *"ab1 \t\\`*_[]()<>#+-=.!|~&:",
    "\n",
    "\n\n",
    "\n- ",
    "\n1. ",
    "\n```",
    "\n~~~",
    "    ",
    "<b>",
    "![x](y)",
]


@settings(derandomize=True, max_examples=1000, deadline=None)
@given(
    st.lists(st.sampled_from(PIECES), max_size=16).map("".join),
    st.sampled_from([markdown_blocks, markdown_line]),
)
@example("```\nnever closed", markdown_blocks)
@example("- - -\n\n[a]: http://a.test\n\n[a]", markdown_blocks)
@example("Title\n===\n`a|b`\n:-|-", markdown_blocks)
def test_a_models_markdown_stays_in_its_place_and_loads_nothing(text, written):
    tokens = MARKDOWN.parse(list_item("-", f"Step\n\n{written(text)}") + "\n\n## Next")
    assert [each.type for each in tokens if each.level == 0] == [
        *("bullet_list_open", "bullet_list_close", "heading_open", "heading_close")
    ]
    kinds = {each.type for token in tokens[:-3] for each in [token, *(token.children or [])]}
    assert not kinds & {
        *(
            "html_block",
            "html_inline",
            "image",
            "link_open",
            "heading_open",
            "hr",
            "table_open",
            "blockquote_open",
        )
    }


def test_code_lists_and_plain_words_are_written_as_they_came():
    text = "Run `a_b <c>` for **$5** (max_rows < 3)!\n\n1. One\n2. Two\n\n```sql\nSELECT * FROM t;\n```"
    assert markdown_blocks(text) == text
    assert markdown_blocks("```mermaid\ngraph\n```") == "```\ngraph\n```"


def test_the_document_has_all_that_is_needed_to_work_from():
    text = markdown_checklist(full_run())
    for words in (
        records.PROMPT.task,
        records.PROMPT.context,
        "- [ ] No working day",
        "The lift works",
        "is late",
    ):
        assert words in text
    assert "  - fibre\n  - 5G\n\n  ```sh\n  ping -c 3 gw_1\n  ```" in text
    assert 's2["2: Move the desks"]\n    s1 --> s2\n```' in text


def test_a_title_is_no_syntax_in_the_graph():
    chart = flowchart(records.make_steps('a"]\n<b>`%%;搬迁'))
    assert chart == 'flowchart TD\n    s1["1: a#34;#93; #60;b#62;#96;#37;#37;#59;搬迁"]'


def test_the_vote_table_names_the_plans_that_a_voter_mentions():
    run = with_votes(records.make_run(), justification=["Proposal 1 is dear."] * 3)
    assert [row["Justification"] for row in vote_table(run)] == [f"Plan {each} is dear." for each in "ABC"]
