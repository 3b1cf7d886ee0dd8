"""Hiding the names that would tell one model which other model wrote a plan."""

import re
from collections.abc import Callable, Iterable

MASK = "[name hidden]"

# Never ordinary words, in any case.
_DISTINCT = "openai|chatgpt|deepseek|deepmind|qwen|mixtral|codestral|smollm|nemotron|zhipu|chatglm"
# Names when they have a capital: "Anthropic", but not "the anthropic principle".
_CAPITALISED = (
    r"Anthropic(?! [Pp]rinciple)|Gemini|Mistral(?! [Ww]ind)|xAI|LLaMA"
    r"|(?<!Jean-)Claude(?! (?!Sonnet|Opus|Haiku|Code)[A-Z][a-z])"
)
# Also words, people or products, so hidden only with a version or where a model speaks of itself.
_FAMILIES = "claude|gemini|mistral|gpt|llama|gemma|grok|phi|kimi|glm|sonnet|opus|haiku"
_VENDORS = (
    "anthropic|google|meta|microsoft|amazon|alibaba|cohere|moonshot|nvidia|ibm|hugging face|huggingface"
)

_TIER = r"(?:sonnet|opus|haiku|pro|flash|ultra|mini|nano|lite|turbo|instruct|large|small|(?-i:AI))\b"
_DETAIL = (
    rf"(?:[ -]{_TIER}|[-:.]?[rvk]?[0-9][0-9a-z]*+| [0-9]++(?:\.[0-9]++|o\b|(?= {_TIER}|[,.)](?![0-9]))))"
)
_DETAILS = rf"{_DETAIL}{{0,12}}"
_KNOWN = (
    rf"(?:{_DISTINCT}|(?-i:{_CAPITALISED})){_DETAILS}"
    rf"|(?!(?-i:PHI|Opus [0-9]++[^.]|Sonnet [0-9]++[^.]))(?:{_FAMILIES})(?=-?[0-9k]|-{_TIER}|-oss| [0-9])"
    rf"(?:-oss{_DETAILS}|{_DETAIL}{_DETAILS})"
    r"|o[134]-(?:mini|pro|preview)"
)
_MADE_BY = r"(?:made|built|created|developed|trained) by"
_SELF_MADE = (
    rf"(?:(?:language model|AI model|AI assistant|\b(?-i:AI|LLM)|{re.escape(MASK)}),? (?:{_MADE_BY}|from|by)"
    rf"|\bI(?: was| am|'m) {_MADE_BY}) "
)


def masker(models: Iterable[str], task_text: str) -> Callable[[str], str]:
    """A function that hides the panel's names and well-known ones, but none that the task itself uses."""
    task = task_text.lower()
    task_words = set(re.findall(r"[a-z]+|\bo[0-9]", task))
    names = {name for model in models for name in _names(model.lower()) if name.strip("/")}
    names = {name for name in names if not re.search(rf"(?<!\w){re.escape(name)}(?!\w)", task)}
    own = _any_of(name for name in names if _is_distinct(name))
    anyone = rf"(?:{_any_of(names)}|{_FAMILIES}|{_VENDORS}){_DETAILS}"

    def hide(match: re.Match[str]) -> str:
        name = match["name"].lower()
        family = re.match(r"o[0-9]|[a-z]*", name)
        if name not in names and family and family[0] in task_words:
            return match[0]
        return match["before"] + MASK

    patterns = [
        re.compile(rf"(?P<before>{before})(?P<name>{name})(?!\w){after}", re.IGNORECASE)
        for before, name, after in (
            (r"(?<!\w)", f"{own}|{_KNOWN}", ""),
            (r"\b(?:I am|I['\u2019]m|my name is) ", anyone, r"(?=[,.;:!)]|$| (?:and|from|by)\b)"),
            (
                r"\b(?<!such )as ",
                anyone,
                rf"(?=,? (?:I\b|{_MADE_BY}|an? (?:large )?(?:AI|language model)\b))",
            ),
            (_SELF_MADE, anyone, ""),
            (r"(?<!\w)", _VENDORS, rf"(?=(?:['\u2019]s)? {re.escape(MASK)})"),
        )
    ]

    # Nearly all text holds no name, and this finds that out many times faster than the patterns do.
    clues = {*names, *f"{_DISTINCT}|{_FAMILIES}|{_VENDORS}|xai|o1-|o3-|o4-".split("|")}

    def mask(text: str) -> str:
        lowered = text.lower()
        if not any(clue in lowered for clue in clues):
            return text
        for pattern in patterns:
            text = pattern.sub(hide, text)
        return text

    return mask


def _names(model: str) -> set[str]:
    """From "ollama/acme-7b:q4": that, "acme-7b:q4", "acme-7b" and "acme"."""
    last = model.rpartition("/")[2].removesuffix(".gguf")
    return {model, last, last.partition(":")[0], re.split(r"[-_:.]", last)[0]}


def _is_distinct(name: str) -> bool:
    """Whether a name can be told from an ordinary word or label, unlike "test", "m1" or "step-1"."""
    if re.fullmatch(r"(?:step|phase|stage|plan|test|tier|level|week|day)?[-_]?[0-9.]*", name):
        return False
    return "/" in name or (
        len(name) > 4 and bool(re.search(r"[0-9]|[-_](?:model|llm)|(?:model|llm)[-_]", name))
    )


def _any_of(names: Iterable[str]) -> str:
    return "|".join(map(re.escape, sorted(names, key=len, reverse=True))) or "(?!)"
