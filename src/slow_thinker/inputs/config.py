"""Building the effective configuration from its layers. Later wins; mappings merge and lists replace."""

import copy
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter, ValidationError

from slow_thinker.home import default_base_path
from slow_thinker.inputs.case import LoadedCase
from slow_thinker.inputs.documents import Source, load_document
from slow_thinker.inputs.limits import MAX_DEPTH, plain, too_deep
from slow_thinker.inputs.named_files import resolved
from slow_thinker.inputs.validation import Location, dotted, examine, refusal
from slow_thinker.inputs.yaml_values import parse_yaml, scalar
from slow_thinker.models.config import PRESETS, RETIRED, Config
from slow_thinker.models.errors import InputError
from slow_thinker.models.evaluators import AnalystConfig, JudgeEvaluator
from slow_thinker.models.llm_config import RESUMABLE

Overrides = Sequence[str] | Mapping[str, Any]
Fields = dict[str, Any]

# Mappings whose keys are the user's own, where `null` takes an entry away.
_OPEN_MAPPINGS = ("prompts", "rubric")
_FOR_EVERY_MODEL = {*RESUMABLE, "temperature", "top_p", "reasoning_effort"}


@dataclass(frozen=True)
class Layer:
    data: Mapping[str, Any]  # In a trusted layer, a key may be dotted: `llm_configs.0.temperature`.
    name: str  # What errors call it.
    folder: Path | None = None  # Where its relative paths start. Default: the working folder.
    trusted: bool = True  # False for a case, which can't loosen the budget of the layers below it.
    is_override: bool = False  # Then a bare `timeout_s` or the like applies to every model.
    panel: Sequence[str] = ()  # Model names that replace the panel, one slot each.


def load_config(
    base: Source | None, case: LoadedCase | None = None, overrides: Overrides = (), models: Sequence[str] = ()
) -> Config:
    return config_from(
        [*base_layers(base), *case_layers(case), *_panel_layers(models), *override_layers(overrides)]
    )


def base_or_default(base: Source | None) -> Source | None:
    return default_base_path() if base is None and default_base_path().exists() else base


def _panel_layers(models: Sequence[str]) -> list[Layer]:
    return [Layer({}, "-m", panel=[models] if isinstance(models, str) else models)] if models else []


def base_layers(base: Source | None) -> list[Layer]:
    if base is None:
        return []
    document = load_document(base, "configuration")
    return [Layer(document.data, document.name, document.folder)]


def case_layers(case: LoadedCase | None) -> list[Layer]:
    return [Layer(case.case.config, f"{case.name}: config", case.folder, trusted=False)] if case else []


def override_layers(overrides: Overrides) -> list[Layer]:
    if isinstance(overrides, Mapping):
        return [Layer(overrides, "the overrides", is_override=True)]
    return [Layer(_assignment(each), "--set", is_override=True) for each in overrides]


def config_from(layers: Sequence[Layer]) -> Config:
    return _layered({}, layers)


def override(config: Config, overrides: Overrides, models: Sequence[str] = ()) -> Config:
    """A stored configuration with some settings changed."""
    fields = config.model_dump(mode="json")
    layers = [*_panel_layers(models), *override_layers(overrides)]
    changed = _layered(fields, layers)
    if changed.protocol == config.protocol:
        return changed
    # Drop the settings that still have the old protocol's defaults, so that the new protocol's apply.
    implied = Config(protocol=config.protocol).model_dump(mode="json")
    followed = {key for preset in PRESETS.values() for key in preset if fields[key] == implied[key]}
    own = {key: value for key, value in fields.items() if key not in {*followed, *RETIRED}}
    return _layered(own, layers)


def _assignment(text: str) -> Fields:
    key, equals, value = (part.strip() for part in text.partition("="))
    if not (key and equals):
        raise InputError("--set: takes KEY=VALUE, such as refinement_rounds=2.")
    name = f"--set {dotted(key.split('.'))}"
    if not value:
        # An unset shell variable must not lift a budget.
        raise InputError(f"{name}: has no value. Give one, or `null` for none.")
    # Bare text is taken whole: as YAML, a colon or a # in it would mean something else.
    structured = value[0] in "[{\"'" and not value.startswith(("{{", "{%", "{#"))
    return {key: parse_yaml(value, name) if structured else scalar(value)}


def _layered(start: Fields, layers: Sequence[Layer]) -> Config:
    stages = [start]
    for layer in layers:
        stages.append(_applied(layer, stages[-1]))
    config, problems = examine(Config, stages[-1])
    if config is not None:
        return config
    # Blame each error on the earliest layer after which it never goes away.
    owners = dict.fromkeys(problems, layers[-1].name)
    standing = set(problems)
    for layer, stage in zip(reversed(layers[:-1]), reversed(stages[1:-1]), strict=True):
        standing &= set(examine(Config, stage)[1])
        owners |= dict.fromkeys(standing, layer.name)
    raise refusal([f"{name}: {problem}" for problem, name in owners.items()])


def _applied(layer: Layer, below: Fields) -> Fields:
    fields = copy.deepcopy(below)
    if layer.panel:
        _set_panel(fields, layer.panel)
    for key, value in plain(layer.data, layer.name).items():
        if key in RETIRED:
            raise InputError(
                f"{layer.name}: {key}: is no longer a setting, as refiners now read and write whole plans."
                " Remove it; `protocol: lean` or `writers` makes a run cheaper."
            )
        if layer.is_override and key in _FOR_EVERY_MODEL:
            _set_for_every_model(fields, key, value)
            continue
        at = key.split(".") if layer.trusted else [key]
        if len(at) > MAX_DEPTH:
            raise too_deep(layer.name)
        try:
            _set(fields, at, resolved(value, at, layer.folder))
        except InputError as error:
            raise InputError(f"{layer.name}: {error}") from None
    if not layer.trusted:
        _hold_budget(layer, below, fields)
    return fields


def _set_panel(fields: Fields, models: Sequence[str]) -> None:
    """Replaces the panel. A model already in it keeps its settings, such as its address and price."""
    below = fields.get("llm_configs")
    entries = [each for each in below if isinstance(each, dict)] if isinstance(below, list) else []
    panel = []
    for name in models:
        if "," in name:
            raise InputError(f"-m {name[:200]}: takes one model. Repeat -m for each.")
        model = resolved(name.strip(), ["llm_configs", 0, "model"], None)
        panel.append(dict(next((each for each in entries if each.get("model") == model), {"model": model})))
    fields.update(llm_configs=panel, num_proposers=None, num_voters=None)


def _set_for_every_model(fields: Fields, key: str, value: Any) -> None:
    """The panel, the judges and the analysts. What is malformed is left for validation to name."""
    panel = fields.setdefault("llm_configs", _default(["llm_configs"], ""))
    analyst, evaluators = fields.get("analyst"), fields.get("evaluators")
    analysts = analyst.get("llm_configs") if isinstance(analyst, dict) else None
    judges = (
        [e.get("llm_config") for e in evaluators if isinstance(e, dict)]
        if isinstance(evaluators, list)
        else []
    )
    for group in (panel, fields.get("voter_configs"), analysts, judges):
        for llm in group if isinstance(group, list) else []:
            if isinstance(llm, dict):
                llm[key] = value


def _set(fields: Fields, at: list[str], value: Any) -> None:
    holder: Any = fields
    for depth, part in enumerate(at):
        key = _key(holder, at[: depth + 1])
        if depth == len(at) - 1:
            _merge(holder, key, value, at[depth - 1] if depth else "")
            return
        if (holder[key] if isinstance(holder, list) else holder.get(part)) is None:
            holder[key] = _default(at[: depth + 1], at[depth + 1])
        holder = holder[key]


def _key(holder: Any, at: list[str]) -> Any:
    """The last part of a dotted key, as an index or a key. The index just past a list's end adds an item."""
    if isinstance(holder, dict):
        return at[-1]
    if not isinstance(holder, list):
        raise InputError(f"{dotted(at)}: {dotted(at[:-1])} is a single value, with no parts to set.")
    if at[-1] not in map(str, range(len(holder) + 1)):
        raise InputError(
            f"{dotted(at)}: {dotted(at[:-1])} is a list of {len(holder)}. "
            f"Name an item by its number, from 0; {len(holder)} adds one."
        )
    if int(at[-1]) == len(holder):
        holder.append(None)
    return int(at[-1])


def _default(at: Location, next_part: str) -> Any:
    """The default list or mapping at `at`, for a dotted key that reaches into one that no layer has set."""
    owner: Config | AnalystConfig | JudgeEvaluator
    match at:
        case ("llm_configs",):
            owner = Config()
        case ("analyst", "llm_configs" | "rubric"):
            owner = AnalystConfig()
        case ("evaluators", _, "llm_config" | "rubric"):
            owner = JudgeEvaluator(type="judge", name="judge")
        case _:
            return [] if next_part.isdigit() else {}
    return owner.model_dump(mode="json")[str(at[-1])]


def _merge(holder: Any, key: Any, value: Any, holder_name: str) -> None:
    if value is None and holder_name in _OPEN_MAPPINGS and isinstance(holder, dict):
        holder.pop(key, None)
        return
    old = holder[key] if isinstance(holder, list) else holder.get(key)
    if isinstance(value, dict):
        holder[key] = old if isinstance(old, dict) else {}
        for inner, each in value.items():
            _merge(holder[key], inner, each, key)
    else:
        holder[key] = value


def _hold_budget(layer: Layer, below: Fields, fields: Fields) -> None:
    if below.get("budget_usd") is None:
        return
    cap, asked = _dollars(below["budget_usd"]), _dollars(fields["budget_usd"])
    if "budget_usd" in layer.data and (cap is None or asked is None or not asked <= cap):
        raise InputError(
            f"{layer.name}: budget_usd: a case can only lower the base's budget, to a smaller number. "
            "Change the base, or use --set."
        )


def _dollars(value: object) -> float | None:
    try:
        return TypeAdapter(float).validate_python(value)
    except ValidationError:
        return None
