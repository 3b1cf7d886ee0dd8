"""Declarative checks on the text of a plan's steps."""

import unicodedata
from collections.abc import Iterator, Sequence

import regex  # type: ignore[import-untyped]

from slow_thinker.models.evaluators import ChecksEvaluator
from slow_thinker.models.grade import Grade, Unscored
from slow_thinker.models.proposal import Step

# Typography that doesn't change what a text says.
_PLAIN_FORMS = [
    (regex.compile(pattern), plain)
    for pattern, plain in (
        (r"\p{Default_Ignorable_Code_Point}", ""),  # Soft hyphens and zero-width characters.
        (r"(?<!\S)«\s([^«»]*)\s»", r'"\1"'),
        (r"[\u2018-\u201b\u2039\u203a\u02bc\u2032\u00b4\uff07`]", "'"),
        (r"[\p{Quotation_Mark}\u2033](?<!')", '"'),
        (r"\p{Dash}", "-"),
    )
]
# A letter, mark or digit of a script that puts spaces between its words.
_IN_A_WORD = (
    r"[[\p{L}\p{Mn}\p{Mc}\p{N}]--"
    r"[\p{Han}\p{Hiragana}\p{Katakana}ー\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}]]"
)


def verify(evaluator: ChecksEvaluator) -> None:
    ordered = [phrase for pair in evaluator.order for phrase in pair]
    phrases = [*evaluator.must_cover, *evaluator.must_not_contain, *ordered]
    if not (phrases or evaluator.min_steps or evaluator.max_steps):
        raise Unscored("It has no checks; add must_cover, must_not_contain, min_steps, max_steps or order.")
    if not all(map(_plain, phrases)):
        raise Unscored("One of its phrases is empty; remove it.")
    if evaluator.min_steps and evaluator.max_steps and evaluator.min_steps > evaluator.max_steps:
        raise Unscored("Its min_steps is above its max_steps; change one of them.")


def grade(evaluator: ChecksEvaluator, steps: Sequence[Step]) -> Grade:
    verify(evaluator)
    results = list(_results(evaluator, steps))
    findings = [finding for holds, finding in results if not holds]
    return Grade((len(results) - len(findings)) / len(results), not findings, findings)


def _results(evaluator: ChecksEvaluator, steps: Sequence[Step]) -> Iterator[tuple[bool, str]]:
    """For each check, whether it holds and what to say if it doesn't."""
    texts = ["\n".join(_plain(each) for each in step.wording if isinstance(each, str)) for step in steps]
    for phrase in evaluator.must_cover:
        yield _first_with(phrase, texts) is not None, f"No step covers “{phrase}”."
    for phrase in evaluator.must_not_contain:
        yield _first_with(phrase, texts) is None, f"No step may contain “{phrase}”."
    if evaluator.min_steps:
        yield len(steps) >= evaluator.min_steps, f"The plan needs at least {evaluator.min_steps} steps."
    if evaluator.max_steps:
        yield len(steps) <= evaluator.max_steps, f"The plan may have at most {evaluator.max_steps} steps."
    for earlier, later in evaluator.order:
        first, second = _first_with(earlier, texts), _first_with(later, texts)
        holds = first is not None and second is not None and first < second
        yield holds, f"A step with “{earlier}” must come before the first step with “{later}”."


def _plain(text: str) -> str:
    for pattern, plain in _PLAIN_FORMS:
        text = pattern.sub(plain, text)
    folded = unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", text).casefold())
    # Turkish pairs its dotted and dotless i with other capitals than `casefold` does.
    return " ".join(folded.replace("i\u0307", "i").replace("\u0131", "i").split())


def _first_with(phrase: str, texts: Sequence[str]) -> int | None:
    """A phrase starts where a word does: "test" is in "testing" and not in "latest"."""
    not_within_a_word = f"(?!(?<={_IN_A_WORD}){_IN_A_WORD})"
    pattern = regex.compile(not_within_a_word + regex.escape(_plain(phrase)), regex.VERSION1)
    return next((index for index, text in enumerate(texts) if pattern.search(text)), None)
