"""Makes an archive for tests/data/released: a home, an export and the output of a released program.

python -m tests.support.release_archive PROGRAM ARCHIVE.tar.xz
"""

import json
import os
import signal
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

from tests.support.assessors import answer, discerning
from tests.support.commands import _hear_ctrl_c, wait_until, write_json
from tests.support.recorded import Recording
from tests.support.standin import Answer, StandIn

CHECKS = {"type": "checks", "name": "form", "max_steps": 15, "must_cover": ["grade 5", "review"]}


def study_file(llms):
    return {
        "name": "does-refining-help",
        "cases": [{"task": f"Plan the move of the {place}."} for place in ("library", "clinic", "bakery")],
        "base": {"llm_configs": llms},
        "arms": {"drafts": {"refinement_rounds": 0}, "refined": {"refinement_rounds": 1}},
        "evaluators": [CHECKS],
    }


def make(program, folder, provider):
    def output(*arguments):
        return subprocess.run([program, *arguments], stdout=subprocess.PIPE, check=True, text=True).stdout

    def files(case, base):
        return write_json(folder / "case.json", case), "--base", write_json(folder / "base.json", base)

    def run(*arguments):
        return json.loads(output(*arguments, "--json"))["id"]

    classic = Recording("incident")
    provider.script = lambda seen: (
        classic(seen)
        if seen.model != "critic"
        else answer(seen, [4, 2, 3][: 2 if "better" in seen.schema["properties"] else 3])
    )
    assessors = {"evaluators": [CHECKS], "analyst": {"llm_configs": [provider.llm("critic")]}}
    ids = {"classic": run(*files(classic.case, classic.base(provider, **assessors)))}

    provider.script = lean = Recording("orders-lean")
    ids["lean"] = run(*files(lean.case, lean.base(provider, stop_when_stable=True)))

    harvest, votes = Recording("harvest"), []
    provider.script = lambda seen: (
        harvest(seen) if seen.schema_name == "proposal" else votes.append(seen) or Answer(delay=600)
    )
    command = [program, *files(harvest.case, harvest.base(provider)), "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, preexec_fn=_hear_ctrl_c) as process:
        wait_until(lambda: len(votes) == 3)
        process.send_signal(signal.SIGINT)
        ids["interrupted"] = json.load(process.stdout)["id"]

    provider.script = discerning
    study = study_file([provider.llm(f"m{slot}") for slot in (1, 2, 3)])
    outcome = json.loads(output("study", write_json(folder / "study.json", study), "--json"))

    shown = {name: json.loads(output("show", run_id, "--json")) for name, run_id in ids.items()}
    for run_id in ids.values():
        output("export", run_id, folder / "export")
    said = {"runs": shown, "study": outcome, "rows": Path(outcome["jsonl"]).read_text("utf-8")}
    (folder / "output.json").write_text(json.dumps(said).replace(str(folder), "."))


def pack(folder, path):
    def anonymous(member):
        member.uid, member.gid, member.uname, member.gname = 0, 0, "", ""
        return member

    with tarfile.open(path, "w:xz") as archive:
        for each in [*folder.glob("home/store.db"), *folder.glob("home/store.db-wal")]:
            archive.add(each, each.relative_to(folder), filter=anonymous)
        for name in ("export", "output.json"):
            archive.add(folder / name, name, filter=anonymous)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, StandIn() as stand_in:
        os.environ["SLOW_THINKER_HOME"] = f"{scratch}/home"
        make(sys.argv[1], Path(scratch), stand_in)
        pack(Path(scratch), sys.argv[2])
