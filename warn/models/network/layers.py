"""The network's arithmetic. It works on NumPy arrays and PyTorch tensors, so training runs this code too."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

OUTPUT_LEVELS = np.array([
    0.0025, 0.01, 0.025, 0.05, 0.1, 0.17, 0.25, 0.33, 0.42, 0.5, 0.58, 0.67, 0.75, 0.83, 0.9, 0.95, 0.975, 0.99, 0.9975,
])  # fmt: skip
"""The quantile levels that the network gives."""
BLOCKS = 2
"""The number of residual blocks that read a district's history."""


def run_layers(
    weights: Mapping[str, Any], history: Any, targets: Any, relu: Callable[[Any], Any] = lambda x: np.maximum(x, 0)
) -> Any:
    """From rows × inputs and rows × horizons × inputs to rows × horizons × OUTPUT_LEVELS, less the anchor."""

    def layer(name: str, values: Any) -> Any:
        product = values.reshape(-1, values.shape[-1]) @ weights[name] + weights[f"{name}_bias"]
        return product.reshape(*values.shape[:-1], -1)

    state = layer("history", history)
    for block in range(BLOCKS):
        state = state + layer(f"out{block}", relu(layer(f"in{block}", state)))
    summary, target = layer("summary", state)[:, None], layer("targets", targets)
    # The history decides how much each fact about the forecast period counts, and then adds its own part.
    narrow = target.shape[-1]
    state = target * (1 + summary[..., :narrow]) + summary[..., narrow:]
    state = state + layer("head", relu(layer("mix", relu(state))))
    return layer("centre", state) + 2 ** layer("spread", state).clip(-8, 4) * layer("shape", relu(state))
