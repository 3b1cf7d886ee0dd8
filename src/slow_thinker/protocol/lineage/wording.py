"""How a step's text is read for comparison, in any script."""

import re
from collections import defaultdict
from operator import add
from unicodedata import normalize

_HAN = "\u3400-\u9fff"
_HIRAGANA = "\u3040-\u309f"  # Mostly grammar, so it gives no terms.
_UNSPACED = (
    f"{_HAN}\u30a1-\u30ff\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff"  # Katakana, Thai, Lao, Burmese, Khmer.
)
_HANGUL = "\uac00-\ud7af"
_LETTER = (
    "0-9a-z+#\u00df-\u0dff\u10a0-\u177f\u1e00-\u1fff"  # Unlike \w, with the vowel signs of Indic scripts.
)

_STEM_LENGTH = 5
_STEM = re.compile(f"([{_LETTER}]{{1,{_STEM_LENGTH}}})[{_LETTER}]*")
_RUN = re.compile(f"[{_UNSPACED}{_HANGUL}]+")
_IDEOGRAPH = re.compile(f"[{_HAN}]")
_KEY_WORD = re.compile(rf"[\w{_LETTER}{_UNSPACED}]+")
_WORD = re.compile(rf"\s+|\d+(?:[.,:]\d+)+|(?:(?![{_UNSPACED}{_HIRAGANA}])[\w{_LETTER}])+|.", re.DOTALL)

# Brackets and an opening "Phase 2:" place a step in the plan; they don't say what it works on.
_PLACING = re.compile(r"\(.*?\)|\[.*?\]|^(?:step|phase|stage|paso|fase|etapa) \d+\W", re.IGNORECASE)
_NAME_THEN_NUMBER = re.compile(r"\b([^\W\d]+) #?(\d+|[A-Z])\b(?![.,:]\d| ?[-%\u2013])")
_AMOUNT = re.compile(
    r"\d\d+ [a-z]|\d [a-z]+s\b"
)  # After a title's first word: "Train 20 staff", "Book 2 vans".
_ORDINAL_THEN_NAME = re.compile(
    r"\b(first|second|third|fourth|fifth|\d+(?:st|nd|rd|th)) (\w+)", re.IGNORECASE
)
_NUMBER_THEN_COUNTER = re.compile(r"(\d+|[A-Z]|[一二三四五六七八九十]+) ?([层層階楼樓栋棟号號区區批期组組])")
_NUMBERS = {
    word: str(number)
    for words in ("一二三四五六七八九十", ("first", "second", "third", "fourth", "fifth"))
    for number, word in enumerate(words, 1)
}
# After these words, a number is a date or an amount.
_NOT_A_NAME = re.compile(
    r"(?:day|week|month|year|hour|d[ií]a|semana)s?|mes|año|january|february|march|april|may|june|july|august"
    r"|(?:septem|octo|novem|decem)ber|by|to|at|of|on|in|for|the|and|with|within|from|until|before|after|under"
    r"|over|all|a|al|de|del|el|en|y|las|los|con|para|hasta"
)


def fold(text: str) -> str:
    return normalize("NFKC", text).casefold()


def key(text: str) -> str:
    """A text without its case, spacing and punctuation."""
    return " ".join(_KEY_WORD.findall(fold(text))) or text


def words(text: str) -> list[str]:
    """Words, spaces and marks, which join to the text. Where a script has no spaces, each character is a word."""
    return _WORD.findall(text)


def terms(text: str) -> list[str]:
    """The stems of words; in scripts without spaces, pairs of characters and single ideographs."""
    text = fold(text)
    found = _STEM.findall(text)
    if not text.isascii() and (runs := _RUN.findall(text)):
        found += _IDEOGRAPH.findall(text)
        for run in runs:
            found += map(add, run, run[1:])
    return found


def term_weight(term: str) -> float:
    """Short words are mostly grammar. A pair of characters counts half, as it overlaps its neighbours."""
    if _RUN.match(term):
        return 1 / len(term)
    return (len(term) / _STEM_LENGTH) ** 2 if term.isalpha() else 1


def term_size(term: str) -> float:
    """The fraction of a content word that a term counts as. In unspaced scripts a word is about two characters."""
    if _RUN.match(term):
        return 0.25
    return term_weight(term)


def designations(title: str) -> dict[str, list[str]]:
    """The numbered things that a title names: "Move floor 2" gives {"floor": ["2"]}."""
    title = _PLACING.sub(" ", normalize("NFKC", title))
    named = [
        match.groups()
        for match in _NAME_THEN_NUMBER.finditer(title)
        if match.start() or not _AMOUNT.match(title, match.start(2))
    ]
    for pattern in (_ORDINAL_THEN_NAME, _NUMBER_THEN_COUNTER):
        named += [(name, number) for number, name in pattern.findall(title)]
    found = defaultdict(list)
    for name, number in named:
        if not _NOT_A_NAME.fullmatch(name.casefold()):
            found[name.casefold()].append(_NUMBERS.get(number.casefold(), number.rstrip("stndrh")))
    return dict(found)
