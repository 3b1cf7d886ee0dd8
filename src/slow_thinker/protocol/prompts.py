"""The questions that proposers and voters are asked, from versioned Jinja templates."""

from collections.abc import Mapping, Sequence
from functools import cache, lru_cache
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
from slow_thinker.models.proposal import Proposal, Step
from slow_thinker.protocol.masking import masker
from slow_thinker.protocol.presentation import Presentation, Presenter, as_data, details
from slow_thinker.protocol.replies.formats import ReplyFormat, proposal_format, vote_format
from slow_thinker.protocol.replies.schemas import Schema


@cache
def built_in_templates() -> dict[str, str]:
    folder = files(__package__) / "templates"
    return {name: tidy((folder / f"{name}.j2").read_text("utf-8")) for name in get_args(TemplateName)}


def with_templates(config: Config) -> Config:
    """The configuration with the text of every template, so that its identity covers them."""
    return config.model_copy(update={"prompts": built_in_templates() | {**config.prompts}})


@lru_cache(maxsize=32)
def _environment(templates: tuple[tuple[str, str], ...]) -> ImmutableSandboxedEnvironment:
    environment = ImmutableSandboxedEnvironment(
        loader=DictLoader(dict(templates)), undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters.update(as_data=as_data, details=details)
    return environment


class Prompter:
    """Writes one run's questions."""

    def __init__(self, prompt: Prompt, config: Config) -> None:
        self._prompt = prompt
        self._config = config
        self._templates = _environment(tuple(with_templates(config).prompts.items()))
        task = self._render("task")
        mask = masker([llm.model for llm in config.llm_configs], task)
        self._present = Presenter(mask, prompt.constraints).present
        self.task_message = Message(role="system", content=task)

    def draft(self, slot: int) -> Question:
        small = self._config.llm_for(slot).is_small
        form = proposal_format(self._prompt.constraints, small=small)
        return self._question("proposal", form.schema, self._render("propose", **_asking(form, small)))

    def refinement(
        self, slot: int, shown: Sequence[Proposal], findings: Mapping[str, list[str]]
    ) -> tuple[Question, dict[str, Step]]:
        """The question, and the steps that its answer may keep by reference."""
        config = self._config
        by_reference = config.refine_by_reference
        brief_chars = config.peer_detail_chars if by_reference else None
        peers = [] if brief_chars is None else [each.id for each in shown if each.slot != slot]
        listing = self._present(shown, findings=findings, in_brief=peers, brief_chars=brief_chars or 0)
        references = listing.references if by_reference else {}
        small = config.llm_for(slot).is_small
        form = proposal_format(
            self._prompt.constraints, small=small, refining=True, references=list(references)
        )
        text = self._render_plans("refine", listing, by_reference=by_reference, **_asking(form, small))
        return self._question("proposal", form.schema, text), references

    def ballot(self, slot: int, shown: Sequence[Proposal]) -> Question:
        rule, small = self._config.voting_rule, self._config.llm_for(slot).is_small
        form = vote_format(rule, len(shown), small=small)
        text = self._render_plans(
            "vote", self._present(shown, findings={}), rule=rule, **_asking(form, small)
        )
        return self._question("vote", form.schema, text)

    def rehearse(self) -> None:
        """Render every template once, so that a broken one is found before anything is spent."""
        step = Step(number=1, title="A step", description="Its description.")
        sample = Proposal(slot=1, round=0, call_id="", steps=[step], success_metrics=["A metric"])
        self.draft(1)
        self.refinement(1, [sample], {sample.id: ["A finding."]})
        self.ballot(1, [sample])

    def _render_plans(self, name: TemplateName, listing: Presentation, **variables: Any) -> str:
        distinct = self._config.distinct_steps or self._config.refine_by_reference
        steps = listing.distinct_steps if distinct else None
        return self._render(name, plans=listing.plans, distinct_steps=steps, **variables)

    def _render(self, name: TemplateName, **variables: Any) -> str:
        # Not the whole prompt: a generated case's data would give its answer away.
        case = {field: value for field, value in self._prompt if field != "puzzle"}
        try:
            return self._templates.get_template(name).render(**case, **variables).strip()
        except TemplateSyntaxError as error:
            raise InputError(f"prompts.{error.name}, line {error.lineno}: {error.message}") from None
        except Exception as error:  # A user's template can raise anything.
            raise InputError(f"prompts.{name} can't be rendered: {error}. See docs/protocol.md.") from None

    def _question(self, schema_name: str, schema: Schema, text: str) -> Question:
        return Question(
            messages=[self.task_message, Message(role="user", content=text)],
            schema_name=schema_name,
            json_schema=schema,
            # A cache write costs extra, and only a later round with the same schema reads it.
            cache_first_message=self._config.prompt_caching
            and self._config.refinement_rounds > 1
            and schema_name == "proposal",
        )


def _asking(form: ReplyFormat, small: bool) -> dict[str, object]:
    return {"example": form.example, "guide": form.guide, "small_model": small}
