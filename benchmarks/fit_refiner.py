"""Rebuilds kiosk/faces/finding/refiner.npz from LFW, with YuNet as the teacher.

python -m benchmarks.fit_refiner FACES YUNET.onnx
"""

import argparse
import cmath
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
from numpy.random import Generator
from tqdm import tqdm

from benchmarks.refiner.augment import vary
from benchmarks.refiner.teacher import MIRRORED, label, lfw_pictures
from benchmarks.refiner.training import Floats, logistic_slope, robust_slope, train
from kiosk.faces.finding import refiner
from kiosk.faces.finding.geometry import Image, Points, Similarity
from kiosk.faces.finding.refiner import FROM_AFAR, WINDOWS, Refiner, region_round

Labelled = list[tuple[Image, Points]]

# How far off each stage's starts are: shift in eye distances, log of scale, roll in radians.
SPREADS = {"coarse": (0.24, 0.18, 0.3), "middle": (0.08, 0.07, 0.09), "fine": (0.03, 0.03, 0.035)}
WIDTHS = {"coarse": 96, "middle": 96, "fine": 96, "judge": 64}
STARTS_PER_PICTURE = 3
EPOCHS = 8
# Mean landmark errors, in eye distances, that the judge learns to accept and to refuse.
ON_THE_FACE, OFF_THE_FACE = 0.12, 0.25


def mean_shape(labelled: Labelled) -> Points:
    """The symmetric average face: eyes one unit apart, the origin in the middle of the face."""
    eyes = np.array([-0.5, 0.5], dtype=np.complex64)
    upright = [Similarity.through_eyes(eyes, p[0], p[1]).to_upright(p) for _, p in labelled]
    shape = np.median(np.real(upright), axis=0) + 1j * np.median(np.imag(upright), axis=0)
    shape = (shape - shape.conj()[MIRRORED]) / 2
    return (shape - 0.45j).astype(np.complex64)


def mean_appearance(labelled: Labelled, shape: Points) -> Floats:
    placed = ((grey, Similarity.fit(shape, points)) for grey, points in labelled)
    return np.mean([WINDOWS["judge"].read(region_round(grey, at), at) for grey, at in placed], 0)


def varied(labelled: Labelled, count: int, rng: Generator) -> Iterator[tuple[Image, Points]]:
    for index in tqdm(range(count), leave=False, disable=None):
        other = labelled[rng.integers(len(labelled))][0]
        yield vary(*labelled[index % len(labelled)], other, rng)


def disturb(pose: Similarity, spread: tuple[float, float, float], rng: Generator) -> Similarity:
    shift, scale, roll = np.array(spread) * rng.uniform(0.4, 1.4)
    factor = pose.factor * cmath.exp(complex(rng.normal(0, scale), rng.normal(0, roll)))
    return Similarity(factor, pose.shift + pose.factor * complex(*rng.normal(0, shift, 2)))


def fit_stage(stage: str, labelled: Labelled, shape: Points, count: int) -> dict[str, Floats]:
    rng = np.random.default_rng(list(WINDOWS).index(stage))
    inputs, offsets = [], []
    for grey, points in varied(labelled, count // STARTS_PER_PICTURE, rng):
        true_pose = Similarity.fit(shape, points)
        for _ in range(STARTS_PER_PICTURE):
            pose = disturb(true_pose, SPREADS[stage], rng)
            inputs.append(WINDOWS[stage].read(region_round(grey, pose), pose))
            offsets.append((pose.to_upright(points) - shape).view(np.float32))
    unit = SPREADS[stage][0]
    targets = np.array(offsets) / unit
    hidden, output = train(np.array(inputs), targets, robust_slope, WIDTHS[stage], EPOCHS)
    return {f"{stage}_hidden": hidden, f"{stage}_output": output * unit}


def stray_start(grey: Image, rng: Generator) -> Similarity:
    factor = cmath.rect(np.exp(rng.uniform(np.log(10), np.log(60))), rng.normal(0, 0.2))
    return Similarity(factor, complex(*rng.uniform(0.1, 0.9, 2) * grey.shape[::-1]))


def fit_judge(fitted: Refiner, labelled: Labelled, count: int) -> dict[str, Floats]:
    """Learns from where the stages really end up, which is on whatever looks most like a face."""
    rng = np.random.default_rng(len(WINDOWS))
    inputs, targets = [], []
    for grey, points in varied(labelled, count // 3, rng):
        # Upside down, the bystanders in a background are no longer faces.
        background = labelled[rng.integers(len(labelled))][0][::-1].copy()
        trials = [
            (grey, disturb(fitted.pose_of(points), SPREADS["coarse"], rng)),
            (grey, stray_start(grey, rng)),
            (background, stray_start(background, rng)),
        ]
        for picture, start in trials:
            region = region_round(picture, start)
            found = fitted.settle(region, start, FROM_AFAR)
            error = np.abs(found - points).mean() / abs(fitted.pose_of(points).factor)
            if picture is background or not ON_THE_FACE < error < OFF_THE_FACE:
                inputs.append(WINDOWS["judge"].read(region, fitted.pose_of(found)))
                targets.append([picture is grey and error <= ON_THE_FACE])
    answers = np.array(targets, dtype=np.float32)
    hidden, output = train(np.array(inputs), answers, logistic_slope, WIDTHS["judge"], EPOCHS)
    return {"judge_hidden": hidden, "judge_output": output}


def fit(labelled: Labelled, count: int) -> dict[str, Floats]:
    shape = mean_shape(labelled)
    weights = {"mean_shape": shape.view(np.float32)}
    weights["mean_appearance"] = mean_appearance(labelled, shape)
    for stage in SPREADS:
        weights |= fit_stage(stage, labelled, shape, count)
    return weights | fit_judge(Refiner(weights), labelled, count)


def save(weights: dict[str, Floats]) -> None:
    halved = {name: array.astype(np.float16) for name, array in weights.items()}
    np.savez_compressed(Path(refiner.__file__).with_suffix(".npz"), **halved)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("faces", type=Path, help="the folder that holds lfw/")
    parser.add_argument("yunet", type=Path)
    parser.add_argument("--examples", type=int, default=300_000, help="for each stage")
    arguments = parser.parse_args()
    net = cv2.FaceDetectorYN.create(str(arguments.yunet), "", (32, 32), 0.6)
    rng = np.random.default_rng(0)
    labelled = []
    for path in tqdm(lfw_pictures(arguments.faces / "lfw", fitting=True), disable=None):
        grey = cv2.imread(str(path), cv2.IMREAD_GRAYSCALE)
        if (points := label(net, grey, rng)) is not None:
            labelled.append((grey, points))
    save(fit(labelled, arguments.examples))


if __name__ == "__main__":
    main()
