"""No console is too narrow for a study's figures."""

from collections import Counter

import pytest
from rich.cells import cell_len

from slow_thinker.cli.console import out
from slow_thinker.cli.tables import show_table
from slow_thinker.reports.study.text import arm_table
from tests.support.studies import varied_study


@pytest.mark.parametrize("arm", ["refine", "refinement_rounds=2,protocol=lean", "两轮修改 然后投票"])
def test_every_word_is_whole_at_every_width(arm, monkeypatch):
    rows = arm_table(varied_study(cases=4, arm=arm).findings())
    words = Counter(word for row in rows for cell in row.values() for word in cell.split())
    for width in range(20, 161, 5):
        monkeypatch.setattr(out, "_width", width)
        with out.capture() as captured:
            show_table(rows)
        lines = captured.get().splitlines()
        assert words <= Counter(captured.get().split()), width
        is_table = not lines[0].startswith("Arm: ")
        assert not is_table or max(map(cell_len, lines)) <= width
        assert is_table or width < 80 or "=" in arm
