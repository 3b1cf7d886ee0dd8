"""The questions that proposers and voters are asked, from versioned Jinja templates."""

from collections.abc import Mapping, Sequence
from functools import cache, cached_property, lru_cache
from importlib.resources import files
from typing import Any, get_args

from jinja2 import DictLoader, StrictUndefined, TemplateSyntaxError
from jinja2.sandbox import ImmutableSandboxedEnvironment

from slow_thinker.models.base import tidy
from slow_thinker.models.call import Message
from slow_thinker.models.case import Prompt
from slow_thinker.models.config import Config, TemplateName
from slow_thinker.models.errors import InputError
from slow_thinker.models.exchange import Question
from slow_thinker.models.llm_config import LlmConfig
from slow_thinker.models.proposal import Flaw, Proposal, Step, Vote
from slow_thinker.protocol.masking import masker
from slow_thinker.protocol.presentation import Presenter, as_attachment, as_data, details
from slow_thinker.protocol.replies.formats import ReplyFormat, proposal_format, vote_format
from slow_thinker.protocol.replies.schemas import Schema
from slow_thinker.protocol.rewriting import flaws_of
from slow_thinker.protocol.rounds import turn_order

# Templates stored with older runs still use these variables, and a resume renders those templates.
_RETIRED_VARIABLES = {"distinct_steps": None, "by_reference": False}


@cache
def built_in_templates() -> dict[str, str]:
    return {name: _built_in(name) for name in get_args(TemplateName)}


@cache
def _built_in(name: str) -> str:
    return tidy((files(__package__) / "templates" / f"{name}.j2").read_text("utf-8"))


def with_templates(config: Config) -> Config:
    """The configuration with the text of every template that it uses, so that its identity covers them."""
    templates = built_in_templates() | {**config.prompts}
    used = {name: text for name, text in templates.items() if name != "rewrite" or config.final_rewrite}
    return config.model_copy(update={"prompts": used})


@lru_cache(maxsize=32)
def _environment(templates: tuple[tuple[str, str], ...]) -> ImmutableSandboxedEnvironment:
    loader = DictLoader(dict(templates, ask=_built_in("ask")))
    environment = ImmutableSandboxedEnvironment(
        loader=loader,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(as_attachment=as_attachment, as_data=as_data, details=details)
    return environment


class Prompter:
    """Writes one run's questions."""

    def __init__(self, prompt: Prompt, config: Config) -> None:
        self._prompt = prompt
        self._config = config
        self._templates = _environment(tuple((built_in_templates() | {**config.prompts}).items()))
        self.task_message = Message(role="system", content=self._render("task"))

    @cached_property  # Checking a study's cases needs only their tasks.
    def presenter(self) -> Presenter:
        models = [*self._config.llm_configs, *(self._config.voter_configs or [])]
        personas = [llm.persona for llm in models if llm.persona]
        mask = masker([llm.model for llm in models], self.task_message.content, personas)
        return Presenter(mask, self._prompt.constraints)

    def draft(self, slot: int) -> Question:
        llm = self._config.llm_for(slot)
        return self._ask("propose", llm, proposal_format(self._prompt.constraints, small=llm.is_small))

    def refinement(self, slot: int, shown: Sequence[Proposal], findings: Mapping[str, list[str]]) -> Question:
        llm = self._config.llm_for(slot)
        form = proposal_format(self._prompt.constraints, small=llm.is_small, refining=True)
        question = self._ask("refine", llm, form, plans=self.presenter.plans(shown, findings))
        return question.model_copy(update={"cache_first_message": self._caching_pays(llm)})

    def _caching_pays(self, llm: LlmConfig) -> bool:
        """A cache write costs extra, and only a later call with the same model and schema reads it."""
        config = self._config
        rounds_written = sum(
            any(
                config.llm_for(slot) == llm
                for slot in turn_order(config, number)[: config.writers_in(number)]
            )
            for number in range(1, config.refinement_rounds + 1)
        )
        return rounds_written > 1 and (config.prompt_caching or bool(self._prompt.attachments))

    def ballot(self, slot: int, shown: Sequence[Proposal]) -> Question:
        rule, llm = self._config.voting_rule, self._config.voter_llm(slot)
        form = vote_format(rule, len(shown), small=llm.is_small)
        return self._ask("vote", llm, form, plans=self.presenter.plans(shown), rule=rule)

    def rewrite(
        self, shown: Sequence[Proposal], votes: Sequence[Vote], findings: Mapping[str, list[str]]
    ) -> Question:
        """For the author of the winner, which is shown first."""
        llm, ids = self._config.llm_for(shown[0].slot), [each.id for each in shown]
        flaws = [self.presenter.flaw(vote, flaw, ids) for vote, flaw in flaws_of(ids[0], votes)]
        form = proposal_format(
            self._prompt.constraints, small=llm.is_small, refining=True, has_flaws=bool(flaws)
        )
        plans, said = (
            self.presenter.plans(shown, findings),
            [self.presenter.vote(each, ids) for each in votes],
        )
        return self._ask("rewrite", llm, form, plans=plans, votes=said, flaws=flaws)

    def follow_up(self, schema: Schema, **variables: Any) -> Question:
        asked = Message(role="user", content=self._render("ask", **variables))
        return Question(messages=[self.task_message, asked], schema_name="answer", json_schema=schema)

    def rehearse(self) -> None:
        """Render every template once, so that a broken one is found before anything is spent."""
        step = Step(number=1, title="A step", description="Its description.")
        sample = Proposal(slot=1, round=0, call_id="", steps=[step], success_metrics=["A metric"])
        self.draft(1)
        self.refinement(1, [sample], {sample.id: ["A finding."]})
        self.ballot(1, [sample])
        if self._config.final_rewrite:
            flaw = Flaw(proposal=1, proposal_id=sample.id, fault="A fault.")
            vote = Vote(
                slot=1,
                call_id="",
                proposal_id=sample.id,
                shown=[sample.id],
                justification="Why.",
                flaws=[flaw],
            )
            self.rewrite([sample], [vote], {})

    def _ask(self, name: TemplateName, llm: LlmConfig, form: ReplyFormat, **variables: Any) -> Question:
        text = self._render(
            name, example=form.example, guide=form.guide, small_model=llm.is_small, **variables
        )
        return self._question("vote" if name == "vote" else "proposal", form.schema, text, llm)

    def _render(self, name: str, **variables: Any) -> str:
        # Not the whole prompt: a puzzle's data or a reference would give the answer away.
        case = {field: value for field, value in self._prompt if field not in ("puzzle", "reference")}
        try:
            return (
                self._templates.get_template(name).render(**_RETIRED_VARIABLES, **case, **variables).strip()
            )
        except TemplateSyntaxError as error:
            raise InputError(f"prompts.{error.name}, line {error.lineno}: {error.message}") from None
        except Exception as error:  # A user's template can raise anything.
            raise InputError(f"prompts.{name} can't be rendered: {error}. See docs/protocol.md.") from None

    def _question(self, schema_name: str, schema: Schema, text: str, llm: LlmConfig) -> Question:
        if llm.persona:  # Not in the first message, which all of a run's calls share.
            text = f"Your role, which you bring to the work but never mention: {llm.persona}\n\n{text}"
        return Question(
            messages=[self.task_message, Message(role="user", content=text)],
            schema_name=schema_name,
            json_schema=schema,
        )
