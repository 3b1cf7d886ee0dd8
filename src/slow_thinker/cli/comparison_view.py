"""Two studies side by side, as the console shows them."""

from slow_thinker.cli.console import print_json, say
from slow_thinker.cli.tables import show_table
from slow_thinker.models.trend import StudyComparison
from slow_thinker.reports.study import change_text


def show_comparison(comparison: StudyComparison, *, as_json: bool) -> None:
    if as_json:
        return print_json(comparison)
    for caveat in change_text.caveats(comparison):
        say(caveat, "yellow")
    for letter, study in {"A": comparison.first, "B": comparison.second}.items():
        say(f"{letter}: {change_text.named(study)}, {study.created_at.astimezone():%Y-%m-%d %H:%M}", "bold")
    say(f"From A to B, by “{comparison.changes[0].evaluator}” and paired by case:")
    for change in comparison.changes:
        say(change_text.headline(change))
    show_table(change_text.table(comparison))
