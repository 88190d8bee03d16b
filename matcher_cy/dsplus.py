"""DS+ as Le and Li describe it: difference blocks, hard votes and the pair rules."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from matcher_cy import _dsplus
from matcher_cy.limits import require_grey, require_within
from matcher_cy.search import MAX_REACH, WIDE_LENGTH, nearest_in_windows

# [strip, block, value], down the face and then across it.
Observations = tuple[NDArray[np.int16], NDArray[np.int16]]


@dataclass(frozen=True)
class DsParams:
    """Blocks are divided by their standard deviation, or `spread_floor` if that is larger,
    raised to `spread_power`. The paper's equation 3 has 2, the variance."""

    haar_levels: int
    block_height: int
    block_width: int
    reach: int
    spread_power: int
    spread_floor: float

    def __post_init__(self) -> None:
        require_within(0, 5, haar_levels=self.haar_levels)
        require_within(1, 11, block_height=self.block_height, block_width=self.block_width)
        require_within(0, MAX_REACH, reach=self.reach)
        require_within(1, 2, spread_power=self.spread_power)
        require_within(1e-3, 255, spread_floor=self.spread_floor)


def haar_reduce(face: NDArray[np.uint8], levels: int) -> NDArray[np.float64]:
    """The Haar approximation band, kept in grey levels."""
    side = 2**levels
    rows, cols = face.shape[0] // side, face.shape[1] // side
    tiles = face[: rows * side, : cols * side].reshape(rows, side, cols, side)
    reduced: NDArray[np.float64] = tiles.mean(axis=(1, 3))
    return reduced


def observe(face: NDArray[np.uint8], params: DsParams) -> Observations:
    """Section 2.1, for an aligned grey face; the paper's is 224 rows by 184 columns."""
    require_grey(face)
    reduced = haar_reduce(np.asarray(cv2.equalizeHist(face), np.uint8), params.haar_levels)
    if min(reduced.shape) <= max(params.block_height, params.block_width):
        raise ValueError(f"a face of {face.shape} is too small for these blocks")
    return _difference_blocks(reduced, params), _difference_blocks(reduced.T, params)


def _difference_blocks(reduced: NDArray[np.float64], params: DsParams) -> NDArray[np.int16]:
    shape = (params.block_width, params.block_height)
    blocks = sliding_window_view(np.diff(reduced, axis=0).T, shape)
    blocks = blocks.reshape(*blocks.shape[:2], -1)
    spread = np.maximum(blocks.std(axis=2, keepdims=True), params.spread_floor)
    normalised = (blocks - blocks.mean(axis=2, keepdims=True)) / spread**params.spread_power
    longest = blocks.shape[2] ** 0.5 / params.spread_floor ** (params.spread_power - 1)
    quantised: NDArray[np.int16] = np.rint(normalised * (WIDE_LENGTH / longest)).astype(np.int16)
    return quantised


@cache
def _windows(strips: int, blocks: int, reach: int) -> NDArray[np.int32]:
    """Equation 4: for each block, the rows of the blocks within reach."""
    rows = np.arange(strips * blocks, dtype=np.int32).reshape(strips, blocks)
    side = 2 * reach + 1
    windows = sliding_window_view(np.pad(rows, reach, constant_values=-1), (side, side))
    return windows.reshape(rows.size, -1)


def vote_shares(
    probes: Sequence[Observations], codebook: Sequence[Observations], params: DsParams
) -> NDArray[np.float64]:
    """1 − D / D_max for each [probe, codebook face], with D from equation 5 in both directions.

    A flat block votes for nobody, so a blank picture scores 0.
    """
    dissimilarity = np.zeros((len(probes), len(codebook)))
    most = np.zeros((len(probes), 1))
    for direction in range(2 if dissimilarity.size else 0):
        observed = np.stack([probe[direction] for probe in probes])
        faces = np.stack([face[direction] for face in codebook])
        if observed.shape[1:] != faces.shape[1:]:
            raise ValueError("probes and codebook must come from faces of one size")
        person, row = _search_codebook(observed, faces, params.reach)
        strip, block = np.divmod(row, np.int32(faces.shape[2]))
        for at in range(len(probes)):
            found, worst = _dsplus.dissimilarity(person[at], block[at], strip[at], len(faces))
            dissimilarity[at] += found
            most[at] += worst
    return (most - dissimilarity) / np.maximum(most, 1)


def _search_codebook(
    observed: NDArray[np.int16], faces: NDArray[np.int16], reach: int
) -> tuple[NDArray[np.int32], NDArray[np.int32]]:
    """The face and the row within it that win each [probe, strip, block]."""
    count, strips, blocks, values = observed.shape
    windows = _windows(strips, blocks, reach)
    anchors = observed.reshape(count, -1, values)
    best = np.full(anchors.shape[:2], np.iinfo(np.int32).min)
    person, place = np.zeros((2, *best.shape), np.int32)
    for index, face in enumerate(faces.reshape(len(faces), -1, values)):
        halved_squares = np.square(face, dtype=np.int32).sum(axis=1, dtype=np.int32) // 2
        closeness, found = nearest_in_windows(anchors, face, halved_squares, windows)
        wins = best < closeness.T
        best[wins], place[wins], person[wins] = closeness.T[wins], found.T[wins], index
    row = windows[np.arange(len(windows)), place]
    won = faces.reshape(len(faces), -1, values)[person, row].any(axis=2)
    person[~(won & anchors.any(axis=2))] = -1
    return person.reshape(count, strips, blocks), row.reshape(count, strips, blocks)
