"""Rebuilds gallery/blocks.npz from LFW: DS+'s projections, site weights and cohort.

python -m benchmarks.fit_blocks FACES YUNET.onnx
"""

import argparse
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from tqdm import tqdm

from benchmarks.matchers.relighting import Lamps
from benchmarks.refiner.teacher import lfw_pictures
from gallery.templates.head import face_on
from kiosk.faces.finding.align import cut_shot
from kiosk.faces.finding.finder import FaceFinder
from kiosk.faces.photos import read_photo
from matcher_cy.params import TUNED_VOTES
from matcher_cy.search import NARROW_LENGTH
from matcher_cy.texture import texture_of
from matcher_cy.votes import BLOCK_CELLS, BlockMatcher, BlockModel

Floats = NDArray[np.float32]
Bytes = NDArray[np.uint8]
People = NDArray[np.intp]

# In cells of a shot: cheek to cheek and forehead to chin.
COLUMNS = range(13, 44, 5)
ROWS = range(10, 51, 5)
DIMENSIONS = 64
COHORT_SIZE = 64
# How much simulated light counts beside the real differences between a person's pictures.
RELIGHTING_WEIGHT = 3.0
RIDGE = 0.05


def textures(crops: Bytes, rng: Generator) -> Bytes:
    """[view, picture, row, column, channel]: as taken, mirrored, and under another lamp."""
    lamps = Lamps(rng)
    views = (crops, crops[:, :, ::-1].copy(), map(lamps.relight, crops))
    return np.array([[texture_of(crop) for crop in view] for view in views])


def fit_site(blocks: Floats, people: People) -> tuple[NDArray[np.int8], NDArray[np.int32]]:
    """The directions in which people differ most from each other and least from themselves."""
    counts = np.bincount(people)
    membership = np.equal.outer(np.arange(len(counts)), people).astype(np.float32)
    real = blocks[:2]
    mean = real.mean(axis=(0, 1))
    own_means = membership @ real / counts[:, None].astype(np.float32)
    within = _scatter(real - own_means[:, people]) / (2 * (len(people) - len(counts)))
    light = RELIGHTING_WEIGHT * _scatter(blocks[0] - blocks[2]) / (2 * len(people))
    total = _scatter(real - mean) / (2 * len(people)) + light
    within += light
    within += RIDGE * np.trace(within) / len(within) * np.eye(len(within))
    whiten = np.linalg.inv(np.linalg.cholesky(within))
    ratios, axes = np.linalg.eigh(whiten @ total @ whiten.T)
    # Halfway to equal variance, so that no few axes (sex, age) make strangers look alike.
    basis = (whiten.T @ axes / ratios.clip(1e-9) ** 0.25).T[::-1][:DIMENSIONS]
    basis = np.rint(basis * 127 / np.abs(basis).max())
    return basis.astype(np.int8), np.rint(basis @ mean).astype(np.int32)


def _scatter(deviations: Floats) -> NDArray[np.float64]:
    rows = deviations.reshape(-1, deviations.shape[-1])
    return (rows.T @ rows).astype(np.float64)


def cluster(blocks: Floats, rng: Generator) -> Floats:
    """Spherical k-means. Each site is clustered apart, so no cohort face is anybody's."""
    centres = blocks[rng.choice(len(blocks), COHORT_SIZE, replace=False)]
    for _ in range(10):
        centres = np.eye(COHORT_SIZE, dtype=np.float32)[(blocks @ centres.T).argmax(1)].T @ blocks
        centres *= NARROW_LENGTH / np.linalg.norm(centres, axis=1, keepdims=True).clip(1)
    return centres


def site_weights(anchors: Floats, people: People, columns: int, rng: Generator) -> Floats:
    """How far each site tells one person's pictures from two people's, left and right alike."""
    same = np.flatnonzero(people[1:] == people[:-1])
    genuine = (anchors[same] * anchors[same + 1]).sum(axis=2)
    strangers = (anchors * anchors[rng.permutation(len(anchors))]).sum(axis=2)
    worth = ((genuine.mean(0) - strangers.mean(0)) / strangers.var(0)).reshape(-1, columns)
    worth = np.sqrt(worth + worth[:, ::-1])
    return worth.ravel() / worth.sum()


def fit(views: Bytes, people: People, rng: Generator) -> BlockModel:
    centres = np.stack(np.meshgrid(COLUMNS, ROWS), axis=-1).astype(np.int32)
    fitted = []
    for x, y in tqdm(centres.reshape(-1, 2) - BLOCK_CELLS // 2, leave=False, disable=None):
        blocks = views[:, :, y : y + BLOCK_CELLS, x : x + BLOCK_CELLS]
        fitted.append(fit_site(blocks.reshape(3, len(people), -1).astype(np.float32), people))
    basis, bias = map(np.array, zip(*fitted, strict=True))
    no_cohort = np.zeros((1, *bias.shape), np.int8)
    model = BlockModel(centres, basis, bias, np.ones(len(bias), np.float32), no_cohort)
    unshifted = BlockMatcher(model, replace(TUNED_VOTES, reach=0))
    anchors = np.float32([unshifted.windows(texture)[:, 0] for view in views for texture in view])
    cohort = np.stack([cluster(anchors[:, site], rng) for site in range(len(bias))], axis=1)
    weights = site_weights(anchors[: len(people)], people, len(COLUMNS), rng)
    return replace(model, weights=weights, cohort=np.rint(cohort).astype(np.int8))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("faces", type=Path)
    parser.add_argument("yunet", type=Path)
    args = parser.parse_args()
    finder, crops, names = FaceFinder(args.yunet), [], []
    for path in tqdm(lfw_pictures(args.faces / "lfw", fitting=True), leave=False, disable=None):
        if face := finder.subject(image := read_photo(path)):
            crops.append(face_on(cut_shot(image, face)))
            names.append(path.parent.name)
    rng = np.random.default_rng(0)
    model = fit(textures(np.array(crops), rng), np.unique(names, return_inverse=True)[1], rng)
    np.savez(Path(__file__).parents[1] / "gallery" / "blocks.npz", **asdict(model))


if __name__ == "__main__":
    main()
