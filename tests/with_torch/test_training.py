import subprocess
import sys
from pathlib import Path

import numpy as np

from training.examples import make_lot
from warn.models.network import WEIGHTS
from warn.models.network.layers import OUTPUT_LEVELS, run_layers


def test_the_command_writes_weights_like_those_that_ship_and_they_have_learned(tmp_path):
    command = [sys.executable, "-m", "training", "--lots", "2", "--out", tmp_path / "new.npz"]
    subprocess.run(command, check=True, cwd=Path(__file__).parents[2])
    new, shipped = (
        {name: each.astype(np.float32) for name, each in np.load(path).items()} for path in (command[-1], WEIGHTS)
    )
    assert {name: each.shape for name, each in new.items()} == {name: each.shape for name, each in shipped.items()}

    history, targets, outcomes = (part.astype(np.float32) for part in make_lot(seed=1, lot=0))
    median = OUTPUT_LEVELS.tolist().index(0.5)
    errors = [np.nanmean(np.abs(run_layers(each, history, targets)[..., median] - outcomes)) for each in (shipped, new)]
    assert errors[0] < errors[1] < 0.85 * np.nanmean(np.abs(outcomes))
