"""The manual's commands run, its references are current, and its links lead somewhere."""

import re
import shlex
import shutil
import signal
import subprocess
import sys

import pytest

from slow_thinker.cli.main import main, program
from slow_thinker.llm.embedded import runtime
from tests.support.commands import ROOT, write_json
from tools.references import PAGES

DOCS = ROOT / "docs"
# Later pages use the runs and studies of earlier ones.
MANUAL = list(dict.fromkeys([ROOT / "README.md", DOCS / "studies.md", *sorted(DOCS.glob("*.md"))]))


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


@pytest.mark.parametrize("page", PAGES)
def test_the_generated_references_are_current(page):
    assert (DOCS / page).read_text() == PAGES[page](), "Run `make docs`."


@pytest.mark.parametrize("page", MANUAL, ids=lambda page: page.name)
def test_links_lead_to_a_file_and_a_heading(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings]


def test_the_github_actions_recipe_passes_actionlint():
    linter = shutil.which("actionlint") or pytest.skip("actionlint is not on PATH (see .ci/install-programs)")
    done = subprocess.run([linter, ROOT / "examples" / "github-actions.yml"], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout


def test_every_command_and_script_of_the_manual_runs(tmp_path, monkeypatch, prefect, provider, capsys):
    """The stand-in takes the embedded model's place. tests/deployments runs `serve` and Prefect's commands."""
    monkeypatch.setattr(
        runtime, "endpoint", lambda llm: runtime.Endpoint(provider.llm()["api_base"], "key", 8192)
    )
    monkeypatch.setattr(signal, "signal", lambda *_: signal.SIG_DFL)
    monkeypatch.setattr("webbrowser.open", lambda *_: True)
    monkeypatch.chdir(tmp_path)
    shutil.copytree(ROOT / "examples", "examples")
    shutil.copytree(ROOT / "config", "config")
    write_json(tmp_path / "analyst.yaml", {"analyst": {"llm_configs": [provider.llm()]}})
    write_json(
        tmp_path / "evaluators.yaml", {"evaluators": [{"type": "checks", "name": "short", "max_steps": 5}]}
    )

    ran = 0
    for page in MANUAL:
        for line in "".join(blocks(page, "sh")).splitlines():
            words = shlex.split(line, comments=True)
            if words[:2] == ["slow-thinker", "serve"]:
                program().commands["serve"].make_context("serve", words[2:])
            elif words[:1] == ["slow-thinker"]:
                monkeypatch.setattr(sys, "argv", words)
                with pytest.raises(SystemExit) as ended:
                    main()
                assert ended.value.code == 0, (line, capsys.readouterr())
                ran += 1
        for script in blocks(page, "python"):
            # The API's worker process doesn't see the patched runtime.
            write_json(tmp_path / "base.yaml", {"llm_configs": [provider.llm()], "num_proposers": 3})
            exec(script, {})
    assert ran > 15
