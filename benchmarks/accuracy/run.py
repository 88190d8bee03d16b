"""What the tables share."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from benchmarks.matchers.datasets import Sets, Still
from kiosk.reports.evaluation.report import Rate

Rows = Iterator[Sequence[object]]
People = Sequence[Sequence[Still]]


class Peer(Protocol):
    name: str

    def describe(self, stills: Sequence[Still]) -> np.ndarray: ...
    def distances(self, probes: np.ndarray, enrolled: np.ndarray) -> np.ndarray: ...


@dataclass(frozen=True)
class Run:
    sets: Sets
    peers: Sequence[Peer]


def peer_distances(peer: Peer, probes: Sequence[Still], enrolled: Sequence[Still]) -> np.ndarray:
    """[probe, enrolled], infinite where a face was not found."""
    distances = np.full((len(probes), len(enrolled)), np.inf)
    rows, columns = ([at for at, s in enumerate(each) if s.face] for each in (probes, enrolled))
    described = peer.describe([probes[at] for at in rows])
    others = described if probes is enrolled else peer.describe([enrolled[at] for at in columns])
    distances[np.ix_(rows, columns)] = peer.distances(described, others)
    return distances


def percent(rate: Rate) -> str:
    return f"{100 * rate.share:.1f}"


def of(rate: Rate) -> str:
    return f"{rate.count:,} of {rate.total:,}"
