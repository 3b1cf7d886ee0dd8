"""llm-council-core's own protocol: 11 calls in 3 stages. Usage: council.py API_BASE RUNS"""

import asyncio
import json
import os
from pathlib import Path

import classic

ENDPOINT = f"{classic.API_BASE}/chat/completions"
MODELS = [f"stand-in/{model}" for model in classic.MODELS]
gateways = {"default": "openrouter", "providers": {"openrouter": {"base_url": ENDPOINT}}}
Path("llm_council.yaml").write_text(json.dumps({"gateways": gateways}))
os.environ |= {
    "LLM_COUNCIL_OFFLINE": "true",
    "LLM_COUNCIL_TELEMETRY": "off",
    "LLM_COUNCIL_MODELS": ",".join(MODELS),
    "LLM_COUNCIL_CHAIRMAN": MODELS[0],
    "OPENROUTER_API_KEY": "none",
}


async def main() -> None:
    from llm_council.council import run_full_council
    from llm_council.gateway.resolver import resolve_endpoint

    assert resolve_endpoint()[0] == ENDPOINT, "It must call nothing but the stand-in."
    questions = (classic.prompt(case, [], "Write a plan.") for case in range(classic.RUNS))
    print(len(await asyncio.gather(*(run_full_council(each, bypass_cache=True) for each in questions))))


asyncio.run(main())
