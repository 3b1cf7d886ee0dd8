"""The questions that the analyst and judges are asked. They show no author, round or vote."""

from collections.abc import Mapping, Sequence
from functools import cache
from math import ceil

from jinja2 import Environment, PackageLoader, StrictUndefined

from slow_thinker.assessment import answers as schemas
from slow_thinker.llm.embedded.runtime import DEFAULT_CONTEXT_TOKENS
from slow_thinker.models.config import Config
from slow_thinker.models.exchange import Question
from slow_thinker.models.llm_config import LlmConfig
from slow_thinker.models.proposal import Proposal
from slow_thinker.models.run import RunRecord
from slow_thinker.protocol.presentation import as_data
from slow_thinker.protocol.prompts import Prompter
from slow_thinker.protocol.replies.schemas import Schema

BATCH_PLANS = 4
BATCH_CHARS = 60_000
_CHARS_PER_TOKEN = 3  # Fewer than in prose, to be safe.
_PROMPT_SHARE = 0.75  # Of a context. The rest is for the answer.
_INSTRUCTION_CHARS = 700
_SHAPE_CHARS = 14  # In an answer's shape, around each key.
_DESCRIPTION_CHARS = (1600, 800, 600, 400, 300, 200, 120, 60, 0)


@cache
def _templates() -> Environment:
    loader = PackageLoader("slow_thinker.assessment")
    return Environment(loader=loader, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)


def _reference_block(reference: str | None) -> str:
    if reference is None:
        return ""
    return _templates().get_template("reference.j2").render(reference=as_data(reference)) + "\n\n"


class Assessor(Prompter):
    """Writes one model's questions on one run.

    It ignores the run's own templates, so that the arms of a study are assessed alike.
    """

    def __init__(
        self, run: RunRecord, llm: LlmConfig, rubric: Mapping[str, str], context_tokens: int | None
    ) -> None:
        super().__init__(run.prompt, Config().model_copy(update={"llm_configs": run.config.llm_configs}))
        self.llm = llm
        self.has_shortened = False
        self._rubric = rubric
        self._reference = _reference_block(run.prompt.reference_text)
        self._room: float | None = None  # In characters, for the plans of one question.
        if context_tokens:
            taken = len(self.task_message.content) + len(str(rubric)) + _INSTRUCTION_CHARS
            taken += len(llm.persona or "") + len(self._reference)
            keys = ["proposal_1", *schemas.criterion_keys(rubric).values()]
            taken += run.config.num_proposers * sum(len(key) + _SHAPE_CHARS for key in keys)
            self._room = context_tokens * _PROMPT_SHARE * _CHARS_PER_TOKEN - taken

    def ranking(self, shown: Sequence[Proposal]) -> Question:
        schema = schemas.ranking_schema(len(shown), self._rubric, small=self.llm.is_small)
        return self._about("rank", self._fitted(shown), len(shown), schema)

    def comments(self, shown: Sequence[Proposal]) -> Question:
        schema = schemas.comments_schema(len(shown), small=self.llm.is_small)
        return self._about("comment", self._fitted(shown), len(shown), schema)

    def comparison(self, shown: Sequence[Proposal]) -> Question:
        schema = schemas.comparison_schema(small=self.llm.is_small)
        return self._about("compare", self._fitted(shown), len(shown), schema)

    def judgement(self, shown: Sequence[Proposal]) -> Question:
        """Never shortened: a score stands for the whole plan."""
        schema = schemas.judgement_schema(len(shown), self._rubric, small=self.llm.is_small)
        return self._about("judge", self._reference + self._listing(shown), len(shown), schema)

    def pairwise(self, shown: Sequence[Proposal]) -> Question:
        """Never shortened, as a fault may lie in any step."""
        schema = schemas.pairwise_schema(small=self.llm.is_small)
        return self._about("pairwise", self._reference + self._listing(shown), len(shown), schema)

    def batches(self, plans: Sequence[Proposal], most: int = BATCH_PLANS) -> list[list[Proposal]]:
        """As few as fit, and of even size. A plan that is too long for any batch stands alone."""
        room = BATCH_CHARS if self._room is None else min(self._room, BATCH_CHARS)
        longest = max(len(self._listing([plan])) for plan in plans)
        count = ceil(len(plans) / max(1, min(most, room // longest)))
        return [list(plans[start::count]) for start in range(count)]

    def _fitted(self, shown: Sequence[Proposal]) -> str:
        """If the plans don't fit in the model's context, every description is cut to the same length."""
        listing = self._listing(shown)
        for characters in _DESCRIPTION_CHARS:
            if self._room is None or len(listing) <= self._room:
                break
            listing = self._listing(shown, characters)
            self.has_shortened = True
        return listing

    def _listing(self, shown: Sequence[Proposal], description_chars: int | None = None) -> str:
        return self._render("plans", plans=self.presenter.plans(shown, description_chars=description_chars))

    def _about(self, name: str, listing: str, count: int, schema: Schema) -> Question:
        criteria = {
            key: self._rubric[criterion] if key == criterion else f"{criterion}. {self._rubric[criterion]}"
            for criterion, key in schemas.criterion_keys(self._rubric).items()
        }
        template = _templates().get_template(f"{name}.j2")
        text = template.render(listing=listing, count=count, criteria=criteria, small_model=self.llm.is_small)
        return self._question(name, schema, text.strip(), self.llm)


def assessor_for(run: RunRecord, llm: LlmConfig, rubric: Mapping[str, str]) -> Assessor:
    context_tokens = llm.context_tokens or (DEFAULT_CONTEXT_TOKENS if llm.is_embedded else None)
    return Assessor(run, llm, rubric, context_tokens)
