"""The files that `init` writes."""

import json
import os
from importlib.resources import files
from typing import Any

from slow_thinker.models.case import Case
from slow_thinker.models.config import Config
from slow_thinker.models.llm_config import DEFAULT_MODEL
from slow_thinker.models.study import Study
from slow_thinker.secrecy import is_placeholder

HOSTED_MODELS = {
    "ANTHROPIC_API_KEY": "anthropic/claude-sonnet-5",
    "OPENAI_API_KEY": "openai/gpt-5.4",
    "GEMINI_API_KEY": "gemini/gemini-3.5-flash",
}
# The same three, on OpenRouter's one key.
_THROUGH_OPENROUTER = {
    "ANTHROPIC_API_KEY": "openrouter/anthropic/claude-sonnet-5",
    "OPENAI_API_KEY": "openrouter/openai/gpt-5.4",
    "GEMINI_API_KEY": "openrouter/google/gemini-3.5-flash",
}
_OTHER_MODELS = {
    "GOOGLE_API_KEY": HOSTED_MODELS["GEMINI_API_KEY"],
    "XAI_API_KEY": "xai/grok-4.7",
    "MISTRAL_API_KEY": "mistral/mistral-large-4",
    "DEEPSEEK_API_KEY": "deepseek/deepseek-v4-pro",
    "GROQ_API_KEY": "groq/openai/gpt-oss-120b",
}
KEY_VARIABLES = ["OPENROUTER_API_KEY", *HOSTED_MODELS, *_OTHER_MODELS]
HOSTED_BUDGET_USD = 3


def placeholder_keys() -> list[str]:
    return [name for name in KEY_VARIABLES if is_placeholder(os.environ.get(name, ""))]


def models_with_keys() -> list[str]:
    """Up to three vendors. Each is reached on its own key if there is one, and else through OpenRouter."""
    keys = {name for name in KEY_VARIABLES if os.environ.get(name, "").strip()} - {*placeholder_keys()}
    if "OPENROUTER_API_KEY" in keys:
        return [model if name in keys else _THROUGH_OPENROUTER[name] for name, model in HOSTED_MODELS.items()]
    return list(
        dict.fromkeys(model for name, model in (HOSTED_MODELS | _OTHER_MODELS).items() if name in keys)
    )[:3]


def starter_files(hosted: list[str]) -> dict[str, str]:
    folder = files(__package__) / "starter"
    return {
        "case.yaml": (folder / "case.yaml").read_text("utf-8"),
        "base.yaml": "# yaml-language-server: $schema=schemas/base.json\n" + base_text(hosted),
        "study.yaml": (folder / "study.yaml").read_text("utf-8"),
        ".env.example": (folder / "env.example").read_text("utf-8"),
        **{
            f"schemas/{name}.json": json.dumps(schema, indent=2) + "\n" for name, schema in _schemas().items()
        },
    }


def base_text(hosted: list[str]) -> str:
    models = [f"  - {{model: {model}, reasoning_effort: low}}" for model in hosted] or [
        f"  - model: {DEFAULT_MODEL}",
        "  # That one is small, free and runs on this machine. For plans that you can use, name stronger ones:",
        *(f"  # - model: {model}" for model in HOSTED_MODELS.values()),
    ]
    lines = ["llm_configs:", *models]
    lines += ["num_proposers: 3", "num_voters: 3"]
    lines += [
        "protocol: thorough  # Recommended. `lean` costs less than half as much."
        if hosted
        else "protocol: lean  # The quickest. With strong models, `thorough` is recommended."
    ]
    return "\n".join([*lines, f"budget_usd: {HOSTED_BUDGET_USD}  # A hard cap for each run.", ""])


def _schemas() -> dict[str, dict[str, Any]]:
    """Settings inside a case or a study are checked only once layered, so their schemas are linked here."""
    case, base, study = (model.model_json_schema() for model in (Case, Config, Study))
    settings = {"$ref": "base.json"}
    case["properties"]["config"] |= settings
    study["properties"]["arms"]["additionalProperties"] = {"anyOf": [settings, {"type": "object"}]}
    study["properties"]["evaluators"] |= {"$ref": "base.json#/properties/evaluators"}
    for schema in (case, base, study):
        schema["properties"]["$schema"] = {"type": "string"}
    return {"case": case, "base": base, "study": study}
