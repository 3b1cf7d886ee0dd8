"""Large reports against their targets: python -m benchmarks.report_size"""

import os
import tempfile
import time
from datetime import timedelta
from functools import partial

from sqlalchemy import insert, select

from slow_thinker.home import run_report_path
from slow_thinker.models.base import content_hash, new_id
from slow_thinker.models.tables import CallRow, PromptRow, RunRow
from slow_thinker.protocol.prompts import Prompter
from slow_thinker.reports.publishing import publish_library, publish_run
from slow_thinker.store.database import open_store
from slow_thinker.store.runs import import_run
from tests.support.browser import chromium
from tests.support.records import make_run, with_structure

LIBRARY_RUNS, LIBRARY_PROMPTS = 10_000, 500
NEXT_FRAME = "new Promise(done => requestAnimationFrame(() => setTimeout(done)))"


def large_run(slots=10, rounds=5, steps=30, **settings):
    """As many voters as proposers, first drafts and `rounds` more, steps of 75 words, and the real prompts."""
    sizes = {"num_proposers": slots, "refinement_rounds": rounds, "steps": steps, "words": 75}
    run = with_structure(make_run(choices=range(1, slots + 1), **sizes, **settings))
    prompter, proposals = Prompter(run.prompt, run.config), {each.id: each for each in run.proposals}

    def with_real_prompt(call):
        shown = [proposals[each] for each in call.shown]
        if call.stage == "vote":
            question = prompter.ballot(call.slot, shown)
        elif shown:
            question = prompter.refinement(call.slot, shown[call.slot :] + shown[: call.slot], {})
        else:
            question = prompter.draft(call.slot)
        return call.model_copy(update={"prompt": question.messages})

    return run.model_copy(update={"calls": list(map(with_real_prompt, run.calls))})


def fill_library(store):
    """Copy one run's row and its nine calls, and stand in for its report: all that the library reads."""
    import_run(store, make_run())
    with store.writing() as db:
        [prompt], [run], calls = (
            db.execute(select(t)).mappings().all() for t in (PromptRow, RunRow, CallRow)
        )
        prompts = [{**prompt, "id": content_hash(n), "name": f"Case {n}"} for n in range(LIBRARY_PROMPTS)]
        runs = [
            {**run, "id": new_id(), "prompt_id": prompts[n % LIBRARY_PROMPTS]["id"]}
            | {"created_at": run["created_at"] + timedelta(minutes=n)}
            for n in range(1, LIBRARY_RUNS)
        ]
        db.execute(insert(PromptRow), prompts)
        db.execute(insert(RunRow), runs)
        bare = [{**call, "exchange": b"", "content": {}} for call in calls]
        db.execute(insert(CallRow), [{**c, "id": new_id(), "run_id": r["id"]} for r in runs for c in bare])
    run_report_path(run["id"]).parent.mkdir(parents=True)
    for each in runs:
        run_report_path(each["id"]).touch()


def show(name, value, unit, target=None):
    against = f"{target} {unit} | {value / target:.2f}" if target else " | "
    print(f"| {name} | {value:.2f} {unit} | {against} |", flush=True)


def measure(browser, name, write, action, *, seconds=None, megabytes=None):
    """`action` is what a reader does first, as a name and a script."""
    began, cpu_began = time.perf_counter(), time.process_time()
    path = write()
    show(f"{name}: read from the store and written", time.perf_counter() - began, "s", seconds)
    show(f"{name}: of that, processor time", time.process_time() - cpu_began, "s")
    show(f"{name}: size", path.stat().st_size / 1e6, "MB", megabytes)
    with browser.new_page() as page:
        devtools = page.context.new_cdp_session(page)
        devtools.send("Performance.enable", {"timeDomain": "threadTicks"})

        def busy_so_far():
            page.evaluate(NEXT_FRAME)
            metrics = devtools.send("Performance.getMetrics")["metrics"]
            return next(each["value"] for each in metrics if each["name"] == "TaskDuration")

        page.goto(path.as_uri(), timeout=120_000)
        show(f"{name}: Chromium's main thread, to load and draw it", loaded := busy_so_far(), "s")
        page.evaluate(action[1])
        show(f"{name}: Chromium's main thread, for {action[0]}", busy_so_far() - loaded, "s")


def main():
    print("| Figure | Measured | Target | Ratio |\n|---|---|---|---|")
    open_card = "opening a card", "document.querySelector('.cell.chosen').click()"
    search = "a search", "filters.search.value = 'case 4'; filters.dispatchEvent(new Event('input'))"
    os.environ.pop("SLOW_THINKER_DATABASE_URL", None)
    with tempfile.TemporaryDirectory() as scratch, chromium() as browser:
        targets = {"seconds": 2, "megabytes": 10}
        for name, run, limits in [
            ("Run", large_run(), targets),
            ("Largest panel", large_run(slots=26, rounds=20, steps=13), {}),
        ]:
            os.environ["SLOW_THINKER_HOME"] = f"{scratch}/{run.id}"
            store = open_store()
            import_run(store, run)
            show(f"{name}: raw prompts", sum(len(m.content) for c in run.calls for m in c.prompt) / 1e6, "MB")
            measure(browser, name, partial(publish_run, store, run.id), open_card, **limits)
        os.environ["SLOW_THINKER_HOME"] = f"{scratch}/library"
        store = open_store()
        fill_library(store)
        measure(browser, "Library", partial(publish_library, store), search, seconds=5)


if __name__ == "__main__":
    main()
