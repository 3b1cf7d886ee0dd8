"""The classic protocol in asyncio and LiteLLM. Usage: bare.py API_BASE RUNS"""

import asyncio
import json
from typing import Any

import classic
import litellm


async def ask(model: str, text: str, response_format: dict[str, Any]) -> Any:
    response = await litellm.acompletion(
        model=f"openai/{model}",
        api_base=classic.API_BASE,
        api_key="none",
        messages=[{"role": "user", "content": text}],
        response_format=response_format,
    )
    return json.loads(response.choices[0].message.content)


async def run(case: int) -> classic.Plan:
    plans: list[classic.Plan] = []
    for _ in range(classic.ROUNDS + 1):
        text = classic.prompt(case, plans, "Write a better plan.")
        plans = await asyncio.gather(*(ask(model, text, classic.PROPOSAL) for model in classic.MODELS))
    text = classic.prompt(case, plans, "Choose the best.")
    return classic.winner(
        plans, await asyncio.gather(*(ask(model, text, classic.VOTE) for model in classic.MODELS))
    )


async def main() -> None:
    print(len(await asyncio.gather(*map(run, range(classic.RUNS)))))


asyncio.run(main())
