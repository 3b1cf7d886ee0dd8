"""The files that `init` writes."""

import json
import os
from importlib.resources import files
from typing import Any

from slow_thinker.models.case import Case
from slow_thinker.models.config import Config
from slow_thinker.models.llm_config import DEFAULT_MODEL
from slow_thinker.models.study import Study

HOSTED_MODELS = {
    "ANTHROPIC_API_KEY": "anthropic/claude-sonnet-5",
    "OPENAI_API_KEY": "openai/gpt-5.4",
    "GEMINI_API_KEY": "gemini/gemini-3.5-flash",
}
HOSTED_BUDGET_USD = 3


def models_with_keys() -> list[str]:
    return [model for variable, model in HOSTED_MODELS.items() if os.environ.get(variable, "").strip()]


def starter_files(hosted: list[str]) -> dict[str, str]:
    folder = files(__package__) / "starter"
    return {
        "case.yaml": (folder / "case.yaml").read_text("utf-8"),
        "base.yaml": _base(hosted),
        "study.yaml": (folder / "study.yaml").read_text("utf-8"),
        ".env.example": (folder / "env.example").read_text("utf-8"),
        **{
            f"schemas/{name}.json": json.dumps(schema, indent=2) + "\n" for name, schema in _schemas().items()
        },
    }


def _base(hosted: list[str]) -> str:
    models = [f"  - {{model: {model}, reasoning_effort: low}}" for model in hosted] or [
        f"  - model: {DEFAULT_MODEL}",
        "  # That one is small, free and runs on this machine. For plans that you can use, name stronger ones:",
        *(f"  # - model: {model}" for model in HOSTED_MODELS.values()),
    ]
    lines = ["# yaml-language-server: $schema=schemas/base.json", "llm_configs:", *models]
    lines += ["num_proposers: 3", "num_voters: 3", "refinement_rounds: 1"]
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
