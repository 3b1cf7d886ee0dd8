"""Model text as HTML: code, lists, tables and emphasis, and nothing that loads, runs or links.

Models mostly write prose, so any Markdown rule that would swallow a character of prose is off: HTML, escapes,
entities, links, quotations, indented code and emphasis by underscores.
"""

import re
from collections.abc import Callable, Sequence
from functools import cache

from markdown_it import MarkdownIt
from markdown_it.token import Token
from markupsafe import Markup, escape

Decorate = Callable[[str], Markup]  # Turns a stretch of text outside code into HTML.

_LIST_ITEM = re.compile(r"^ *(?:[-*+]|\d+[.)]) ", re.MULTILINE)
_HEADING = re.compile(r"^#{2,6} ", re.MULTILINE)
# Stars beside these are arithmetic, a wildcard or SQL: 2*3*4, logs/*/old/*, count(*).
_BEFORE_A_LITERAL_STAR = re.compile(r"[0-9A-Za-z/\\._)]")
_AFTER_A_LITERAL_STAR = re.compile(r"[/\\.,;)]")


@cache
def _parser(lists: bool, headings: bool) -> MarkdownIt:
    rules = ["backticks", "emphasis", "fence", "newline", "table"]
    rules += ["list"] * lists + ["heading"] * headings
    return MarkdownIt("zero", {"breaks": True}).enable(rules)


def _is_emphasis(tokens: Sequence[Token], at: int) -> bool:
    before = tokens[at - 1].content[-1:] if at else ""
    after = tokens[at + 1].content[:1] if tokens[at + 1].type == "text" else ""
    is_literal = _BEFORE_A_LITERAL_STAR.match(before) or _AFTER_A_LITERAL_STAR.match(after)
    return "*" in tokens[at].markup and not is_literal


def _prepare_inline(tokens: Sequence[Token], decorate: Decorate) -> None:
    verdicts = [token.nesting == 1 and _is_emphasis(tokens, at) for at, token in enumerate(tokens)]
    opened = []
    for token, is_emphasis in zip(tokens, verdicts, strict=True):
        if token.nesting == 1:
            opened.append(is_emphasis)
        if token.nesting and not (is_emphasis if token.nesting == 1 else opened.pop()):
            token.type, token.content = "text", token.markup
        if token.type == "text":
            token.type, token.content = "html_inline", str(decorate(token.content))


def _html(parser: MarkdownIt, tokens: Sequence[Token], decorate: Decorate) -> Markup:
    for token in tokens:
        if token.type == "list_item_open" and token.info:
            token.attrSet("value", token.info)  # Keep the author's numbers.
        elif token.type.startswith("heading"):
            token.tag = "h5"  # Below all of the page's own headings.
        _prepare_inline(token.children or [], decorate)
    return Markup(parser.renderer.render(tokens, parser.options, {}).strip())


def markdown_html(text: str, decorate: Decorate = escape) -> Markup:
    """Paragraphs and other blocks. One line alone that starts with "1." or "#" is prose."""
    parser = _parser(len(_LIST_ITEM.findall(text)) > 1, bool(_HEADING.search(text)))
    return _html(parser, parser.parse(text), decorate)


def inline_html(text: str, decorate: Decorate = escape) -> Markup:
    """Code and emphasis only, for a title or a sentence within a line."""
    parser = _parser(False, False)
    return _html(parser, parser.parseInline(text), decorate)
