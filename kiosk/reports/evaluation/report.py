"""Every figure that `kiosk evaluate` gives, and how far each can be trusted."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray
from tqdm import tqdm

from kiosk.faces.recognition.match import Way
from kiosk.reports.evaluation.door import Outcome, run_round
from kiosk.reports.evaluation.pictures import Album
from kiosk.reports.evaluation.ranking import groups_of, paper_scores, ranks, tuned_scores
from kiosk.reports.evaluation.trials import SMALL_GALLERIES, Round, plan_rounds, plan_singles

_Z_95 = 1.96


@dataclass(frozen=True)
class Rate:
    count: int
    total: int

    @classmethod
    def of(cls, happened: Iterable[object]) -> Self:
        flags = [bool(each) for each in happened]
        return cls(sum(flags), len(flags))

    @property
    def share(self) -> float:
        return self.count / self.total

    @property
    def bounds(self) -> tuple[float, float]:
        """Wilson's 95% interval, which stays honest at counts of none and of all."""
        spread = _Z_95**2 / self.total
        reach = math.sqrt(spread * self.share * (1 - self.share) + spread**2 / 4)
        middle = self.share + spread / 2
        return max((middle - reach) / (1 + spread), 0), min((middle + reach) / (1 + spread), 1)


@dataclass(frozen=True)
class Evaluation:
    albums: Sequence[Album]
    ranks: dict[str, NDArray[np.float64]]  # by matcher and settings
    outcomes: list[Outcome]
    singles: list[Outcome]  # one photo enrolled, one picture a visit

    def rates(self) -> dict[str, Rate]:
        found = Rate.of(picture for album in self.albums for picture in album)
        first = {f"rank-1, {name}": Rate.of(each == 1) for name, each in self.ranks.items()}
        singles = {f"one photo: {name}": rate for name, rate in door_rates(self.singles).items()}
        return {"faces found": found} | first | door_rates(self.outcomes) | singles


def door_rates(outcomes: Sequence[Outcome]) -> dict[str, Rate]:
    members = under("members", outcomes)
    rates = {
        "members admitted": Rate.of(each.admitted_as == each.trial.visitor for each in members),
        "members misnamed": Rate.of(
            each.admitted_as not in (None, each.trial.visitor) for each in members
        ),
    }
    for way in Way if any(each.way is Way.SECOND_OPINION for each in members) else ():
        rates[f"members admitted {way.words}"] = Rate.of(
            each.way is way and each.admitted_as == each.trial.visitor for each in members
        )
    refusals = Counter(each.reason for each in members if each.admitted_as is None)
    for reason, count in refusals.most_common():
        rates[f"members refused: {reason.words}"] = Rate(count, len(members))
    for condition in (*map(str, SMALL_GALLERIES), "all others"):
        admitted = (each.admitted_as is not None for each in under(condition, outcomes))
        rates[f"strangers admitted, {condition} enrolled"] = Rate.of(admitted)
    return {name: rate for name, rate in rates.items() if rate.total}


def under(condition: str, outcomes: Sequence[Outcome]) -> list[Outcome]:
    return [each for each in outcomes if each.trial.condition == condition]


def evaluate(albums: Sequence[Album], rounds: int) -> Evaluation:
    jobs = [
        (group, settings, matchers)
        for group in groups_of(albums)
        for settings, matchers in (("paper", paper_scores), ("tuned", tuned_scores))
    ]
    ranked: dict[str, NDArray[np.float64]] = {}
    for group, settings, matchers in tqdm(jobs, desc="Ranking", leave=False, disable=None):
        for matcher, found in ranks(group, matchers).items():
            name = matcher if matcher == "network" else f"{matcher}, {settings}"
            ranked[name] = np.append(ranked.get(name, []), found)
    counts = [len(album) for album in albums]
    visits = _visit(albums, plan_rounds(counts, rounds))
    return Evaluation(albums, ranked, visits, _visit(albums, [plan_singles(counts)]))


def _visit(albums: Sequence[Album], planned: Sequence[Round]) -> list[Outcome]:
    outcomes = (outcome for each in planned for outcome in run_round(albums, each))
    total = sum(len(each.trials) for each in planned)
    return list(tqdm(outcomes, "Visiting", total, leave=False, unit="visit", disable=None))
