"""Simulate, train, and write the weights that ship with warn."""

import logging
from pathlib import Path
from typing import Annotated

import numpy as np
import typer
from joblib import Parallel, delayed

from training.examples import DISEASES, make_lot
from training.fitting import fit_weights
from warn.models.network import WEIGHTS


def train(
    lots: Annotated[int, typer.Option(min=1, help=f"Each has {DISEASES} simulated diseases, and takes 42 MB.")] = 300,
    passes: Annotated[int, typer.Option(min=1, help="How often each example is used.")] = 4,
    seed: Annotated[int, typer.Option(min=0)] = 0,
    out: Path = WEIGHTS,
) -> None:
    """Train the network on simulated epidemics alone."""
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(message)s")
    logging.info("simulating %d diseases", lots * DISEASES)
    examples = Parallel(n_jobs=-1, inner_max_num_threads=1, backend="loky")(
        delayed(make_lot)(seed, lot) for lot in range(lots)
    )
    logging.info("training on %d examples", sum(len(lot.history) for lot in examples))
    np.savez(out, allow_pickle=False, **fit_weights(examples, passes, seed))
    logging.info("wrote %s", out)


if __name__ == "__main__":
    typer.run(train)
