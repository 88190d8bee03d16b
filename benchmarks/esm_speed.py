"""One ESM comparison of 300 primitives a side, sparse against dense.

python -m benchmarks.esm_speed FACES YUNET.onnx
"""

import os
import tempfile
from itertools import pairwise
from statistics import median

import numpy as np
import pyximport

from benchmarks.matchers.datasets import Sets, albums_of, parser_for
from kiosk.bench.stages import cpu_ms
from matcher_cy.esm import MAX_MERGED, Ensemble
from matcher_cy.params import TUNED_STRINGS
from matcher_cy.stringface import Stringface

PRIMITIVES = 300
ESM = TUNED_STRINGS.esm


def trimmed(face: Stringface) -> Stringface:
    end = np.flatnonzero(face.joined)[PRIMITIVES - 1] + 1
    return Stringface(face.vertices[:end], face.joined[:end])


def merge_table(face: Stringface) -> tuple[np.ndarray, np.ndarray]:
    """Worked out before the clock starts, as it is for the sparse kernel."""
    points = face.vertices @ np.array([1, 1j])
    table = np.zeros((len(points), MAX_MERGED + 1, 5), np.float32)
    bounds = np.zeros(len(points), np.int32)
    for last in np.flatnonzero(face.joined):
        bounds[last] = min(bounds[last - 1] + 1, MAX_MERGED)
        for count in range(1, bounds[last] + 1):
            parts = np.diff(points[last - count : last + 1])
            chord = parts.sum()
            spread = (count - 1) * np.abs(np.angle(parts / chord, deg=True)) @ abs(parts / chord)
            middle, angle = points[last] - chord / 2, np.angle(chord, deg=True) % 360
            cost = spread**2 / ESM.angle_scale
            table[last, count] = middle.real, middle.imag, angle, abs(chord), cost
    return table, bounds


def main() -> None:
    args = parser_for(__doc__).parse_args()
    albums = albums_of(Sets(args.faces, args.yunet).found("georgia_tech"))
    faces = [picture.probe.stringface for album in albums for picture in album[:4]]
    faces = [trimmed(face) for face in faces if face.primitive_count >= PRIMITIVES]
    os.environ["CFLAGS"] = "-O3 -fno-math-errno"
    with tempfile.TemporaryDirectory() as build:
        pyximport.install(build_dir=build)
        from benchmarks.matchers import dense_esm
    costs = ESM.strength, ESM.angle_scale, ESM.length_weight
    times, scores = [], []
    for a, b in pairwise(faces):
        probe, model, tables = Ensemble(a, ESM), Ensemble(b, ESM), merge_table(a) + merge_table(b)
        works = (
            lambda: scores.append(dense_esm.similarity(*tables, *costs)),  # noqa: B023
            lambda: scores.append(probe.similarity(model)),  # noqa: B023
            lambda: Ensemble(b, ESM),  # noqa: B023
        )
        times.append([1000 * cpu_ms(work) for work in works])
    dense, sparse, prepare = map(median, zip(*times, strict=True))
    print(
        f"{len(times)} pairs: sparse {sparse:.1f} µs, dense {dense:.0f} µs ({dense / sparse:.0f}×)"
    )
    print(f"preparing one side: {prepare:.0f} µs")
    print(f"largest difference in score: {np.abs(np.diff(scores)[::2]).max():.1e}")


if __name__ == "__main__":
    main()
