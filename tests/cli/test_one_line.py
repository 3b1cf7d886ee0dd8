"""Standard input, `-a`, `-m` and the default base."""

import json
import os

import pytest

from slow_thinker.home import default_base_path
from slow_thinker.models.errors import InputError
from slow_thinker.models.run import StudyCell
from slow_thinker.runtime.requests import new_request
from slow_thinker.service.estimates import estimate_run
from slow_thinker.store.records import find_run
from slow_thinker.store.runs import import_run
from tests.support.commands import slow_thinker, write_json
from tests.support.records import make_run


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))
    monkeypatch.chdir(tmp_path)


def test_the_whole_job_is_one_line(prefect, provider, tmp_path):
    default_base_path().parent.mkdir(parents=True)
    write_json(default_base_path(), {"llm_configs": [provider.llm(m) for m in "abc"], "num_proposers": 3})
    (tmp_path / "src").mkdir()
    (tmp_path / "src" / "app.py").write_text("print('hello')")
    arguments = ["-a", "-", "-a", "src/", "-m", "openai/c", "-m", "openai/a", "--json"]
    done = slow_thinker("--task", "Plan the rollout", *arguments, input="+ a new line\n")
    run = json.loads(done.stdout)

    assert [each["name"] for each in run["prompt"]["attachments"]] == ["stdin", "src/app.py"]
    assert (done.returncode, len(run["calls"])) == (0, 6)
    assert {seen.model for seen in provider.requests} == {"a", "c"}
    assert all("+ a new line" in seen.text and "print('hello')" in seen.text for seen in provider.requests)
    assert done.stderr.startswith("Attached 2 files, about 7 tokens")


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["--task", "-"], "task: is empty"),
        (["--task", "-", "-a", "-"], "only once"),
        (["--task", "Go", "-a", "a.py", "b.py", "c.py"], "a pattern needs quotes"),
        (["--task", "Go", "-m", "openai/a,openai/b"], "Repeat -m"),
        (["--from", "last", "--answer", "Yes"], "question's number"),
    ],
)
def test_mistakes_are_explained(arguments, said):
    done = slow_thinker(*arguments)
    assert done.returncode == 2 and said in " ".join(done.stderr.split())


def test_the_embedded_model_is_announced_and_a_local_base_is_not_picked_up(tmp_path):
    write_json(tmp_path / "base.yaml", {"llm_configs": [{"model": "openai/dear"}]})
    made = new_request({"task": "Go"})
    assert made.config.llm_configs[0].is_embedded
    assert "embedded model" in made.notes[0] and "base.yaml in this folder is not used" in made.notes[0]
    assert new_request({"task": "Go"}, "base.yaml").notes == []


def test_init_saves_a_default_base_that_a_given_base_replaces(tmp_path):
    slow_thinker("init", "--default", "--hosted", env=os.environ | {"OPENAI_API_KEY": "sk-12345678"})
    config = new_request({"task": "Go"}).config
    assert (config.protocol, config.budget_usd) == ("thorough", 3)
    assert new_request({"task": "Go"}, {}).config.budget_usd is None
    assert not (tmp_path / "case.yaml").exists()


def test_attachments_that_a_model_cannot_read_are_refused_with_the_largest(provider, tmp_path):
    (tmp_path / "big.txt").write_text("many words " * 9000)
    base = {"llm_configs": [provider.llm(wire="ollama", context_tokens=8000)]}
    with pytest.raises(InputError, match=r"too long .* largest files: big\.txt \(24,750 tokens\)"):
        estimate_run(new_request({"task": "Go"}, base, attachments=["big.txt"]))


def test_last_is_never_a_studys_run(store):
    own = make_run()
    cell = StudyCell(study_id="s", case="c", arm="a", repeat=1)
    import_run(
        store, make_run().model_copy(update={"cell": cell, "created_at": own.created_at.replace(year=2030)})
    )
    with pytest.raises(InputError, match="leaves out studies' runs"):
        find_run(store, "last")
    import_run(store, own)
    assert find_run(store, "last") == own.id
