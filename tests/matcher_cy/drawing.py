"""Seeded pictures, strings and block models."""

import cv2
import numpy as np
from hypothesis import strategies as st

from matcher_cy.esm import Ensemble
from matcher_cy.stringface import Stringface
from matcher_cy.votes import BLOCK_VALUES, BlockModel

generators = st.integers(0, 2**32 - 1).map(np.random.default_rng)


def clouds(rng, rows, cols, blur_px=2.0):
    """A picture with smooth texture everywhere."""
    smooth = cv2.GaussianBlur(rng.normal(size=(rows, cols)), (0, 0), blur_px)
    return cv2.normalize(smooth, None, 0, 255, cv2.NORM_MINMAX).astype(np.uint8)


def with_noise(rng, picture, levels):
    return (picture + rng.normal(0, levels, picture.shape)).clip(0, 255).astype(np.uint8)


def wander(rng, primitives, side_px=60, bend_degrees=10):
    """A string that bends gently enough for some of its merges to pay."""
    headings = np.radians(rng.uniform(0, 360) + rng.normal(0, bend_degrees, primitives).cumsum())
    steps = rng.uniform(2, 12, (primitives, 1)) * np.c_[np.cos(headings), np.sin(headings)]
    return np.vstack([rng.uniform(0, side_px, 2), steps]).cumsum(axis=0).astype(np.float32)


def redrawn(rng, strings, jitter_px):
    """As a second picture would give them: shaken, with corners lost, broken and out of order."""
    pieces = []
    for string in strings:
        shaken = (string + rng.normal(0, jitter_px, string.shape)).astype(np.float32)
        kept = shaken[rng.random(len(shaken)) > 0.2]
        broken = np.split(kept, [rng.integers(2 * len(string))])
        pieces += [piece[:: rng.choice([1, 1, 1, -1])] for piece in broken if len(piece) > 1]
    return [pieces[at] for at in rng.permutation(len(pieces))]


def ensemble(strings, params):
    return Ensemble(Stringface.from_strings(strings), params)


def blocks_within(rng, shape, length, dtype):
    """Half of them are as long as they may be."""
    values = rng.normal(size=shape)
    lengths = length * rng.uniform(0, 2, (*shape[:-1], 1)).clip(max=1)
    return (values * lengths / np.linalg.norm(values, axis=-1, keepdims=True)).astype(dtype)


def block_model(rng, rows=3, cols=4, dimensions=32, rivals=5):
    """For faces of 96×96 px, at a reach of up to 4."""
    sites = rows * cols
    centres = np.stack(np.meshgrid(6 + 3 * np.arange(cols), 6 + 3 * np.arange(rows)), axis=-1)
    basis = rng.normal(0, 25, (sites, dimensions, BLOCK_VALUES))
    basis -= basis.mean(axis=2, keepdims=True)
    return BlockModel(
        centres=centres.astype(np.int32),
        basis=basis.clip(-127, 127).round().astype(np.int8),
        bias=rng.integers(-4000, 4000, (sites, dimensions), dtype=np.int32),
        weights=rng.dirichlet(np.full(sites, 9.0)).astype(np.float32),
        cohort=blocks_within(rng, (rivals, sites, dimensions), 126, np.int8),
    )
