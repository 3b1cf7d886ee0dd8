"""The report, export and import commands, on real stores."""

import csv
import io
import json
import os

import pytest
from typer.testing import CliRunner

from slow_thinker.cli.main import app
from slow_thinker.home import library_path, run_report_path
from slow_thinker.models.base import content_hash, new_id
from slow_thinker.models.errors import InputError
from slow_thinker.store import importing
from slow_thinker.store.database import open_store
from slow_thinker.store.exporting import export_folder
from slow_thinker.store.importing import read_export
from slow_thinker.store.records import list_runs, load_run
from slow_thinker.store.runs import import_run
from tests.reports.briefed import full_run
from tests.support import records


def command(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


def test_runs_move_to_another_home_without_loss(store, tmp_path, monkeypatch):
    runs = [
        records.markup_run(),
        records.failed_run(),
        records.unfinished_run("interrupted"),
        records.make_run(budget_usd=2, generate_report=False),
        records.make_run(merge_identical=True, voting_rule="borda", choices=([1, 2, 3],)),
    ]
    out = tmp_path / "out"
    for run in runs:
        import_run(store, run)
        assert command("export", run.id[:8], out).stdout.strip() == str(out / run.id)
        assert (out / run.id / "plan.json").exists() == (run.plan is not None)
        assert len(list((out / run.id / "proposals").iterdir())) == len(run.proposals)
    assert (len(list((out / "prompts").iterdir())), len(list((out / "configs").iterdir()))) == (2, 3)
    stored = [load_run(store, run.id) for run in runs]

    monkeypatch.setenv("SLOW_THINKER_HOME", str(tmp_path / "other"))
    assert command("import", out).stdout.count("Imported") == len(runs)
    other = open_store()
    for run in stored:
        assert read_export(out / run.id) == run
        assert load_run(other, run.id).model_dump(exclude={"report"}) == run.model_dump(exclude={"report"})
        assert run.id in library_path().read_text("utf-8") and run_report_path(run.id).exists()
    assert "stored already" in command("import", out / runs[0].id).stdout


def test_a_run_of_the_real_flow_comes_back_whole(collaborate, provider, tmp_path):
    checks = {"name": "short", "type": "checks", "max_steps": 50}
    analyst = {"llm_configs": [provider.llm("m4")]}
    run = collaborate(
        protocol="lean", voting_rule="borda", evaluators=[checks], checker="short", analyst=analyst
    )
    stored = load_run(open_store(), run.id)
    page = run_report_path(run.id).read_text("utf-8")
    assert all(each in page for each in ("Who would have won", "Mean mark", "ranking of the first drafts"))
    assert read_export(export_folder(stored, tmp_path)) == stored.model_copy(update={"report": None})


def test_a_run_from_before_a_setting_existed_can_be_moved(tmp_path):
    run = records.make_run(evaluators=[{"name": "short", "type": "checks"}], checker="short")
    older = run.config.protocol_settings()
    del older["quorum"], older["llm_configs"][0]["top_p"]
    folder = export_folder(run, tmp_path)
    (tmp_path / "configs" / run.config_id / "config.json").write_text(json.dumps(older), "utf-8")
    assert read_export(folder).model_dump() == run.model_dump()


def edit(folder, name, change, rehash=True):
    content = json.loads((folder / name).read_text("utf-8"))
    change(content)
    (folder / name).write_text(json.dumps(content), "utf-8")
    if rehash and name != "task.json":
        edit(folder, "task.json", lambda index: index["files"].update({name: content_hash(content)}))


@pytest.mark.parametrize(
    ("name", "fields", "cause"),
    [
        ("task.json", {"id": "../../elsewhere"}, "not a UUID"),
        ("task.json", {"id": new_id()}, "not named by the run's id"),
        ("task.json", {"prompt_id": "../x"}, "prompt_id"),
        ("task.json", {"format": 2}, "format"),
        ("task.json", {"files": {"../x.json": ""}}, "no file of an export"),
        ("task.json", {"options": {"refinement_rounds": 9}}, "identity"),
        ("task.json", {"created_at": "2026-01-01T00:00:00"}, "time zone"),
        ("task.json", {"duration_s": "inf"}, "out of range"),
        ("task.json", {"seed": 10**30}, "out of range"),
        ("task.json", {"cell": {"study_id": "../x", "case": "", "arm": "", "repeat": 1}}, "not a UUID"),
        ("proposals/r0-P1.json", {"slot": 0}, "out of range"),
        ("proposals/r0-P1.json", {"slot": 9}, "configuration lacks"),
        ("proposals/r0-P1.json", {"slot": 2}, "twice"),
        ("proposals/r0-P1.json", {"steps": []}, "no steps"),
        ("votes/V1.json", {"shown": ['"><b>']}, "not a UUID"),
        (
            "plan.json",
            {"steps": [{"number": 1, "title": "", "description": "", "depends_on": ["x"]}]},
            "depends",
        ),
        ("plan.json", {"tally": {new_id(): "nan"}}, "out of range"),
    ],
)
def test_a_record_that_no_run_could_have_left_is_refused(tmp_path, name, fields, cause):
    folder = export_folder(records.make_run(), tmp_path)
    edit(folder, name, lambda content: content.update(fields))
    with pytest.raises(InputError, match=cause):
        read_export(folder)


@pytest.mark.parametrize(
    ("pattern", "fields"),
    [
        ("prompts/*/*", {"task": "Another."}),
        ("configs/*/*", {"self_vote": False}),
        ("*/votes/V1.json", {"justification": "Another."}),
    ],
)
def test_an_edited_file_is_refused(tmp_path, pattern, fields):
    folder = export_folder(records.make_run(), tmp_path)
    [path] = tmp_path.glob(pattern)
    edit(path.parent, path.name, lambda content: content.update(fields), rehash=False)
    with pytest.raises(InputError, match=r"does not match .* hash"):
        read_export(folder)


@pytest.mark.parametrize("damage", ["missing", "cut short", "deep", "pipe", "link", "large"])
def test_one_damaged_run_stops_the_import_before_anything_is_stored(store, tmp_path, monkeypatch, damage):
    out = tmp_path / "out"
    path = max(export_folder(records.make_run(), out) for _ in range(2)) / "plan.json"
    outside = path.rename(tmp_path / "outside.json")
    match damage:
        case "cut short" | "deep":
            path.write_text("[" * (100_000 if damage == "deep" else 1))
        case "pipe":
            os.mkfifo(path)
        case "link":
            path.symlink_to(outside)
        case "large":
            path.write_text(outside.read_text() + " " * 1_000_000)
            monkeypatch.setattr(importing, "MAX_BYTES", 1_000_000)
    with pytest.raises(InputError, match="limit" if damage == "large" else r"plan\.json"):
        command("import", out)
    assert list_runs(store) == []


def test_an_import_runs_no_evaluator(tmp_path):
    evaluator = {"name": "mine", "type": "command", "command": ["touch", str(tmp_path / "ran")]}
    run = records.make_run(evaluators=[evaluator], checker="mine")
    assert "Imported" in command("import", export_folder(run, tmp_path / "out")).stdout
    assert not (tmp_path / "ran").exists()


def test_no_cell_of_the_csv_is_a_formula(store):
    run = records.make_run(num_proposers=1, refinement_rounds=0, choices=())
    steps = records.make_steps("=1+1", (" @SUM(A1)", '-2, "so"\nthen'), "Plain")
    proposals, plan = [run.proposals[0].model_copy(update={"steps": steps})], run.plan
    import_run(
        store,
        run.model_copy(update={"proposals": proposals, "plan": plan.model_copy(update={"steps": steps})}),
    )
    rows = list(csv.reader(io.StringIO(command("export", "last", "--format", "csv").stdout)))
    assert [row[:5] for row in rows[1:]] == [
        ["1", "'=1+1", "Do it.", "", "P1, round 0"],
        ["2", "' @SUM(A1)", '\'-2, "so"\nthen', "1", "P1, round 0"],
        ["3", "Plain", "Do it.", "2", "P1, round 0"],
    ]


def test_the_checklist_of_a_fallback_says_so(store, tmp_path):
    run = records.fallback_run()
    import_run(store, run)
    assert "No voter chose" in command("export", "last", tmp_path, "--format", "md").stderr
    text = (tmp_path / f"{run.id}.md").read_text("utf-8")
    assert text.index("No voter chose") < text.index(f"- [ ] **1. {run.plan.steps[0].title}**")


@pytest.mark.parametrize("name", ["plan.md", "steps.CSV"])
def test_a_named_file_is_replaced_only_if_nothing_is_lost(store, tmp_path, name):
    import_run(store, full_run())
    path = tmp_path / name
    command("export", "last", path, "--plan", "A")
    assert command("export", "last", path).stdout.strip() == str(path)
    assert path.read_text("utf-8").startswith("# Office move" if name == "plan.md" else '"Step"')
    for mine in (path.read_bytes().replace(b"IT lead", b"Ana"), b"My notes \xff"):
        path.write_bytes(mine)
        with pytest.raises(InputError, match="--force"):
            command("export", "last", path)
        assert path.read_bytes() == mine
    command("export", "last", path, "--force")
    assert "IT lead" in path.read_text("utf-8")


def rows_of(*arguments):
    return list(csv.DictReader(io.StringIO(command("export", "last", "--format", "csv", *arguments).stdout)))


def test_the_csv_has_owners_and_days(store):
    import_run(store, full_run())
    row = rows_of("--plan", "b")[0]
    columns = ("Owner", "Start day", "End day", "Done when", "Plan", "Decided by")
    assert [row[each] for each in columns] == ["IT lead", "1", "20", "`ping` answers", "B", "votes"]


def test_another_finalist_is_marked_as_not_selected(store, tmp_path):
    run = records.make_run(first_drafts_on_ballot=True)
    import_run(store, run)
    for letter, plan in (("C", run.proposals[-1]), ("B0", run.proposals[1])):
        rows = rows_of("--plan", letter)
        assert [row["Title"] for row in rows] == [step.title for step in plan.steps]
        assert {(row["Plan"], row["Decided by"]) for row in rows} == {(letter, "not selected")}
    command("export", "last", tmp_path, "--format", "md", "--plan", "C")
    text = (tmp_path / f"{run.id}-C.md").read_text("utf-8")
    assert "not the selected plan" in text.split("\n\n")[1] and "Why it won" not in text
    with pytest.raises(InputError, match="one of: A, A0, B, B0, C, C0"):
        rows_of("--plan", "Z")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["export", "last", "--format", "md"], "has no plan"),
        (["export", "last"], "Name a folder"),
        (["export", "last", __file__], "is a file"),
        (["export", "last", "plan.md", "--format", "csv"], "Leave --format out"),
        (["export", "last", "out", "--plan", "B"], "--plan needs"),
        (["import", "nowhere"], "no exported run"),
        (["report", "zzz"], "No stored run"),
    ],
)
def test_mistakes(store, arguments, cause):
    import_run(store, records.failed_run())
    with pytest.raises(InputError, match=cause):
        command(*arguments)


def test_report_writes_one_run_or_all_and_opens_the_page(store, monkeypatch):
    opened = []
    monkeypatch.setattr("webbrowser.open", lambda address: opened.append(address) or True)
    one, other = records.make_run(), records.failed_run()
    for run in (one, other):
        import_run(store, run)
    assert command("report", one.id, "--open").stdout.strip() == str(run_report_path(one.id))
    assert opened == [run_report_path(one.id).as_uri()]
    assert library_path().exists() and not run_report_path(other.id).exists()
    assert command("report").stdout.strip() == str(library_path())
    assert f"runs/{other.id}.html" in library_path().read_text("utf-8")
