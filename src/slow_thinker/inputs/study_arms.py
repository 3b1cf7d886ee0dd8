"""A study's arms: ready-made, named, or from a matrix. Each is a layer over the base and the case."""

import json
import math
import unicodedata
from itertools import product
from typing import Any

from slow_thinker.inputs.case import LoadedCase
from slow_thinker.inputs.config import Layer, case_layers, config_from
from slow_thinker.inputs.documents import Document
from slow_thinker.inputs.validation import shown_key
from slow_thinker.models.base import content_hash, storable
from slow_thinker.models.config import MAX_ROUNDS, Config
from slow_thinker.models.errors import InputError
from slow_thinker.models.evaluators import PairwiseEvaluator
from slow_thinker.models.study import EQUAL_COST, MAX_ARMS, Study, StudyDesign

PLAIN_ARM = "base"
MAX_NAME_CHARS = 200


def label(text: str, where: str) -> str:
    """A name with its accents (NFC) and whitespace normalised. Raises InputError if empty or too long."""
    name = " ".join(unicodedata.normalize("NFC", storable(text)).split())
    if not 0 < len(name) <= MAX_NAME_CHARS:
        raise InputError(f"{where}: a name should have 1 to {MAX_NAME_CHARS} characters.")
    return name


def for_arms(judge: PairwiseEvaluator, design: StudyDesign) -> PairwiseEvaluator:
    """The judge with its arm names normalised. Raises InputError unless it has two known arms to compare."""
    where = f"The evaluator “{judge.name}”"
    against = None if judge.against is None else label(judge.against, f"{where}: against")
    arms = judge.arms and [label(each, f"{where}: arms") for each in judge.arms]
    for key, names in {"against": [against] if against else [], "arms": arms or []}.items():
        if not set(names) <= set(design.arms):
            raise InputError(f"{where}: {key}: should be among the study's arms: {', '.join(design.arms)}.")
    if (rival := against or design.baseline) in (arms or []):
        raise InputError(
            f"{where}: arms: “{rival}” can't be set against itself. Remove it, or change `against`."
        )
    if len(design.arms) < 2:
        raise InputError(f"{where} compares arms, and the study has only one. Add an arm or a baseline.")
    return judge.model_copy(update={"against": against, "arms": arms})


class Arms:
    def __init__(self, study: Study, document: Document, base: list[Layer], overrides: list[Layer]) -> None:
        self._overrides = overrides
        self._study, self._document, self._base = study, document, base
        self._known: dict[str, dict[str, Config]] = {}
        file = document.name
        count = len(study.arms) + bool(study.matrix) * math.prod(map(len, study.matrix.values()))
        if count + len(study.baselines) > MAX_ARMS:
            raise InputError(f"{file}: has more than {MAX_ARMS} arms. Use fewer arms or matrix values.")
        own = [
            (label(name, f"{file}: arms"), self._layer(settings, f"arms.{shown_key(name)}"))
            for name, settings in study.arms.items()
        ]
        own += [(name, self._layer(settings, "matrix")) for name, settings in _combinations(study, file)]
        own = own or [(PLAIN_ARM, self._layer({}, "base"))]
        self._layers = dict(own)
        self.names = [*study.baselines, *(name for name, _ in own)]
        if twice := next((name for name in self.names if self.names.count(name) > 1), None):
            raise InputError(f"{file}: two arms are named {shown_key(twice)}. Rename or remove one.")
        self.baseline = (
            self.names[0] if study.baseline is None else label(study.baseline, f"{file}: baseline")
        )
        if self.baseline not in self.names:
            raise InputError(f"{file}: baseline: should be one of the arms: {', '.join(self.names)}.")
        self.equal_cost_to = self._matched_arm(own[0][0])

    def _matched_arm(self, first_own: str) -> str | None:
        given, where = self._study.equal_cost_to, f"{self._document.name}: equal_cost_to"
        if EQUAL_COST not in self._study.baselines:
            if given is not None:
                raise InputError(
                    f"{where}: needs `{EQUAL_COST}` among the baselines. Add it, or remove this."
                )
            return None
        matched = first_own if given is None else label(given, where)
        if matched not in (others := [name for name in self.names if name != EQUAL_COST]):
            raise InputError(f"{where}: should be one of the other arms: {', '.join(others)}.")
        return matched

    def configs(self, case: LoadedCase) -> dict[str, Config]:
        """Each arm's settings for this case. Cases with the same settings get the same objects."""
        key = content_hash([case.case.config, str(case.folder)])
        if key not in self._known:
            below = [*self._base, *case_layers(case), *self._overrides]
            self._known[key] = {
                arm: self._config([*below, self._layers.get(arm) or self._ready_made(arm, below)])
                for arm in self.names
            }
        return self._known[key]

    def _layer(self, settings: dict[str, Any], where: str) -> Layer:
        return Layer(settings, f"{self._document.name}: {where}", self._document.folder)

    def _config(self, layers: list[Layer]) -> Config:
        if not self._study.evaluators:
            return config_from(layers)
        # The checker may be one of the study's evaluators, which this first pass doesn't have.
        others = config_from([*layers, self._layer({"checker": None}, "evaluators")]).evaluators
        evaluators = [*self._study.evaluators, *(each.model_dump(mode="json") for each in others)]
        whole = Layer({"evaluators": evaluators}, self._document.name, self._document.folder)
        return config_from([*layers, whole])

    def _ready_made(self, arm: str, below: list[Layer]) -> Layer:
        panel = self._config(below)
        first_model = {"llm_configs": [panel.llm_configs[0].model_dump(mode="json")], "voter_configs": None}
        settings: dict[str, Any] = {"refinement_rounds": 0, "first_drafts_on_ballot": False}
        settings |= {"writers": None, "final_rewrite": False}
        if arm in ("one-call", "self-refine", EQUAL_COST):
            settings |= first_model | {"num_proposers": 1, "num_voters": 0, "quorum": None}
        elif panel.num_proposers < 2:
            raise InputError(
                f"{self._document.name}: baselines: {arm} needs plans to vote on, and the base has one proposer."
                " Set num_proposers and num_voters in the base."
            )
        if arm == "self-refine":
            settings["refinement_rounds"] = max(panel.refinement_rounds, 1)
        if arm == EQUAL_COST:  # Each run stops once it has spent enough, so all have the same settings.
            settings |= {"refinement_rounds": MAX_ROUNDS, "stop_when_stable": False}
        if arm == "self-consistency":
            settings |= first_model | {"num_proposers": panel.num_proposers, "num_voters": panel.num_voters}
        return self._layer(settings, f"baselines: {arm}")


def _combinations(study: Study, file: str) -> list[tuple[str, dict[str, Any]]]:
    if not study.matrix:
        return []
    axes = []
    for key, values in study.matrix.items():
        if not values:
            raise InputError(f"{file}: matrix.{shown_key(key)}: has no values. List some, or leave it out.")
        axes.append([(f"{key}={_short(value, n)}", key, value) for n, value in enumerate(values, 1)])
    return [
        (label(",".join(part for part, _, _ in chosen), f"{file}: matrix"), {k: v for _, k, v in chosen})
        for chosen in product(*axes)
    ]


def _short(value: object, number: int) -> str:
    """A value in an arm's name. A list, a mapping or a long text is shown by its position, as #N."""
    if isinstance(value, dict | list):
        return f"#{number}"
    text = value if isinstance(value, str) else json.dumps(value).removesuffix(".0")
    return text if len(text) <= 60 else f"#{number}"
