"""A study's report: the page, and the same findings in Markdown."""

from pathlib import Path
from typing import get_args

from slow_thinker.files import write_atomically
from slow_thinker.home import study_report_path
from slow_thinker.models.findings import Measure, StudyFindings
from slow_thinker.models.study import StudyDesign
from slow_thinker.models.trend import Trend
from slow_thinker.reports import formatting
from slow_thinker.reports.rendering import render_page
from slow_thinker.reports.run.summary import markdown_text
from slow_thinker.reports.study import change_text, downloads, pairwise_text, setup_text, split_text
from slow_thinker.reports.study import charts as study_charts
from slow_thinker.reports.study import text as study_text

FIRST_PLACE = "the plan shown first"
OWN_PLANS = "plans by the voter's own model"
_EXPORTS = {
    "Runs (CSV)": ".csv",
    "Runs (JSON Lines)": ".jsonl",
    "Proposals (CSV)": ".proposals.csv",
    "Proposals (JSON Lines)": ".proposals.jsonl",
}


def write_study_report(
    findings: StudyFindings, design: StudyDesign | None = None, trend: Trend | None = None
) -> Path:
    path = study_report_path(findings.id)
    firings = trend.firings if trend else []
    rescored = firings[-1].rescored if firings else []
    page = render_page(
        "study/page.html",
        study=findings,
        say=study_text,
        pairs=pairwise_text,
        split_rows=split_text.table(findings),
        share_axis=study_charts.Axis(0, 1, 0.5),
        reported_runs={
            run.run_id for row in findings.grid for cell in row.cells for run in cell.runs if run.has_report
        },
        numbers={arm.name: number for number, arm in enumerate(findings.arms, 1)},
        charts={measure: study_charts.score_against(findings, measure) for measure in get_args(Measure)},
        round_chart=study_charts.score_by_round(findings),
        difference_axis=study_charts.difference_axis(
            [each.difference for each in findings.comparisons if each.difference]
        ),
        first_place=FIRST_PLACE,
        own_plans=OWN_PLANS,
        setups=setup_text.arm_setups(design) if design else {},
        titles={case.name: case.prompt.title for case in design.cases} if design else {},
        meanings=setup_text.score_meanings(design, findings.evaluators, rescored) if design else {},
        trend=trend if len(firings) > 1 else None,
        trend_chart=trend and study_charts.score_by_firing(trend),
        reported_studies={each.id for each in firings if study_report_path(each.id).exists()},
        changes=change_text,
        svg=downloads,
        exports={
            label: name
            for label, end in _EXPORTS.items()
            if (path.parent / (name := path.stem + end)).exists()
        },
    )
    return write_atomically(path, page)


def study_markdown(findings: StudyFindings) -> str:
    differences = [
        {
            "Evaluator": each.evaluator,
            "Arm": each.arm,
            "Difference": study_text.signed(each.difference.mean),
            "95% interval": study_text.signed_interval(each.difference),
            "Corrected p": study_text.p_value(each.p_value),
            "Cases won, tied, lost": f"{each.wins}, {each.ties}, {each.losses}",
        }
        for each in findings.comparisons
        if each.difference and each.p_value is not None
    ]
    notes = [
        study_text.checker_note(findings),
        findings.position_bias and study_text.bias_sentence(findings.position_bias, FIRST_PLACE),
        findings.self_preference and study_text.bias_sentence(findings.self_preference, OWN_PLANS),
        f"Spent: {formatting.cost(findings.spent)}, on {formatting.counted(findings.spent.calls, 'call')}.",
    ]
    headlines = [*map(pairwise_text.headline, findings.pairwise), *study_text.headlines(findings)]
    blocks = [
        f"# {markdown_text(findings.name)}",
        *(f"> **{markdown_text(warning)}**" for warning in study_text.warnings(findings)),
        "\n".join(f"- {markdown_text(line)}" for line in headlines),
        *(["## Head to head", _table(pairwise_text.table(findings.pairwise))] if findings.pairwise else []),
        "## Arms",
        _table(study_text.arm_table(findings)),
        *(
            [f"## Differences from {markdown_text(findings.baseline)}", _table(differences)]
            if differences
            else []
        ),
        *(
            [f"## By {markdown_text(findings.split.column)}", _table(split_text.table(findings))]
            if findings.split
            else []
        ),
        "## Notes",
        "\n".join(f"- {markdown_text(note)}" for note in notes if note),
        f"Study {findings.id}.",
    ]
    return "\n\n".join(blocks) + "\n"


def _table(rows: list[dict[str, str]]) -> str:
    lines = [
        map(markdown_text, rows[0]),
        ["---"] * len(rows[0]),
        *(map(markdown_text, row.values()) for row in rows),
    ]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)
