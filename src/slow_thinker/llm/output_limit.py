"""Works out the largest cap on a reply's tokens that a provider's refusal allows."""

import re

_CAP = re.compile(
    r"max_?(completion_|output_?|new_)?tokens|maximum tokens you requested|requested \d+ output tokens",
    re.IGNORECASE,
)
_TOO_LARGE = re.compile(
    r"too (large|high|big)|exceed|at most|less than|not be greater|maximum context|range", re.IGNORECASE
)
# LIMIT, PROMPT and TOTAL stand for numbers of tokens. TOTAL is the prompt's and the cap's together.
_WORDINGS = (
    r"too large.*Limit LIMIT, Requested ~?TOTAL",  # Groq, OpenAI
    r"context length is LIMIT tokens.{0,20}requested (about )?TOTAL tokens",  # OpenAI, OpenRouter, vLLM
    r"context length is LIMIT tokens.*(has|contains) PROMPT input tokens",  # vLLM
    r"context limit: PROMPT \+ \d+ > LIMIT",  # Anthropic
    r"must be <= LIMIT\. Given: PROMPT `inputs`",  # Together
    r"can only afford LIMIT",  # OpenRouter
)
# These could be about any setting, so they count only where the message names the cap.
_GENERAL_WORDINGS = (
    r"to LIMIT (?P<exclusive>\(exclusive\))",
    r"(\d > |at most |less than or equal to `?|<= |\[1, ?|model limit of |max_model_len=\D{0,20})LIMIT",
)
_NUMBER = re.compile("LIMIT|PROMPT|TOTAL")
_THOUSANDS_SEPARATOR = re.compile(r"(?<=\d)(?<!\[1),(?=\d{3}\b)")


def allowed_cap(message: str, cap: int) -> int | None:
    """None if the message is not about the cap. Zero or less if the prompt leaves no room for a reply."""
    message = _THOUSANDS_SEPARATOR.sub("", message)
    names_the_cap = _CAP.search(message)
    for wording in _WORDINGS + _GENERAL_WORDINGS if names_the_cap else _WORDINGS:
        if found := re.search(_NUMBER.sub(r"(?P<\g<0>>[0-9]{1,12})", wording), message, re.IGNORECASE):
            named = found.groupdict()
            prompt = int(named["TOTAL"]) - cap if "TOTAL" in named else int(named.get("PROMPT", 0))
            return int(named["LIMIT"]) - prompt - ("exclusive" in named)
    # vLLM's "at least N input tokens" also ends here: it stops counting at the limit.
    return cap // 2 if names_the_cap and _TOO_LARGE.search(message) else None
