"""Reads one shape of network from OpenVINO's format, and refuses every other.

The .xml lists layers and edges, and each constant is float16 at an offset in the .bin. The shape is
a stem, blocks that widen, filter, narrow and excite, and a head that filters the whole picture.
"""

from collections import defaultdict, deque
from typing import NamedTuple
from xml.etree import ElementTree

import numpy as np
from numpy.typing import NDArray

from matcher_cy import _network
from matcher_cy.limits import MAX_SIDE_PX

Floats = NDArray[np.float32]

_CHANNEL_STEP = 32  # the widest panel of any CPU


class Layer(NamedTuple):
    weights: Floats  # [input, output], or [tap, channel] in a filter
    bias: Floats
    slope: float  # below zero: 1 where there is no activation


class Block(NamedTuple):
    widen: Layer
    filter: Layer
    narrow: Layer | None = None
    squeeze: Layer | None = None
    excite: Layer | None = None
    stride: int = 1
    residual: bool = False


class _Node(NamedTuple):
    name: str
    kind: str
    sources: list[str]
    constant: Floats
    data: dict[str, str]


def read_network(xml: bytes, weights: bytes) -> tuple[int, int, list[Block]]:
    """The side of its face, the length of its vector, and its blocks."""
    try:
        return _Reader(_nodes(xml, weights)).network()
    except (ElementTree.ParseError, LookupError, ValueError) as error:
        raise ValueError(f"not a face network that can be run here: {error}") from error


def _numbers(text: str) -> list[int]:
    return [int(each) for each in text.split(",")]


def _nodes(xml: bytes, weights: bytes) -> deque[_Node]:
    """The layers that compute, each with its constant."""
    root = ElementTree.fromstring(xml)
    sources = defaultdict(list)
    for edge in root.iterfind("edges/edge"):
        sources[edge.attrib["to-layer"]].append(edge.attrib["from-layer"])
    constants: dict[str, Floats] = {}
    nodes: deque[_Node] = deque()
    for layer in root.iterfind("layers/layer"):
        name, kind = layer.attrib["id"], layer.attrib["type"]
        data = next((each.attrib for each in layer.iterfind("data")), {})
        if kind == "Const":
            values = np.frombuffer(weights, "<f2", int(data["size"]) // 2, int(data["offset"]))
            constants[name] = values.reshape(_numbers(data["shape"])).astype(np.float32)
            _require(data["element_type"] == "f16", "its weights are not float16")
            _require(bool(np.isfinite(constants[name]).all()), "a weight is not a number")
        elif kind == "Convert":
            constants[name] = constants[sources[name][0]]
        else:
            given = [constants[each] for each in sources[name] if each in constants]
            computed = sorted(each for each in sources[name] if each not in constants)
            nodes.append(_Node(name, kind, computed, [*given, np.empty(0, np.float32)][0], data))
    return nodes


def _require(holds: bool, otherwise: str) -> None:
    if not holds:
        raise ValueError(otherwise)


class _Reader:
    def __init__(self, nodes: deque[_Node]) -> None:
        self._nodes = nodes
        start = nodes.popleft()
        self._latest = start.name
        _, self._channels, self._side, columns = _numbers(start.data["shape"])
        _require(0 < self._side == columns <= MAX_SIDE_PX, "its face is not a small square")

    def network(self) -> tuple[int, int, list[Block]]:
        side = self._side
        blocks = [Block(self._stem(), self._filter(3, 1))]
        while any(node.kind == "AvgPool" for node in self._nodes):
            blocks.append(self._block())
        head = self._pointwise(), self._filter(self._side, 1, padding=0), self._dense()
        self._take("Result")
        _require(head[1].slope == 1, "its last filter has an activation")
        _require(len(blocks) < _network.MAX_BLOCKS, "it has too many blocks")
        return side, self._channels, [*blocks, Block(*head)]

    def _take(self, kind: str, *other_sources: str) -> _Node:
        node = self._nodes.popleft()
        sources = sorted([self._latest, *other_sources])
        _require((node.kind, node.sources) == (kind, sources), f"layer {node.name} is unexpected")
        self._latest = node.name
        return node

    def _stem(self) -> Layer:
        """Folds the colours and their scaling into weights for the kernel's patches of grey."""
        gains, offsets = (self._take(kind).constant for kind in ("Multiply", "Add"))
        weights = self._convolution("Convolution", 3, 2, 1)
        _require(weights.shape[1] == self._channels, "its stem does not fit its face")
        grey, black = ((weights * each).sum(axis=1) for each in (gains, offsets))
        rims = -black[:, 0].sum(axis=1), -black[:, :, 0].sum(axis=1), black[:, 0, 0]
        layer = self._finish(np.vstack([grey.reshape(-1, 9).T, *rims]))
        self._require_tiles()
        return layer._replace(bias=layer.bias + black.sum(axis=(1, 2)))

    def _block(self) -> Block:
        start, shape = self._latest, (self._side, self._channels)
        widen = self._pointwise()
        stride = 2 if self._nodes[0].data["strides"].startswith("2") else 1
        filter_, narrow = self._filter(3, stride), self._pointwise()
        narrowed, channels = self._latest, self._channels
        whole = _numbers(self._take("AvgPool").data["kernel"]) == [self._side] * 2
        squeeze, excite = self._dense(), self._dense()
        _require(whole and self._channels == channels, "a block is not excited as a whole")
        self._take("Sigmoid")
        self._take("Multiply", narrowed)
        if residual := self._nodes[0].kind == "Add":
            self._take("Add", start)
            _require(shape == (self._side, channels), "a block adds pictures of two shapes")
        return Block(widen, filter_, narrow, squeeze, excite, stride, residual)

    def _pointwise(self) -> Layer:
        layer = self._dense()
        self._require_tiles()
        return layer

    def _require_tiles(self) -> None:
        odd = self._side % _network.TILE_PX or self._channels % _CHANNEL_STEP
        _require(not odd, f"a layer of {self._side} px and {self._channels} channels is uneven")

    def _dense(self) -> Layer:
        weights = self._convolution("Convolution", 1, 1, 0)
        return self._finish(weights.reshape(len(weights), self._channels).T)

    def _filter(self, size: int, stride: int, padding: int = 1) -> Layer:
        weights = self._convolution("GroupConvolution", size, stride, padding)
        _require(len(weights) == self._channels, "a filter mixes channels")
        return self._finish(weights.reshape(self._channels, size * size).T)

    def _convolution(self, kind: str, size: int, stride: int, padding: int) -> Floats:
        node = self._take(kind)
        found = [_numbers(node.data[k]) for k in ("strides", "pads_begin", "pads_end", "dilations")]
        wanted = [[each] * 2 for each in (stride, padding, padding, 1)]
        fits = found == wanted and node.constant.shape[-2:] == (size, size)
        _require(fits and self._side % stride == 0, f"layer {node.name} is of another shape")
        self._side //= stride
        return node.constant

    def _finish(self, weights: Floats) -> Layer:
        """Takes the bias and the activation that follow a convolution, if they do."""
        self._channels = weights.shape[1]
        _require(0 < self._channels <= _network.MAX_CHANNELS, "a layer is too wide")
        bias, slope = np.zeros(self._channels, np.float32), 1.0
        if self._nodes[0].kind == "Add":
            bias = self._take("Add").constant.reshape(self._channels)
        if self._nodes[0].kind == "PReLU":
            slope = self._take("PReLU").constant.item()
        return Layer(weights, bias, slope)
