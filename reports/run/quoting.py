"""A model's words as HTML, with each plan that they mention linked to its card."""

from collections.abc import Callable, Sequence

from markupsafe import Markup, escape

from slow_thinker.reports.markdown_html import Decorate, inline_html, markdown_html
from slow_thinker.reports.rendering import colour
from slow_thinker.reports.run.mentions import ById, Mention, key, mentions

_PLACEHOLDERS = 0xF0000  # Private-use characters, which stand for mentions while the Markdown is read.


def card_id(round_number: int, slot: int) -> str:
    return f"r{round_number}-p{slot}"


def _link(mention: Mention) -> Markup:
    plan = mention.proposal
    return Markup('<a class="mention {}" href="#{}" title="Written as “{}”">{}</a>').format(
        colour(plan.slot), card_id(plan.round, plan.slot), mention.words, mention.label
    )


class Quoter:
    """`shown` has the ids of the plans that the words' author read, in that order."""

    def __init__(self, by_id: ById) -> None:
        self._by_id = by_id

    def blocks(self, text: str, shown: Sequence[str]) -> Markup:
        return Markup('<div class="markdown">{}</div>').format(self._html(markdown_html, text, shown))

    def line(self, text: str, shown: Sequence[str]) -> Markup:
        return Markup('<span class="markdown">{}</span>').format(self._html(inline_html, text, shown))

    def _html(self, render: Callable[[str, Decorate], Markup], text: str, shown: Sequence[str]) -> Markup:
        pieces = list(enumerate(mentions(text, shown, self._by_id), _PLACEHOLDERS))
        source = "".join(piece if isinstance(piece, str) else chr(code) for code, piece in pieces)
        found = {code: piece for code, piece in pieces if isinstance(piece, Mention)}
        links = {code: _link(mention) for code, mention in found.items()}
        html = render(source, lambda prose: Markup(str(escape(prose)).translate(links)))
        # Those that are left stand in code, which is shown as it was written.
        html = Markup(str(html).translate({code: escape(mention.words) for code, mention in found.items()}))
        order = key(text, shown, self._by_id)
        return (
            html + Markup(' <small class="muted">As its author saw them: {}.</small>').format(order)
            if order
            else html
        )
