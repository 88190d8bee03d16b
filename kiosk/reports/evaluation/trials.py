"""Who is enrolled from which pictures, and who then comes to the door."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

SHOTS_ENROLLED = 6
VISIT_PICTURES = 3
SMALL_GALLERIES = (1, 3, 10)


@dataclass(frozen=True)
class Trial:
    """People and their pictures are numbers."""

    visitor: int
    pictures: tuple[int, ...]
    enrolled: Literal["everyone", "all others"] | tuple[int, ...]

    @property
    def condition(self) -> str:
        if self.enrolled == "everyone":
            return "members"
        return self.enrolled if isinstance(self.enrolled, str) else str(len(self.enrolled))


@dataclass(frozen=True)
class Round:
    shots: list[tuple[int, ...]]  # each person's enrolled pictures
    trials: list[Trial]


def plan_rounds(picture_counts: Sequence[int], rounds: int) -> list[Round]:
    """The first round takes each person's pictures in order; the others shuffle them."""
    rng = np.random.default_rng(0)
    planned = []
    for number in range(rounds):
        orders = [
            tuple(rng.permutation(n).tolist() if number else range(n)) for n in picture_counts
        ]
        shots = [
            order[: min(SHOTS_ENROLLED, max(len(order) - VISIT_PICTURES, 1))] for order in orders
        ]
        trials = [
            Trial(person, visit, "everyone")
            for person, order in enumerate(orders)
            for visit in _visits(order[len(shots[person]) :])
        ]
        for person, order in enumerate(orders):
            trials += _as_stranger(person, order, len(orders), rng)
        planned.append(Round(shots, trials))
    return planned


def plan_singles(picture_counts: Sequence[int], first: int = 0) -> Round:
    """One photo enrolled, and one picture as the visit: what someone who holds still gives."""
    trials = []
    for person, count in enumerate(picture_counts):
        trials += [Trial(person, (at,), "everyone") for at in range(count) if at != first]
        trials += [Trial(person, (at,), "all others") for at in range(count)]
    return Round([(first,)] * len(picture_counts), trials)


def _as_stranger(
    person: int, order: tuple[int, ...], people: int, rng: np.random.Generator
) -> Iterator[Trial]:
    for visit in _visits(order):
        yield Trial(person, visit, "all others")
        for size in SMALL_GALLERIES:
            if size < people - 1:
                others = (person + 1 + rng.choice(people - 1, size, replace=False)) % people
                yield Trial(person, visit, tuple(others.tolist()))


def _visits(pictures: tuple[int, ...]) -> list[tuple[int, ...]]:
    """Full visits, or one short one if that is all there is."""
    starts = range(0, len(pictures) - VISIT_PICTURES + 1, VISIT_PICTURES)
    full = [pictures[start : start + VISIT_PICTURES] for start in starts]
    return full or ([pictures] if pictures else [])
