"""Fitting a network with one hidden layer by Adam."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]
LossSlope = Callable[[Floats, Floats], Floats]

_BATCH = 256
_RATE = 2e-3
_DECAY = 0.1


def robust_slope(outputs: Floats, targets: Floats) -> Floats:
    """Huber's loss: a face that the teacher got wrong pulls no harder than any other."""
    return np.clip(outputs - targets, -0.5, 0.5)


def logistic_slope(outputs: Floats, targets: Floats) -> Floats:
    return 0.5 + 0.5 * np.tanh(outputs / 2) - targets


def train(
    inputs: Floats, targets: Floats, slope: LossSlope, width: int, epochs: int
) -> tuple[Floats, Floats]:
    """The hidden and output layers' weights, each with its biases as a last row."""
    rng = np.random.default_rng(0)
    centre = inputs[::10].mean(axis=0)
    layers = [_initial(inputs.shape[1], width, rng), _initial(width, targets.shape[1], rng)]
    moments = [(np.zeros_like(weights), np.zeros_like(weights)) for weights in layers]
    steps = epochs * len(inputs) // _BATCH
    for step in range(steps):
        batch = rng.integers(0, len(inputs), _BATCH)
        gradients = _gradients(layers, inputs[batch] - centre, targets[batch], slope)
        rate = _RATE * min(step / 200, 1 - step / steps)
        for weights, gradient, (mean, square) in zip(layers, gradients, moments, strict=True):
            mean += 0.1 * (gradient - mean)
            square += 0.01 * (gradient * gradient - square)
            weights[:-1] *= 1 - rate * _DECAY
            weights -= rate * mean / (np.sqrt(square) + 1e-4)
    hidden, output = layers
    hidden[-1] -= centre @ hidden[:-1]
    return hidden, output


def _initial(inputs: int, outputs: int, rng: np.random.Generator) -> Floats:
    return rng.normal(0, inputs**-0.5, (inputs + 1, outputs)).astype(np.float32)


def _gradients(
    layers: list[Floats], inputs: Floats, targets: Floats, slope: LossSlope
) -> list[Floats]:
    hidden, output = layers
    active = np.maximum(inputs @ hidden[:-1] + hidden[-1], 0)
    at_output = slope(active @ output[:-1] + output[-1], targets)
    at_hidden = (at_output @ output[:-1].T) * (active > 0)
    return [
        np.vstack([inputs.T @ at_hidden, at_hidden.sum(axis=0)]),
        np.vstack([active.T @ at_output, at_output.sum(axis=0)]),
    ]
