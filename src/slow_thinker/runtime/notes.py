"""What a user is told about a run before anything is spent."""

from pathlib import Path

from slow_thinker.models.case import Prompt, largest_files, rough_tokens
from slow_thinker.models.config import Config
from slow_thinker.reports.formatting import counted


def panel_notes(config: Config, *, has_base: bool) -> list[str]:
    if not all(llm.is_embedded and llm.is_small for llm in config.panel):
        return []
    note = "This run uses the small embedded model, whose plans are generic. Name stronger ones with -m or --base."
    if not has_base and Path("base.yaml").is_file():
        note += " The base.yaml in this folder is not used unless you add --base base.yaml."
    return [note]


def attachment_notes(prompt: Prompt) -> list[str]:
    sizes = {each.name: len(each.text.encode()) for each in prompt.attachments}
    if not sizes:
        return []
    total = f"{counted(len(sizes), 'file')}, about {rough_tokens(sum(sizes.values())):,} tokens in every call"
    return [f"Attached {total}: {largest_files(sizes, 10)}."]
