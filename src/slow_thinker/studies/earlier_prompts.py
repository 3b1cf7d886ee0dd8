"""A study that began before the built-in prompts changed goes on with its own, rather than being paid for again."""

from slow_thinker.models.base import content_hash
from slow_thinker.models.config import Config
from slow_thinker.models.study import StudyDesign
from slow_thinker.protocol.prompts import built_in_templates
from slow_thinker.store.database import Store
from slow_thinker.store.studies import designs_named, resumable_study

# The start of the hash of each template that was once built in.
_ONCE_BUILT_IN = {"b3c012b918ba", "1adc789d6891", "4c8cfe9c5afa", "aac106f15e53", "338a8e2e4001"}


def as_begun(store: Store, design: StudyDesign) -> StudyDesign:
    """The design, with an earlier release's built-in prompts if an unfinished study began with those."""
    for earlier in designs_named(store, design.name):
        twin = _with_prompts_of(earlier, design)
        if twin is not design and resumable_study(store, twin):
            return twin
    return design


def _with_prompts_of(earlier: StudyDesign, design: StudyDesign) -> StudyDesign:
    prompts = {name: text for config in earlier.configs.values() for name, text in config.prompts.items()}
    old = {name: text for name, text in prompts.items() if content_hash(text)[:12] in _ONCE_BUILT_IN}
    if not old:
        return design

    def as_stored(config: Config) -> Config:
        own = {name: text for name, text in config.prompts.items() if text != built_in_templates()[name]}
        return config.model_copy(
            update={"prompts": old | own, "refine_by_reference": False, "distinct_steps": False}
        )

    return design.model_copy(
        update={"configs": {key: as_stored(each) for key, each in design.configs.items()}}
    )
