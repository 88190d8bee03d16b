"""YuNet (Wu, Peng and Yu) on a grey picture, in our own kernels, with OpenCV's answers."""

from collections.abc import Callable
from functools import partial

import cv2
import numpy as np
from numpy.typing import NDArray

from matcher_cy import _yunet, cpu
from matcher_cy.network_file import Floats, Layer

Grey = NDArray[np.uint8]
# A row for each face, best first: its box, five landmarks and its score.
Detect = Callable[[Grey], Floats]

STRIDE_PX = 32  # a picture's sides must be multiples of this

# The channels of each unit's output, in the 2023 model: the backbone, then the neck from the top.
_UNITS = (16, 16, 32, 32, 64, 64, 64, 64, 64, 64, 64, 64, 64, 64)
_HALVING, _NECK = (0, 1, 5, 7, 9), 11  # the first by its stem
_SCALE_ENDS = (10, 8, 6)  # the units whose pictures the neck takes, at strides of 32, 16 and 8
_HEADS = (1, 4, 1, 10)  # class, box, object and landmarks, each at the three strides
_OVERLAP = 0.3


def detector(onnx: bytes, least_score: float) -> Detect:
    """Use each from one thread. Another YuNet, such as the quantised one, is left to OpenCV."""
    weights = np.frombuffer(onnx, np.uint8)
    try:
        net = cv2.dnn.readNetFromONNX(weights)
        layers = [net.getLayer(name) for name in net.getLayerNames()]
        blobs = [layer.blobs for layer in layers if layer.type == "Convolution"]
        if [[blob.shape for blob in each] for each in blobs] == _shapes():
            return _YuNet([(np.asarray(w), np.ravel(b)) for w, b in blobs], least_score).detect
        other = cv2.FaceDetectorYN.create("onnx", weights, weights[:0], (32, 32), least_score)
        _by_opencv(other, np.zeros((STRIDE_PX, STRIDE_PX), np.uint8))
    except cv2.error as error:
        raise ValueError("not a YuNet model") from error
    return partial(_by_opencv, other)


def _shapes() -> list[list[tuple[int, ...]]]:
    pairs = [
        *zip((16, *_UNITS), _UNITS, strict=False),
        *((64, n) for n in _HEADS for _ in range(3)),
    ]
    units = [shape for a, b in pairs for shape in ((b, a, 1, 1), (b, 1, 3, 3))]
    return [[shape, (shape[0], 1)] for shape in [(16, 3, 3, 3), *units]]


def _by_opencv(net: cv2.FaceDetectorYN, grey: Grey) -> Floats:
    net.setInputSize(grey.shape[::-1])
    rows = net.detect(cv2.cvtColor(grey, cv2.COLOR_GRAY2BGR))[1]
    return np.empty((0, 15), np.float32) if rows is None else np.asarray(rows, np.float32)


class _YuNet:
    def __init__(self, convolutions: list[tuple[Floats, Floats]], least_score: float) -> None:
        self._least_score = least_score
        level = min(cpu.LEVEL, 1)  # sixteen channels are too few for the widest vectors
        (colour, bias), *rest = convolutions
        # The last three rows are for a rim that is not black.
        stem = Layer(np.pad(colour.sum(axis=1).reshape(-1, 9).T, ((0, 3), (0, 0))), bias, 0)
        layers = [Layer(w.reshape(len(w), -1).T, b, 1) for w, b in rest]
        sources = (0, *range(_NECK - 1), *_SCALE_ENDS)
        units = [
            (
                layers[2 * at],
                layers[2 * at + 1]._replace(slope=0),
                source,
                at in _HALVING,
                at - 1 if at > _NECK else 0,
            )
            for at, source in enumerate(sources)
        ]
        heads = layers[2 * len(_UNITS) :]
        units += [
            (_joined(heads[at::6]), _joined(heads[at + 1 :: 6]), source, False, 0)
            for source, at in enumerate((4, 2, 0), _NECK)
        ]
        self._units = _yunet.Units(stem, units, level)
        self._heads = range(len(_UNITS), len(units))

    def detect(self, grey: Grey) -> Floats:
        if grey.ndim != 2 or grey.dtype != np.uint8 or not all(grey.shape):
            raise ValueError(f"a picture must be a 2-D uint8 array, not {grey.dtype} {grey.shape}")
        if any(side % STRIDE_PX for side in grey.shape):
            raise ValueError(f"a picture's sides must be multiples of {STRIDE_PX}: {grey.shape}")
        found = []
        for cells in self._units.run(np.ascontiguousarray(grey), self._heads):
            found += _yunet.proposals(cells, len(grey) // len(cells), self._least_score)
        boxes = [[int(each) if abs(each) < 1e4 else 10_000 for each in row[:4]] for row in found]
        kept = cv2.dnn.NMSBoxes(boxes, [row[14] for row in found], self._least_score, _OVERLAP)
        return np.array([found[at] for at in kept], np.float32).reshape(-1, 15)


def _joined(layers: list[Layer]) -> Layer:
    weights, biases, _ = zip(*layers, strict=True)
    return Layer(np.hstack(weights), np.hstack(biases), 1)
