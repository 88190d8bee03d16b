"""Stage timings on real frames, beside YuNet, dlib and LBPH, from 10 to 10,000 people.

python -m benchmarks.speed FACES YUNET.onnx [--lbph-python PYTHON]
"""

from pathlib import Path
from statistics import median

import cv2
import numpy as np

from benchmarks.matchers.datasets import Sets, Still, albums_of, parser_for
from kiosk.cli import bench as stages
from kiosk.cli.bench import cpu_ms, crowd, time_stages
from kiosk.core.text import table
from kiosk.faces.recognition.recogniser import Recogniser

SIZES = (10, 100, 1000, 10_000)
PEOPLE = 1000
PASS = "one YuNet pass at 160×120"


def peers_ms(stills: list[Still], lbph_python: Path, cascade_ms: float) -> dict[str, float]:
    """From a frame to a name. dlib's HOG does not upsample, and LBPH follows our cascade search."""
    import dlib

    from benchmarks.matchers.peers import Dlib, Lbph, as_rgb

    network, detector = Dlib(), dlib.get_frontal_face_detector()
    enrolled = np.zeros((PEOPLE * stages.SHOTS_EACH, 128), np.float32)

    def recognise(still: Still) -> None:
        for box in list(detector(rgb := as_rgb(still.image), 0))[:1]:
            network.distances(network.embed(rgb, box)[None], enrolled).argmin()

    name = f"dlib (BLAS {dlib.DLIB_USE_BLAS}, AVX {dlib.USE_AVX_INSTRUCTIONS})"
    return {
        name: median(cpu_ms(lambda still=still: recognise(still)) for still in stills),
        "LBPH": cascade_ms + 1000 * Lbph(lbph_python).predict_s(stills, len(enrolled)),
    }


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("--lbph-python", type=Path)
    args = parser.parse_args()
    sets = Sets(args.faces, args.yunet)
    lfw = albums_of(sets.found("lfw, held out")[:PEOPLE])
    packed = [album[0].enrolled for album in lfw if album[0]]
    # Strangers cost most: their nearest people change from look to look.
    people = [*sets.found("imm"), *sets.found("nuaa/live")]
    visits = [each[at : at + 3] for each in people for at in range(0, 6, 3)]
    net = cv2.FaceDetectorYN.create(str(args.yunet), "", (160, 120))
    small = cv2.resize(visits[0][0].image, (160, 120))
    # The second of two passes, so that the yardstick's weights are in the cache.
    beside = {"warm up": lambda: net.detect(small), PASS: lambda: net.detect(small)}
    columns = {}
    for size in SIZES:
        recogniser = Recogniser(crowd(packed, size))
        columns[size] = time_stages(sets.finders["YuNet"], recogniser, visits, beside)
    rows = [(name, *(f"{c[name]:.2f}" for c in columns.values())) for name in columns[PEOPLE]]
    for name in (stages.FOUND_TO_DECISION, stages.LOOK_IN_A_VISIT):
        rows += [(f"{name}, in passes", *(f"{c[name] / c[PASS]:.2f}" for c in columns.values()))]
    rows = [row for row in rows if row[0] != "warm up"]
    print(*table(("ms", *(f"{size:,} people" for size in SIZES)), rows), "", sep="\n")
    cascade = time_stages(sets.finders["cascade"], Recogniser(crowd(packed, PEOPLE)), visits)
    ours = [each[stages.FRAME_TO_DECISION] for each in (columns[PEOPLE], cascade)]
    print(f"frame to decision: {ours[0]:.1f} ms with YuNet, {ours[1]:.1f} ms with the cascade")
    if args.lbph_python:
        stills, search_ms = (
            [visit[0] for visit in visits[::3]],
            cascade["search the frame (cascade)"],
        )
        for name, ms in peers_ms(stills, args.lbph_python, search_ms).items():
            print(f"{name}: {ms:.0f} ms, {ms / ours[0]:.1f}× and {ms / ours[1]:.1f}×")


if __name__ == "__main__":
    main()
