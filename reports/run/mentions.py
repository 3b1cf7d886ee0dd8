"""Which plan a model means by "[#2]" or "Proposal 2". Each reader saw the plans in its own order.

Words that may mean something else stay as they are, and `key` gives that reader's order instead.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from slow_thinker.models.proposal import Proposal
from slow_thinker.protocol import labels

ById = Mapping[str, Proposal]

_NOUN = (
    "proposal|propuesta|proposta|proposition|vorschlag|voorstel|förslag|forslag|propozycja|návrh|ehdotus"
    "|propunerea|öneri|usulan|đề xuất|предложени[еяию]|пропозиці[яїю]|πρόταση|(?:ال)?(?:اقتراح|مقترح)|ה?הצעה"
    "|प्रस्ताव"
)
_NOUNS = "proposals|propuestas|propostas|proposte|propositions|vorschlägen?|voorstellen|propozycje"
_UNSPACED_NOUN = "方案|提案|제안|ข้อเสนอที่|ข้อเสนอ"
_HAN_DIGITS = "一二三四五六七八九"
_NO_LETTER_BEFORE = r"(?<![0-9a-zß-ӿ_])"
_ARTICLE = r"(?:(?:las?|les|el|los) )?"
# A number that is a date, an amount, part of a range or part of a longer word names no plan.
_NOT_A_NAME = (
    r"[0-9a-zªº°%]|[.,:/]\d|[-\u2013~]\w| ?[%€$]| [-\u2013] \d| (?:to|through|a|à|bis) \d\b"
    r"| (?:(?:minute|hour|day|week|month|year|time|minuto|hora|día|semana|jour|heure)s|day|week|month|h|min"
    r"|meses|veces|tagen?|wochen|de la (?:mañana|tarde|noche|madrugada)|en punto)\b"
    r"| ?(?:[天周月年个個次人名台条项種种倍日至到十百千万つ件일개]|小时|分钟|時間)"
)
_NUMBER = rf"(?P<number>\d{{1,2}})(?!{_NOT_A_NAME})"
# "一" also starts common words, as in 方案一致 (the plans agree), so it counts only before these.
_AFTER_ONE = "的和与與及或在将把是则也还虽但只没未有缺更最先采对以用从却仅为不能要中比较胜通提明依"
_HAN_NUMBER = rf"(?P<number>[二三四五六七八九]|一(?=[{_AFTER_ONE}]|\W|$))(?!{_NOT_A_NAME}|[者方是]面?[都均])"

_MARKER = re.compile(
    rf"(?:{_NO_LETTER_BEFORE}{_ARTICLE}(?:(?:{_NOUNS}|{_NOUN}|plans?|planes) ?)?|(?:{_UNSPACED_NOUN}) ?)"
    r"[\[【\uff3b] ?[#\uff03] ?\d{1,2}(?:[^\[\]#\uff03\d\n]{1,6}[#\uff03]\d{1,2}){0,25} ?[\]】\uff3d](?!\(http)",
    re.I,
)
_MARKED_NUMBER = re.compile(r"[#\uff03] ?(\d+)")
_NAMED = re.compile(
    rf"{_NO_LETTER_BEFORE}{_ARTICLE}(?P<name>(?:(?P<many>{_NOUNS})|{_NOUN})\s(?:#|n[or]?\.? ?|n\.?[º°] ?)?{_NUMBER})",
    re.I,
)
_UNSPACED = [
    re.compile(rf"(?P<name>(?P<many>{_UNSPACED_NOUN}) ?#?{number})", re.I)
    for number in (_NUMBER, _HAN_NUMBER)
]
_PLAN = re.compile(
    rf"\b(?P<article>[Ee]l |[Ll]os )?(?P<name>(?:(?P<many>[Pp]lane?s)|[Pp]lan|[Пп]лан) #?{_NUMBER})"
)
_VERB_OR_END = re.compile(r"['\u2019]s|[.,;:)]|$| (?:is|has|was|does|and|or|ist|hat)\b")
# Spanish, French and Italian leave the noun out: "la 3".
_BARE = re.compile(rf"\b(?P<name>la {_NUMBER})", re.I)
_OTHER_NUMBERED_THING = re.compile(rf"\b(?:las?|les) (?!{_NOUN}|{_NOUNS})[^\W\d]+ \d\b", re.I)
_ONE_O_CLOCK = re.compile(r"(?<!frente )(?<!respecto )\b(?:a|hasta|desde|antes de|después de) $", re.I)
_AND = r",? (?:and|or|y|e|o|et|ou|und|oder|en|och|og|i|и|&|vs\.?) | ?[和与與及或と] ?"
_NEXT_IN_LIST = [
    re.compile(rf"(?:(?P<last>{_AND})|, |、){number}", re.I) for number in (_NUMBER, _HAN_NUMBER)
]
_SINGULAR_LISTS = ("vorschlag", "voorstel", "förslag", "forslag")  # As in "Vorschlag 1 und 2".

_ORDINAL = "first|second|third|fourth|last|primera?|segund[ao]|tercera?|erste|zweite|dritte"
_MAY_MEAN_A_PLAN = re.compile(
    rf"\b(?:{_NOUNS}|{_NOUN}|plans?|la|option|opción|candidate)\s#?\d\d?(?!{_NOT_A_NAME})"
    r"|\bproposal (?:one|two|three)\b"
    rf"|\b(?:{_NOUNS}|plans) \d|(?<!\w)#\d\b|(?:{_UNSPACED_NOUN}) ?[\d{_HAN_DIGITS}](?![致样般])"
    rf"|\b(?:{_ORDINAL})[nr]? (?:{_NOUN}|plan|one)\b|第[\d{_HAN_DIGITS}][个份种套号]?(?:{_UNSPACED_NOUN})",
    re.I,
)
_LIST_GOES_ON = re.compile(rf"(?:{_AND}|, ){_NUMBER}", re.I)
_WORD_AND_NUMBER = re.compile(r"([^\s\d.,;:()]{3,20}) ?(\d)(?![\d%]|[.,:]\d)")
_COMMON_WORD = re.compile(
    r"(?:step|phase|day|week|month|round|constraint|paso|fase|día|semana)s?|.*(?:步骤|第)|sev|and|the|for|las|los",
    re.I,
)
_SENTENCE_START = re.compile(r"(?:^|[.!?] |\n)\s*$")


@dataclass(frozen=True)
class Mention:
    words: str  # As the model wrote them.
    proposal: Proposal
    label: str  # Such as "plan B" or "Plan B (round 0)"; it can stand in place of the words.


def plan_label(proposal: Proposal, by_id: ById) -> str:
    """With the round if its author wrote a later plan, as the letter alone would then mislead."""
    if proposal.rewrites:
        return "the final rewrite"
    own = (each for each in by_id.values() if each.slot == proposal.slot and not each.rewrites)
    superseded = any(each.round > proposal.round for each in own)
    return f"plan {labels.letter(proposal.slot)}" + (f" (round {proposal.round})" if superseded else "")


def mentions(text: str, shown: Sequence[str], by_id: ById) -> list[str | Mention]:
    """The text in pieces. `shown` has the ids of the plans that its author read, in that order."""
    plans = {place: by_id[each] for place, each in enumerate(shown, 1) if each in by_id}
    pieces: list[str | Mention] = []
    position = 0
    for start, end, number in sorted(_references(text, list(plans.values()))) if plans else []:
        if start < position or number not in plans:
            continue
        label = plan_label(plans[number], by_id)
        if _SENTENCE_START.search(text, max(start - 4, 0), start):
            label = label[0].upper() + label[1:]
        pieces += [text[position:start], Mention(text[start:end], plans[number], label)]
        position = end
    return [piece for piece in [*pieces, text[position:]] if piece]


def named(text: str, shown: Sequence[str], by_id: ById) -> str:
    """The text with each plan under the name that it has in every view."""
    return "".join(each if isinstance(each, str) else each.label for each in mentions(text, shown, by_id))


def shown_for(text: str, plan: Proposal) -> list[str]:
    """The order to read a plan's own text with. There "方案二" is a fallback of its own, so only "[#2]" counts."""
    return plan.shown if _MARKER.search(text) else []


def key(text: str, shown: Sequence[str], by_id: ById) -> str | None:
    """Its author's order, such as "1 = plan B, 2 = plan A", if words that may mean a plan are left in the text."""
    pieces = mentions(text, shown, by_id)
    left = [piece for piece in pieces if isinstance(piece, str)]
    lists = [] if _MARKER.search(text) else filter(None, map(_LIST_GOES_ON.match, left))
    is_needed = (
        any(map(_MAY_MEAN_A_PLAN.search, left))
        or any(int(each["number"]) <= len(shown) for each in lists)
        or (pieces == left and _counts_things(text, len(shown)))
    )
    places = (f"{n} = {plan_label(by_id[each], by_id)}" for n, each in enumerate(shown, 1) if each in by_id)
    return (", ".join(places) or None) if is_needed else None


def _counts_things(text: str, plans: int) -> bool:
    """Whether one word stands before several plans' numbers, as "proposal" would in a language not listed here."""
    numbers = defaultdict(set)
    for word, number in _WORD_AND_NUMBER.findall(text):
        if 1 <= int(number) <= plans and not _COMMON_WORD.fullmatch(word):
            numbers[word.casefold()].add(number)
    return any(len(each) > 1 for each in numbers.values())


def _references(text: str, plans: list[Proposal]) -> Iterator[tuple[int, int, int]]:
    """The start, end and number of each."""
    markers = list(_MARKER.finditer(text))
    for marker in markers:
        numbers = list(_MARKED_NUMBER.finditer(text, *marker.span()))
        for each in numbers:
            start = marker.start() if each is numbers[0] else each.start()
            yield start, marker.end() if each is numbers[-1] else each.end(), int(each[1])
    found = [match for pattern in (_NAMED, *_UNSPACED) for match in pattern.finditer(text)]
    if not markers:  # An author who marks plans means something else by the vaguer forms.
        found += [*_called_plan(text), *_without_noun(text)]
    own_words = {name for name in {match["name"] for match in found} if _is_used_within(plans, name)}
    for match in found:
        if match["name"] not in own_words:
            yield *match.span(), _value(match["number"])
            if match.groupdict().get("many") or match["name"].casefold().startswith(_SINGULAR_LISTS):
                yield from _rest_of_list(text, match.end())


def _called_plan(text: str) -> Iterator[re.Match[str]]:
    """ "Plan" is also a verb, as in "Plan 2 rehearsals"."""
    found = list(_PLAN.finditer(text))
    capitalised = {match["number"] for match in found if match["name"][0].isupper()}
    for match in found:
        is_capital = match["name"][0].isupper()
        opens = _SENTENCE_START.search(text, max(match.start() - 4, 0), match.start())
        if (
            match["article"]
            or _VERB_OR_END.match(text, match.end())
            or (is_capital and (not opens or len(capitalised) > 1))
        ):
            yield match


def _without_noun(text: str) -> Iterator[re.Match[str]]:
    """ "La 2" is no plan soon after "la prensa 1", and "a la 1" is a time."""
    for match in _BARE.finditer(text):
        before = text[max(match.start() - 160, 0) : match.start()]
        if not (
            _OTHER_NUMBERED_THING.search(before) or (match["number"] == "1" and _ONE_O_CLOCK.search(before))
        ):
            yield match


def _is_used_within(plans: list[Proposal], name: str) -> bool:
    """Plans for choosing among vendors' proposals have a "Proposal 2" of their own."""
    if name.casefold().startswith("la "):
        return False
    forms = {name, name.lower(), name.capitalize()}
    steps = (step for plan in plans for step in plan.steps)
    return any(form in step.title or form in step.description for step in steps for form in forms)


def _rest_of_list(text: str, position: int) -> Iterator[tuple[int, int, int]]:
    while match := _NEXT_IN_LIST[0].match(text, position) or _NEXT_IN_LIST[1].match(text, position):
        yield *match.span("number"), _value(match["number"])
        if match["last"]:
            return
        position = match.end()


def _value(number: str) -> int:
    return _HAN_DIGITS.index(number) + 1 if number in _HAN_DIGITS else int(number)
