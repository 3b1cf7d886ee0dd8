"""A user's question about a stored run."""

from pydantic import Field

from slow_thinker.models.base import Record, new_id
from slow_thinker.models.call import Usage
from slow_thinker.models.llm_config import LlmConfig


class FollowUpRequest(Record):
    id: str = Field(default_factory=new_id)
    run_id: str
    question: str
    llm: LlmConfig
    budget_usd: float | None  # On all that the run has cost, this question included.


class FollowUp(Record):
    id: str  # The `job_id` of its calls.
    question: str
    answer: str | None
    error: str | None  # Why there is no answer.
    model: str
    usage: Usage
