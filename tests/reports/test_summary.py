from hypothesis import example, given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from slow_thinker.reports.run.summary import markdown_checklist, markdown_summary, markdown_text, vote_table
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
