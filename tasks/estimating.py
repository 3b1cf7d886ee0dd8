"""A dry run: the calls and the cost that a request would take. Nothing is sent or stored."""

from slow_thinker.llm.pricing import price_of
from slow_thinker.models.run import RunRequest
from slow_thinker.protocol.estimate import Estimate, estimate
from slow_thinker.protocol.prompts import Prompter


def estimate_run(request: RunRequest) -> Estimate:
    task = Prompter(request.prompt, request.config).task_message.content
    return estimate(request.config, len(task), price_of)
