"""MobileFaceNet on ncnn, given the faces that the kiosk found.

ncnn's wheel clashes with the headless OpenCV, so another Python runs this file: it reads faces
on stdin and writes their vectors as .npy.
"""

import io
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import cv2
import numpy as np

if TYPE_CHECKING:
    from benchmarks.matchers.datasets import Still

_SIDE_PX = 112
_LANDMARKS = np.float32(
    [(38.29, 51.70), (73.53, 51.50), (56.03, 71.74), (41.55, 92.37), (70.73, 92.20)]
)


class MobileFaceNet:
    name = "MobileFaceNet"

    def __init__(self, python: Path, folder: Path) -> None:
        self._command = [str(python), "-P", __file__, str(folder)]
        self._vectors: dict[bytes, np.ndarray] = {}

    def describe(self, stills: Sequence["Still"]) -> np.ndarray:
        """Unit vectors, and zeros where no face was found."""
        faces = [_aligned(still).tobytes() if still.face else b"" for still in stills]
        if new := [face for face in set(faces) - self._vectors.keys() if face]:
            answer = subprocess.check_output(self._command, input=b"".join(new))
            self._vectors.update(zip(new, np.load(io.BytesIO(answer)), strict=True))
        return np.array([self._vectors.get(face, np.zeros(128, np.float32)) for face in faces])

    def likeness(self, probes: Sequence["Still"], enrolled: Sequence["Still"]) -> np.ndarray:
        return self.describe(probes) @ self.describe(enrolled).T


def _aligned(still: "Still") -> np.ndarray:
    from kiosk.faces.finding.geometry import Similarity, as_points

    pose = Similarity.fit(as_points(_LANDMARKS), as_points(still.face.landmarks))
    a, shift = pose.factor, pose.shift
    to_picture = np.array([[a.real, -a.imag, shift.real], [a.imag, a.real, shift.imag]])
    image = cv2.GaussianBlur(still.image, (0, 0), 0.4 * abs(a)) if abs(a) > 1.5 else still.image
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    face = cv2.warpAffine(image, to_picture, (_SIDE_PX,) * 2, None, flags, cv2.BORDER_REPLICATE)
    return cv2.cvtColor(face, cv2.COLOR_BGR2RGB if face.ndim == 3 else cv2.COLOR_GRAY2RGB)


def main() -> None:
    import ncnn

    net = ncnn.Net()
    net.opt.num_threads = 1
    net.load_param(f"{sys.argv[1]}/mobilefacenet.param")
    net.load_model(f"{sys.argv[1]}/mobilefacenet.bin")
    vectors = []
    for face in np.frombuffer(sys.stdin.buffer.read(), np.uint8).reshape(-1, _SIDE_PX, _SIDE_PX, 3):
        planes = np.ascontiguousarray(face.transpose(2, 0, 1), np.float32)
        extractor = net.create_extractor()
        extractor.input("data", ncnn.Mat(planes).clone())
        vector = np.array(extractor.extract("fc1")[1]).ravel()
        vectors.append(vector / np.linalg.norm(vector))
    np.save(written := io.BytesIO(), vectors)
    sys.stdout.buffer.write(written.getvalue())


if __name__ == "__main__":
    main()
