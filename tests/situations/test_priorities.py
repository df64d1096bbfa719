"""Where to go, on simulated counts."""

from dataclasses import replace

import numpy as np
import pytest

from tests.models.simulated import panel_of
from tests.rule.reviewing import situation_of
from warn.core.risk.settings import Risk
from warn.models.settings import MODELS
from warn.plan import Plan


def priorities_of(values, model="pooled", so_far=None):
    panel, risk = panel_of(values), Risk(scheme="value", thresholds=(5, 10))
    panel = replace(panel, so_far={panel.timeline(1)[-1]: np.array(so_far)} if so_far else {})
    return situation_of(panel, Plan(MODELS[model](name=model), risk)).priorities.rows.tolist()


@pytest.mark.parametrize("model", ["pooled", "tree"])
def test_priorities_go_by_cases_above_usual_not_by_size_or_multiple(model):
    values = np.tile([[2000.0], [300], [2], [50]], 48)
    values[1:3, -3:] = [[900], [30]]
    assert priorities_of(values, model)[:2] == [1, 2]
    assert 3 not in priorities_of(values, model)


def test_with_no_usual_priorities_go_by_expected_cases():
    assert priorities_of(np.tile([[20.0], [300], [0], [50]], 14), "persistence") == [1, 3, 0]


def test_a_count_so_far_makes_a_priority():
    assert priorities_of(np.tile([[20.0], [30]], 48), "persistence", so_far=[np.nan, 400]) == [1]
