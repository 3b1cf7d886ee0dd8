"""What a call must reserve of a budget, and the cap on its reply when the budget can't cover the longest one."""

import re
from dataclasses import dataclass

from slow_thinker.llm.catalog import listing_of
from slow_thinker.llm.pricing import worst_case
from slow_thinker.llm.request_building import output_cap, thinking_tokens, with_output_cap
from slow_thinker.models.exchange import Request

PLAN_TOKENS = 4000  # Less than this isn't worth starting a call with.
AMPLE_TOKENS = 16_384  # A call waits for others to end rather than start with less.
_UNLISTED_MOST_TOKENS = 131_072
_ADDED_TOKENS = 1000  # What a provider adds to a prompt: a chat template, instructions for tools.
_WORD = re.compile(" [a-z]+")


@dataclass(frozen=True)
class Reservation:
    """Worst-case costs. `least_usd`, `ample_usd` and `most_usd` each cover the prompt and a reply of that size."""

    request: Request
    prompt_usd: float
    token_usd: float
    least_usd: float
    ample_usd: float
    most_usd: float

    def within(self, granted_usd: float) -> tuple[Request, int | None]:
        """The request, and the cap that it needed to stay within the grant, if any."""
        if granted_usd >= self.most_usd:
            return self.request, None
        tokens = int((granted_usd - self.prompt_usd) / self.token_usd)
        return with_output_cap(self.request, tokens), tokens


def reservation_for(request: Request, cut_at: int = 0) -> Reservation | None:
    """None if the price is unknown. `cut_at` is the length at which the budget cut an earlier attempt off."""
    llm, prompt_tokens = request.llm, _most_prompt_tokens(request)
    if (worst := worst_case(llm, prompt_tokens)) is None:
        return None
    prompt_usd, token_usd = worst
    thinking = thinking_tokens(llm)
    most = output_cap(request) or min(
        request.output_limit or float("inf"),
        listing_of(llm).get("max_output_tokens") or _UNLISTED_MOST_TOKENS,
    )
    least, ample = max(thinking + PLAN_TOKENS, 1.5 * cut_at), max(thinking + AMPLE_TOKENS, 4 * cut_at)
    amounts = (prompt_usd + min(tokens, most) * token_usd for tokens in (least, ample, most))
    return Reservation(request, prompt_usd, token_usd, *amounts)


def _most_prompt_tokens(request: Request) -> int:
    """An upper bound: one token per byte, and half a token per byte of lower-case words."""
    text = "".join(each.content for each in request.messages) + str(request.question.json_schema)
    in_words = len(text) - len(_WORD.sub("", text))
    return _ADDED_TOKENS + len(text.encode()) - in_words // 2
