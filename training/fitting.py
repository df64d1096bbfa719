"""Fitting the weights to examples, with PyTorch."""

import logging
from collections.abc import Iterator
from typing import Any

import numpy as np
import torch

from training.examples import Examples
from warn.base.arrays import AnyFloats
from warn.core.prediction import log_odds
from warn.models.network.layers import BLOCKS, OUTPUT_LEVELS, run_layers

log = logging.getLogger(__name__)

WIDE, NARROW = 256, 128
"""The widths of the layers: see `_layer_sizes`."""
BATCH = 1024
LOTS_SHUFFLED = 20
WARM_UP_STEPS = 100
LEARNING_RATE = 2e-3
WEIGHT_DECAY = 0.05
LEAST_LEVEL_WEIGHT = 0.03
"""Each level counts by the share of the distribution around it. The outer ones get this, to learn faster."""


def fit_weights(lots: list[Examples], passes: int, seed: int) -> dict[str, AnyFloats]:
    # More threads gain little on layers this small, and the result would depend on their number.
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    torch.set_float32_matmul_precision("medium")  # This is nearly twice as fast on processors that have bfloat16.
    torch.manual_seed(seed)
    weights = _first_weights(lots[0].history.shape[-1], lots[0].targets.shape[-1])
    optimisers = [RotatedAdam(values) for values in weights.values()]
    steps, losses = passes * sum(len(lot.history) for lot in lots) // BATCH, []
    for step, (history, targets, outcomes) in zip(range(1, steps + 1), _batches(lots), strict=False):
        loss = _loss(run_layers(weights, history, targets, torch.relu), outcomes)
        loss.backward()
        torch.nn.utils.clip_grad_norm_(weights.values(), 1.0)
        # The rate rises quickly, and then falls in a straight line to zero.
        rate = LEARNING_RATE * min(step / WARM_UP_STEPS, 1 - step / steps)
        for optimiser in optimisers:
            optimiser.step(step, rate)
        losses.append(loss.item())
        if step % max(steps // 30, 1) == 0:
            log.info("step %d of %d: loss %.4f", step, steps, np.mean(losses))
            losses = []
    return {name: values.detach().numpy().astype(np.float16) for name, values in weights.items()}


def _batches(lots: list[Examples]) -> Iterator[list[Any]]:
    """Give batches without end. Only a few lots are shuffled together, as a copy of all would double the memory."""
    while True:
        for chosen in torch.randperm(len(lots)).split(LOTS_SHUFFLED):
            parts = [torch.from_numpy(np.concatenate(part)) for part in zip(*(lots[i] for i in chosen), strict=True)]
            for rows in torch.randperm(len(parts[0])).split(BATCH)[:-1]:
                yield [part[rows].float() for part in parts]


class RotatedAdam:
    """Adam, along the main axes of a layer's gradients (one-sided SOAP: Vyas and others, 2024).

    The inputs are strongly correlated, so this reaches a lower loss than plain Adam does in the same time.
    """

    def __init__(self, weights: Any) -> None:
        self.weights = weights
        self.values = torch.atleast_2d(weights.detach())
        self.mean, self.squares = torch.zeros_like(self.values), torch.zeros_like(self.values)
        self.products, self.axes = torch.zeros(len(self.values), len(self.values)), torch.eye(len(self.values))

    def step(self, step: int, rate: float) -> None:
        gradient, self.weights.grad = torch.atleast_2d(self.weights.grad), None
        self.mean.lerp_(gradient, 0.08)
        self.products.lerp_(gradient @ gradient.T, 0.02)
        # Finding the axes is slow, and after the first steps they change little.
        if step < 5 or step % 25 == 0:
            axes = torch.linalg.eigh(self.products.double())[1].float()
            self.squares, self.axes = (axes.T @ self.axes) ** 2 @ self.squares, axes
        self.squares.lerp_((self.axes.T @ gradient) ** 2, max(1 / step, 0.02))
        change = self.axes @ (self.axes.T @ self.mean / (self.squares.sqrt() + 1e-8))
        self.values -= rate * (change + WEIGHT_DECAY * self.values)


def _layer_sizes(history: int, targets: int) -> dict[str, tuple[int, int]]:
    """The inputs and outputs of each layer. The wide ones run once for a district, the narrow ones for each horizon."""
    return {
        "history": (history, WIDE),
        **{f"{part}{block}": (WIDE, WIDE) for block in range(BLOCKS) for part in ("in", "out")},
        "summary": (WIDE, 2 * NARROW),
        "targets": (targets, NARROW),
        "mix": (NARROW, NARROW),
        "head": (NARROW, NARROW),
        "centre": (NARROW, 1),
        "spread": (NARROW, 1),
        "shape": (NARROW, len(OUTPUT_LEVELS)),
    }


def _first_weights(history: int, targets: int) -> dict[str, Any]:
    """The layers that add to a state, and those at the end, start small. So the first forecast is near the anchor."""
    weights = {}
    for name, (inputs, outputs) in _layer_sizes(history, targets).items():
        size = 1 if name.startswith(("history", "in", "targets", "mix")) else 0.1
        weights[name] = torch.randn(inputs, outputs) * size / inputs**0.5
        weights[f"{name}_bias"] = torch.zeros(outputs)
    weights["shape_bias"] = torch.tensor(log_odds(OUTPUT_LEVELS) / 3, dtype=torch.float32)
    return {name: values.requires_grad_() for name, values in weights.items()}


def _loss(quantiles: Any, outcomes: Any) -> Any:
    """The pinball loss, summed over the levels so that it is close to the CRPS."""
    levels = torch.tensor(OUTPUT_LEVELS, dtype=torch.float32)
    level_weights = torch.gradient(levels)[0].clip(min=LEAST_LEVEL_WEIGHT)
    known = ~outcomes.isnan()
    errors = outcomes.nan_to_num()[..., None] - quantiles
    pinball = errors * (levels - (errors < 0).float())
    # A calm series should be forecast as well as a wild one, for its size. Its errors are smaller, so they count more.
    counted = known / (0.3 + quantiles.detach().std(dim=-1))
    return 2 * ((pinball @ level_weights) * counted).sum() / known.sum()
