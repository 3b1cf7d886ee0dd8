"""An output that can't take a character gets an escape in its place."""

import os

import pytest

from tests.support.commands import slow_thinker, write_json
from tests.support.homes import ARCHIVES, unpack
from tests.support.standin_answers import plan


@pytest.mark.parametrize("encoding", ["ascii", "latin-1"])
def test_plans_and_tables_are_printed(tmp_path, encoding):
    released = unpack(ARCHIVES[0], tmp_path)
    classic, options = released["runs"]["classic"], {"env": os.environ | {"PYTHONIOENCODING": encoding}}
    for command in [["show", classic["id"]], ["list"], ["studies", "last"]]:
        done = slow_thinker(*command, encoding=encoding, fresh=True, **options)
        assert done.returncode == 0 and (
            classic["prompt"]["title"][:8] in done.stdout or "refined" in done.stdout
        )


def test_a_paid_run_prints_its_plan(prefect, provider, tmp_path):
    provider.script = lambda seen: plan("搬迁") if seen.schema_name == "proposal" else None
    base = write_json(tmp_path / "base.json", {"llm_configs": [provider.llm()], "refinement_rounds": 0})
    ascii_only = os.environ | {"PYTHONIOENCODING": "ascii"}
    done = slow_thinker("--task", "Plan a move.", "--base", base, env=ascii_only, fresh=True)
    assert done.returncode == 0 and "\\u642c\\u8fc1" in done.stdout
