"""Refusing a task that a model can't read, before any other model is paid for it."""

from collections.abc import Sequence

from slow_thinker.llm.catalog import listing_of
from slow_thinker.llm.embedded.runtime import DEFAULT_CONTEXT_TOKENS
from slow_thinker.llm.library import litellm
from slow_thinker.models.case import Attachment, largest_files
from slow_thinker.models.errors import InputError
from slow_thinker.models.llm_config import LlmConfig

_CHUNK_CHARS = 5000  # Counting takes quadratic time in a long run of one letter.
# We count with one tokenizer; the model's own may need only this fraction of the tokens.
_THRIFT = {True: 0.9, False: 0.6}  # For ASCII, and for other text.


def context_window(llm: LlmConfig) -> int | None:
    if llm.is_embedded:
        return llm.context_tokens or DEFAULT_CONTEXT_TOKENS
    return llm.context_tokens or listing_of(llm).get("max_input_tokens")


def check_fits(llm: LlmConfig, task: str, plan_tokens: int, attachments: Sequence[Attachment] = ()) -> None:
    """`plan_tokens` is the least that the plans in a later prompt will add."""
    window = context_window(llm)
    if window is None or len(task.encode()) + plan_tokens <= window:
        return
    counted, fewest = 0, float(plan_tokens)
    for start in range(0, len(task), _CHUNK_CHARS):
        chunk = task[start : start + _CHUNK_CHARS]
        tokens = len(litellm.encode(text=chunk))
        counted += tokens
        fewest += tokens * _THRIFT[len(chunk.encode()) < 1.1 * len(chunk)]
    if fewest > window:
        larger = (
            "raise context_tokens"
            if llm.is_embedded or llm.context_tokens
            else "use a model with a larger context"
        )
        sizes = {each.name: len(each.text.encode()) for each in attachments}
        plans = ", before the plans that it must read" if plan_tokens else ""
        raise InputError(
            f"The prompt is too long for {llm.model}, which reads at most {window:,} tokens: the task and its"
            f" attachments are about {counted:,}{plans}. Shorten them, or {larger}."
            + (f" The largest files: {largest_files(sizes)}." if sizes else "")
        )
