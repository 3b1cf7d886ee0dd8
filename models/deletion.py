"""What a deletion removes, how that is recognised in Prefect's history, and where its text stays."""

from datetime import datetime

from slow_thinker.models.base import Record
from slow_thinker.models.run import StudyCell


class Deletion(Record):
    run_ids: list[str]  # The studies' runs too.
    studies: dict[str, str]  # Id -> name.
    # The deleted runs whose study is not deleted.
    cells: dict[str, StudyCell]

    flow_run_urls: dict[str, str | None]  # By id: the latest flow run of each run that was made here.
    other_flow_run_ids: set[str]  # Those of the runs that stay.
    judged_at: list[datetime]  # When each analysis or scoring of the runs made its first call.
    prompt_ids: set[str]
    # These leave out what a run that stays has too.
    unused_prompt_ids: set[str]
    names: set[str]
    tasks: set[str]

    # What stays and holds some of the same text.
    revision_ids: list[str]
    same_case_run_ids: list[str]
    same_case_study_ids: list[str]
