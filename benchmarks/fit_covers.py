"""Rebuilds gallery/covers.npz from LFW faces with things drawn over them.

python -m benchmarks.fit_covers FACES YUNET.onnx
"""

import cv2
import numpy as np
from numpy.random import Generator
from tqdm import trange

from benchmarks.matchers.datasets import Sets, parser_for
from benchmarks.matchers.relighting import Lamps
from benchmarks.refiner.training import logistic_slope, train
from gallery.templates import covers
from gallery.templates.describing import SITES_PX
from gallery.templates.head import face_on
from gallery.templates.shot import SHOT_SIZE_PX
from kiosk.faces.finding.align import cut_shot
from kiosk.faces.finding.geometry import Image
from matcher_cy.texture import texture_of

SAMPLES, WIDTH, EPOCHS = 60_000, 96, 8
BARE_SHARE, RELIT_SHARE = 0.35, 0.3
# A cover's edge is matched as readily as its middle, so a block that it just enters counts.
COVERED_FROM = 0.12
SIZE = (SHOT_SIZE_PX, SHOT_SIZE_PX)


def outline(rng: Generator) -> Image:
    """A mask or scarf, a hat, sunglasses or goggles, a hood, or anything anywhere."""
    mask, pick = np.zeros(SIZE, np.uint8), lambda low, high: int(rng.integers(low, high))
    match pick(0, 6):
        case 0 | 1:
            top, axes = pick(98, 175), (pick(80, 300), pick(55, 120))
            cv2.ellipse(mask, (pick(104, 120), top + axes[1]), axes, pick(-8, 8), 0, 360, 255, -1)
        case 2:
            cv2.ellipse(
                mask, (112, 0), (pick(100, 300), pick(40, 72)), pick(-8, 8), 0, 360, 255, -1
            )
        case 3:
            y, axes, apart = pick(80, 95), (pick(26, 46), pick(15, 32)), pick(36, 46)
            cv2.line(mask, (20, y - pick(5, 16)), (204, y - pick(5, 16)), 255, pick(2, 12))
            for x in (112 - apart, 112 + apart):
                cv2.ellipse(mask, (x + pick(-4, 4), y), axes, pick(-10, 10), 0, 360, 255, -1)
        case 4:
            centre, axes = (pick(98, 126), pick(108, 130)), (pick(58, 88), pick(70, 105))
            mask = cv2.ellipse(~mask, centre, axes, 0, 0, 360, 0, -1)
        case _:
            box = (pick(40, 184), pick(40, 200)), (pick(40, 130), pick(40, 130)), pick(-20, 20)
            cv2.fillConvexPoly(mask, cv2.boxPoints(box).astype(np.int32), 255)
    return mask


def material(pictures: list[Image], rng: Generator) -> np.ndarray:
    """Plain, blotched, striped or checked, or a piece of some picture's background."""
    grain = rng.integers(3, 90, 2)
    match rng.integers(5):
        case 0:
            grain = rng.integers(2, 6, 2)
        case 1:
            grain[rng.integers(2)] = rng.integers(1, 4)
        case 2:
            side = rng.integers(40, 90)
            corner = np.rot90(pictures[rng.integers(len(pictures))], rng.integers(4))[:side, :side]
            return cv2.resize(np.ascontiguousarray(corner), SIZE).astype(np.float32)
        case 3:
            grain[1] = grain[0]
    smoothing = cv2.INTER_NEAREST if rng.random() < 0.2 else cv2.INTER_CUBIC
    pattern = cv2.resize(rng.normal(size=grain).astype(np.float32), SIZE, interpolation=smoothing)
    level = rng.uniform(5, 50) if rng.random() < 0.4 else rng.uniform(50, 230)
    return level * (1 + pattern * rng.uniform(0, 0.75) ** 2)


def main() -> None:
    args = parser_for(__doc__).parse_args()
    stills = [s for each in Sets(args.faces, args.yunet).found("lfw, fitted on") for s in each]
    crops = [face_on(cut_shot(*still)) for still in stills if still.face]
    pictures = [still.image for still in stills]
    rng = np.random.default_rng(0)
    lamps, (x, y) = Lamps(rng), SITES_PX.reshape(-1, 2).astype(int).T
    inputs, targets = [], []
    for index in trange(SAMPLES, leave=False, disable=None):
        crop = crops[index % len(crops)][:, :: rng.choice((-1, 1))]
        mask = outline(rng) * (rng.random() > BARE_SHARE) / np.float32(255)
        mask = cv2.GaussianBlur(mask, (0, 0), rng.uniform(0.3, 1.5))
        crop = (crop * (1 - mask) + material(pictures, rng) * mask).clip(0, 255).astype(np.uint8)
        crop = lamps.relight(crop) if rng.random() < RELIT_SHARE else crop
        inputs.append(covers.cover_features(texture_of(crop)))
        targets.append(cv2.blur(mask, (25, 25))[y, x] > COVERED_FROM)
    layers = train(np.array(inputs), np.float32(targets), logistic_slope, WIDTH, EPOCHS)
    np.savez(str(covers.WEIGHTS_FILE), *(layer.astype(np.float16) for layer in layers))


if __name__ == "__main__":
    main()
