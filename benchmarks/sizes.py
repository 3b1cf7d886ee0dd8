"""Does time grow faster than the job? Commands and deployments at the usual size and at ten times that."""

import json
import time
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks import workload
from benchmarks.workload import SimulatedPanel, compare, product
from tests.support.cluster import Cluster
from tests.support.commands import start, write_json
from tests.support.standin import Answer, Seen, StandIn

STUDY_RUNS = 4
TENFOLD_RUN = {"num_proposers": 20, "num_voters": 20, "refinement_rounds": 8}  # 200 calls.
CHECKS = {"evaluators": [{"type": "checks", "name": "form", "min_steps": 1}]}


def timings(
    cluster: Cluster, folder: Path, runs: int, settings: dict[str, int]
) -> Iterator[tuple[str, float]]:
    """The provider answers at once, so all of the time is ours."""
    panel, spoils_votes = SimulatedPanel(), False

    def answer(seen: Seen) -> Answer | None:
        if seen.schema_name == "vote" and spoils_votes:
            return Answer("No vote.")
        return panel(seen) if seen.schema_name in ("proposal", "vote") else None

    with StandIn(answer) as provider:
        case = write_json(folder / "case.json", {"task": workload.task(0)})
        base = write_json(folder / "base.json", workload.base(provider, **settings))
        analyst = write_json(folder / "analyst.json", {"analyst": {"llm_configs": [provider.llm("analyst")]}})
        design = json.loads(workload.study(workload.base(provider), runs).read_text("utf-8"))
        study = write_json(folder / "study.json", design)
        split = write_json(folder / "split.json", design | {"shards": 2})

        def deployed(name: str, **parameters: object) -> float:
            began = time.monotonic()
            flow_run = cluster.ended(cluster.deployment_run(name, **parameters))
            assert flow_run["state_type"] == "COMPLETED", flow_run["state"]
            return time.monotonic() - began

        yield "init", product("init", folder / "starter", "--embedded")
        yield "doctor", product("doctor", "--base", base)
        yield "serve, until its address", until_serving(folder)
        yield (
            "cases generate",
            product("cases", "generate", "meetings", "--count", 3 * runs, "--out", folder / "cases"),
        )
        spoils_votes = True
        product(case, "--base", base, "--set", "quorum=1", exit_code=1)
        spoils_votes = False
        yield "resume, from the vote on", product("resume", "last")
        yield "a run", product(case, "--base", base)
        yield "analyze", product("analyze", "last", "--base", analyst)
        yield "show --json", product("show", "last", "--json")
        yield "report", product("report", "last")
        yield "export", product("export", "last", folder / "exported")
        yield "delete", product("delete", "last", "--yes")
        yield "import", product("import", folder / "exported")
        yield "deployment collaborate", deployed("collaborate/default", case=case, base=base)
        yield "deployment analyze", deployed("analyze/default", run="last", base=analyst)
        yield "study --dry-run", product("study", study, "--dry-run")
        yield "study", product("study", study)
        yield "evaluate --study", product("evaluate", "--study", "last", "--base", json.dumps(CHECKS))
        yield "studies last", product("studies", "last")
        yield "deployment study", deployed("study/default", study=study)
        yield "deployment study/scheduled, in two shards", deployed("study/scheduled", study=split)


def until_serving(folder: Path) -> float:
    began = time.monotonic()
    with start("serve", "--port", "0", cwd=folder, fresh=True) as serving:
        assert serving.stdout.readline(), serving.stderr.read()
        seconds = time.monotonic() - began
        serving.terminate()
        serving.communicate()
    return seconds


def main() -> None:
    print("Ten times the usual size against the usual size, once each (simulated provider, no delay)")
    with workload.scratch_home() as home, TemporaryDirectory(prefix="bench-") as scratch:
        folders = [Path(scratch, name) for name in ("cluster", "usual", "tenfold")]
        for folder in folders:
            folder.mkdir()
        with StandIn(SimulatedPanel()) as provider:  # A new home's first run also makes Prefect's database.
            product("--task", workload.task(0), "--base", json.dumps(workload.base(provider)))
        with Cluster(folders[0]) as cluster, cluster.worker(folders[0], SLOW_THINKER_HOME=home):
            usual = dict(timings(cluster, folders[1], STUDY_RUNS, {}))
            for name, seconds in timings(cluster, folders[2], 10 * STUDY_RUNS, TENFOLD_RUN):
                compare(name, seconds, usual[name], "s")


if __name__ == "__main__":
    main()
