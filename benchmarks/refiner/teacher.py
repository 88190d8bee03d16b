"""Landmarks to learn from: YuNet's, averaged over flips, scales, rolls and shifts."""

import cmath
from pathlib import Path

import cv2
import numpy as np

from kiosk.faces.finding.geometry import Image, Points, Region, Similarity, as_points

MIRRORED = [1, 0, 2, 4, 3]
_VIEW_PX = 128
_VIEWS = 16


def lfw_pictures(lfw: Path, *, fitting: bool) -> list[Path]:
    """People with several pictures are fitted on; those with one are held out."""
    chosen = []
    for person in sorted(lfw.iterdir()):
        pictures = sorted(person.glob("*.jpg"))
        if (len(pictures) > 1) == fitting:
            chosen += pictures
    return chosen


def label(net: cv2.FaceDetectorYN, grey: Image, rng: np.random.Generator) -> Points | None:
    """The landmarks of the face at the centre of an LFW picture, if YuNet nearly always sees it."""
    net.setInputSize((_VIEW_PX, _VIEW_PX))
    middle = complex(_VIEW_PX - 1, _VIEW_PX - 1) / 2
    answers = []
    for view in range(_VIEWS):
        factor = cmath.rect(rng.uniform(1.1, 1.6), rng.uniform(-0.12, 0.12))
        centre = complex(*grey.shape[::-1]) / 2 + complex(*rng.uniform(-8, 8, 2))
        pose = Similarity(factor, centre - factor * middle)
        square = Region(grey, pose, _VIEW_PX).sample(pose, _VIEW_PX)
        flipped = view % 2 == 1
        rows = net.detect(cv2.cvtColor(square[:, ::-1] if flipped else square, cv2.COLOR_GRAY2BGR))[
            1
        ]
        found = [as_points(row[4:14].reshape(5, 2)) for row in ([] if rows is None else rows)]
        for points in found:
            if abs(points.mean() - middle) < _VIEW_PX / 5:
                unflipped = (_VIEW_PX - 1 - points.conj())[MIRRORED] if flipped else points
                answers.append(pose.to_picture(unflipped))
                break
    return np.mean(answers, axis=0) if len(answers) >= _VIEWS - 1 else None
