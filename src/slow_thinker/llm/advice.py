"""Advice that several errors give. Each `--set` is one that `resume` accepts as written."""

from slow_thinker.llm.catalog import OLLAMA
from slow_thinker.models.exchange import Request

REWORD = "Reword the task, or use another model."


def resume_with(setting: str, value: int) -> str:
    return f"A stopped run can be resumed with `--set {setting}={value}`."


def larger_context(request: Request) -> str:
    if request.llm.is_embedded or request.provider == OLLAMA:
        return "Raise this model's context_tokens. Shorten the task or use fewer proposers if you can't."
    return "Shorten the task, use fewer proposers, or use a model or server with a larger context."
