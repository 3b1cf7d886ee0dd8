"""What a voter's free text says about one plan, in whole sentences.

Votes of earlier runs and of small models have no other field. Only plain wording counts, so much is passed over.
"""

import re
from dataclasses import dataclass

from slow_thinker.models.proposal import Vote
from slow_thinker.reports.run.mentions import ById, Mention, key, mentions

_SENTENCE_END = re.compile(r"[.!?]+[\"'”\u2019)]*\s+|[。\uff01\uff1f।؟]+[”」]?\s*|\n\s*")
_ABBREVIATION = re.compile(r"\b(?:e\.g|i\.e|vs|no|nr|approx|aprox|p\. ?ej|z\. ?B|Mr|Ms|Dr|St|U\.S)\. $", re.I)
_ENDED = re.compile(r"(?<!\.)[.!?。\uff01\uff1f।؟][\"'”\u2019)」]*$")
_SHORTEST_CAP = 290  # Small models' texts are cut at 300 or 400 characters.
_QUOTE_LENGTH = 450

_BUT = (
    r"(?:but|however|yet|pero|sin embargo|no obstante|aber|jedoch|allerdings|mais|cependant)\b|但|不过|然而"
)
_OPENS_WITH_BUT = re.compile(_BUT, re.I)
_HAS_BUT = re.compile(rf"(?:\b|(?<=\W))(?:{_BUT})(?! also)|但", re.I)
_SAME_SUBJECT = re.compile(
    rf"(?:(?:{_BUT}|also|and|además)[,\uff0c]? ?)?(?:(?:its?|sus?|er|seine?|elle|sa|ses)\b|它|其(?![他余它次])|该方案)"
    r"|此外|另外|同时|但|不过",
    re.I,
)
# Spanish drops the subject, so a sentence goes on about the same plan unless it opens with another subject.
_SPANISH_NAME = re.compile(r"la \d|(?:la )?propuesta|el plan", re.I)
_SPANISH_SUBJECT = re.compile(
    r"(?:el|las?|los|una?|es[aet]\w*)\b|.*\b(?:otras|demás|ambas|todas|ninguna)\b", re.I
)
_SEVERAL_PLANS = re.compile(
    r"\b(?:proposals|plans|the others?|all (?:three|of them)|propuestas|las (?:dos|tres|otras))\b"
    r"|^(?:all|both|neither|none)\b|其他|其余|[两三]个方案",
    re.I,
)
_WEAKNESS = re.compile(
    r"(?:\bits|['\u2019]s) (?:(?:main|only|one|real|biggest|chief|worst) )?"
    r"(?:weakness|weak (?:point|spot)|flaw|drawback|shortcoming|omission|downside|gaps?(?= (?:is|are)\b))"
    r"|\bsus? (?:\w+ )?(?:puntos? débil|debilidad|defecto)"
    r"|\bseine? (?:\w+ )?schwäche|\b(?:son|sa) (?:\w+ )?(?:point faible|faiblesse)"
    r"|(?:缺点|弱点|短板|不足|缺陷)(?:之处)?(?:是|在于)",
    re.I,
)
_LACKS = re.compile(
    r"(?: also| still)? (?:omits|lacks|overlooks|ignores|fails to|omite|carece)\b|缺少|缺乏|忽略"
)
_HAS_PRAISE = re.compile(r"\b(?:best|better|only one|wins|strongest|mejor|única)\b|最|更好", re.I)
_WOULD_ADD = re.compile(r"\b(?:I would (?:still )?add|añadiría)\b", re.I)
_WOULD_ADD_TO = re.compile(r"\bI would add\b[^,.;]* to $")


@dataclass(frozen=True)
class Reservation:
    text: str
    fix: str = ""


@dataclass(frozen=True)
class _Sentence:
    text: str
    pieces: list[str | Mention]
    subject: str | None  # The id of the one plan that it is about, where that is plain.
    named: list[str]


def sentences(text: str) -> list[str]:
    """Each keeps the space after it, so that they join to the text. One that was cut off is left out."""
    found, start = [], 0
    for end in _SENTENCE_END.finditer(text):
        goes_on = text[end.end() : end.end() + 1].islower() or _ABBREVIATION.search(
            text, max(end.end() - 10, 0), end.end()
        )
        if "\n" in end[0] or not goes_on:
            found.append(text[start : end.end()])
            start = end.end()
    last = text[start:].strip()
    is_cut = last.endswith(("…", "...")) or (
        not _ENDED.search(last) and (found or len(text) >= _SHORTEST_CAP)
    )
    return [each for each in [*found, "" if is_cut else text[start:]] if each.strip()]


def praise(vote: Vote, plan_id: str, by_id: ById) -> str:
    """The first passage of a backer's justification that is about this plan and no other."""
    passage = ""
    for sentence in _read(vote, by_id):
        fits = (
            sentence.subject == plan_id
            and set(sentence.named) <= {plan_id}
            and not _is_against(sentence, plan_id, is_backer=True)
        )
        if passage and (not fits or len(passage + sentence.text) > _QUOTE_LENGTH):
            break
        if fits and (passage or sentence.named or not _names_any(vote, by_id)):
            passage += sentence.text
    return passage.strip()


def reservations(vote: Vote, plan_id: str, by_id: ById) -> list[Reservation]:
    """The sentences that plainly speak against this plan."""
    is_backer = plan_id in (vote.approved or [vote.proposal_id])
    found: list[Reservation] = []
    read = _read(vote, by_id)
    was_against = False
    for index, sentence in enumerate(read):
        if was_against and _WOULD_ADD.search(sentence.text) and set(sentence.named) <= {plan_id}:
            found[-1] = Reservation(found[-1].text, fix=sentence.text.strip())
            was_against = False
        elif was_against := _is_against(sentence, plan_id, is_backer=is_backer):
            # An "it" that means another plan needs the sentences back to that plan's name.
            first = index
            while sentence.subject not in (plan_id, None) and first and _SAME_SUBJECT.match(read[first].text):
                first -= 1
            found.append(Reservation("".join(each.text for each in read[first : index + 1]).strip()))
    return found


def _is_against(sentence: _Sentence, plan_id: str, *, is_backer: bool) -> bool:
    for before, piece, after in zip(
        ["", *sentence.pieces], sentence.pieces, [*sentence.pieces[1:], ""], strict=False
    ):
        is_this_plan = isinstance(piece, Mention) and piece.proposal.id == plan_id
        if is_this_plan and (_LACKS.match(_words(after)) or _WOULD_ADD_TO.search(_words(before))):
            return True
    if sentence.subject != plan_id:
        return False
    own_part = ""
    for piece in sentence.pieces:
        if isinstance(piece, Mention) and piece.proposal.id != plan_id:
            break
        own_part += _words(piece)
    if _WEAKNESS.search(own_part) or (own_part == sentence.text and _WOULD_ADD.search(own_part)):
        return True
    # A backer's "but" may as well lead to praise.
    if is_backer:
        return (
            not sentence.named and bool(_OPENS_WITH_BUT.match(own_part)) and not _HAS_PRAISE.search(own_part)
        )
    return own_part == sentence.text and bool(_HAS_BUT.search(own_part))


def _words(piece: str | Mention) -> str:
    return piece if isinstance(piece, str) else piece.words


def _names_any(vote: Vote, by_id: ById) -> bool:
    pieces = mentions(vote.justification, vote.shown, by_id)
    return any(isinstance(each, Mention) for each in pieces) or bool(
        key(vote.justification, vote.shown, by_id)
    )


def _read(vote: Vote, by_id: ById) -> list[_Sentence]:
    # A justification that names no plan is about the voter's choice.
    default = None if _names_any(vote, by_id) else vote.proposal_id
    read = []
    subject, is_spanish = None, False
    for text in sentences(vote.justification):
        pieces = mentions(text, vote.shown, by_id)
        named = [piece for piece in pieces if isinstance(piece, Mention)]
        goes_on = _SAME_SUBJECT.match(text) or (is_spanish and not named and not _SPANISH_SUBJECT.match(text))
        if key(text, vote.shown, by_id):
            subject = None
        elif default:
            subject = None if _SEVERAL_PLANS.search(text) and not goes_on else default
        elif named and not (goes_on and subject and not _opens_with_name(pieces)):
            subject, is_spanish = named[0].proposal.id, bool(_SPANISH_NAME.match(named[0].words))
        elif not goes_on:
            subject = None
        read.append(_Sentence(text, pieces, subject, [each.proposal.id for each in named]))
        if "\n" in text or any(each.proposal.id != subject for each in named):
            subject = None
    return read


def _opens_with_name(pieces: list[str | Mention]) -> bool:
    """Such as "但方案2…", where the opening word alone would suggest the same subject."""
    return isinstance(pieces[0], Mention) or len(pieces[0]) <= 3
