"""Whether shots show one person.

Two photos of one person, years apart, can be less alike than two strangers in one studio. So a
shot is set apart on little evidence, which costs only that shot, and a person is refused on much.
In bulk nobody has looked at the photos, so they stay together only on proof.
`benchmarks/enrolment_checks.py` measures it all.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from statistics import fmean
from typing import Self

import numpy as np
from numpy.typing import NDArray

from gallery.templates.members import Templates
from kiosk.admin.enrolment.new_shot import NewShot, as_member, spread
from kiosk.admin.enrolment.request import Refused
from kiosk.faces.recognition.evidence import CHECKPOINTS, Evidence
from kiosk.faces.recognition.recogniser import Recogniser

# Likenesses, on the scale of the door's score. Measure them again if the matchers change.
_DOUBTFUL_BELOW = 0.21
_OTHER_MEMBER_BELOW = 0.19
# Groups are plainly of two people below this share of the closest-knit one's own likeness, within
# these bounds. Just above them lies one person in two sittings, with and without glasses.
_PLAINLY_OTHER_SHARE = 0.42
_PLAINLY_OTHER_BOUNDS = (0.125, 0.165)

# Proof: what hardly any strangers reach, by the network and by the door's score. Strangers gain
# from a pose or light that differs too, so here little of that is allowed for.
_PROVED_BY_NETWORK, _PROVED_BY_SCORE, _MOST_PROOF_ALLOWANCE = 0.55, 0.36, 0.12
_SEVERAL_SURCHARGE = 0.07  # a stranger's shots gain from their variety, as a member's do

# Puts the network's likeness, which pose and light hardly move, on that scale.
_NETWORK_SCALE, _LEAST_LIKENESS = 0.5, 0.1

# How fast one person's score falls, in logarithms, as their shots' pose and light part ways.
_FALL_PER_DEGREE, _MOST_DEGREES = 0.016, 30.0
_FALL_PER_SIDELIGHT, _MOST_SIDELIGHT = 0.6, 0.8

Matrix = NDArray[np.float64]


@dataclass(frozen=True)
class Sorting:
    """Samples by the person they seem to show, the largest group first."""

    groups: list[list[NewShot]]
    is_plain: bool  # that there is more than one person
    logs: Matrix  # the likenesses within the first group

    @classmethod
    def of(cls, samples: Sequence[NewShot]) -> Self:
        logs = _log_likenesses(samples)
        main, *others = groups = _cluster(logs, math.log(_DOUBTFUL_BELOW))
        own = max((_between(logs, group, group) for group in groups if len(group) > 1), default=0)
        bar = np.clip(_PLAINLY_OTHER_SHARE * own, *_PLAINLY_OTHER_BOUNDS)
        is_plain = any(_between(logs, main, other) < bar for other in others)
        by_person = [[samples[index] for index in group] for group in groups]
        return cls(by_person, is_plain, logs[np.ix_(main, main)])

    @property
    def has_majority(self) -> bool:
        return 3 * len(self.groups[0]) >= 2 * sum(map(len, self.groups))

    def refuses(self, *, in_bulk: bool) -> bool:
        """Someone enrolling one person can look again; in bulk, that is asked only at need."""
        objections = (self.is_plain, not self.has_majority)
        return all(objections) if in_bulk else any(objections)

    def kept(self, *, in_bulk: bool) -> list[NewShot]:
        """The first group. In bulk, it sheds its odder part until the two parts are proved one."""
        samples, logs = self.groups[0], self.logs
        while in_bulk and len(samples) > 1:
            parts = _cluster(logs, -math.inf, fewest=2)
            larger, smaller = ([samples[index] for index in part] for part in parts)
            if _are_proved_one(larger, smaller):
                break
            samples, logs = larger, logs[np.ix_(parts[0], parts[0])]
        return samples


def one_person(samples: Sequence[NewShot], *, in_bulk: bool) -> tuple[list[NewShot], list[str]]:
    """The main person's samples, and a note on each stray. Raises `Refused` for a real mixture."""
    sorting = Sorting.of(samples)
    if sorting.refuses(in_bulk=in_bulk):
        lines = ["These look like different people. If they show one person, add --same-person."]
        for number, group in enumerate(sorting.groups, 1):
            lines.append(f"person {number}: " + ", ".join(sample.label for sample in group))
        raise Refused("\n  ".join(lines))
    main = sorting.kept(in_bulk=in_bulk)
    cause = f"may be a different person from {main[0].label} (--same-person keeps it)"
    return main, [f"skipped {stray.label}: {cause}" for stray in samples if stray not in main]


def resembles(known: Sequence[NewShot], samples: Sequence[NewShot]) -> bool:
    """Whether samples of one person could show the person in the `known` ones."""
    logs = _log_likenesses([*known, *samples])
    return math.exp(logs[: len(known), len(known) :].mean()) >= _OTHER_MEMBER_BELOW


def door_would_match(known: Sequence[NewShot], samples: Sequence[NewShot]) -> bool:
    """Whether, with only `known` enrolled, the samples would get in."""
    return _at_the_door(known, samples).match(final=True).person_id is not None


def _are_proved_one(some: Sequence[NewShot], others: Sequence[NewShot]) -> bool:
    pairs = list(product(some, others))
    seen = [likeness for pair in pairs if not math.isnan(likeness := _by_network(*pair))]
    if seen and fmean(seen) >= _PROVED_BY_NETWORK:
        return True
    allowance = min(fmean(_allowance(*pair) for pair in pairs), _MOST_PROOF_ALLOWANCE)
    score = _at_the_door(some, others).by_esm_and_ds().candidates[0].score
    return score * math.exp(allowance) >= _PROVED_BY_SCORE + _SEVERAL_SURCHARGE * (len(others) > 1)


def _at_the_door(known: Sequence[NewShot], samples: Sequence[NewShot]) -> Evidence:
    templates = Templates(known[0].matchers)
    templates.put_member("known", as_member(known))
    evidence = Evidence(Recogniser(templates))
    for sample in spread(samples, CHECKPOINTS[0]):
        evidence.add(sample.template)
    return evidence


def _cluster(logs: Matrix, least: float, fewest: int = 1) -> list[list[int]]:
    """Average linkage: one lucky pair cannot join two people."""
    groups = [[index] for index in range(len(logs))]
    links = np.nan_to_num(logs, nan=-np.inf, neginf=-np.inf)
    for _ in range(len(logs) - fewest):
        if links.max() < least:
            break
        first, second = sorted(divmod(int(links.argmax()), len(links)))
        weights = [len(groups[first]), len(groups[second])]
        links[first] = links[:, first] = np.average(links[[first, second]], 0, weights)
        links[second] = links[:, second] = -np.inf
        groups[first], groups[second] = sorted(groups[first] + groups[second]), []
    return sorted(filter(None, groups), key=len, reverse=True)


def _between(logs: Matrix, some: list[int], others: list[int]) -> float:
    return math.exp(np.nanmean(logs[np.ix_(some, others)]))


def _log_likenesses(samples: Sequence[NewShot]) -> Matrix:
    """Of every pair, as if their pose and light were equal. The diagonal is not a number."""
    logs = np.full((len(samples), len(samples)), np.nan)
    recogniser = Recogniser(Templates())
    for row, sample in enumerate(samples):
        for column, other in enumerate(samples[:row]):
            likeness = np.maximum(_by_network(sample, other), _LEAST_LIKENESS)
            logs[row, column] = logs[column, row] = math.log(_NETWORK_SCALE * likeness)
        unknown = [str(column) for column in range(row) if np.isnan(logs[row, column])]
        for column in (int(each) for each in unknown if each not in recogniser.templates):
            recogniser.templates.put_member(str(column), as_member([samples[column]]))
        for candidate in recogniser.compare(sample.template, unknown).candidates:
            column = int(candidate.person_id)
            log = math.log(max(candidate.score, 1e-3)) + _allowance(sample, samples[column])
            logs[row, column] = logs[column, row] = log
    return logs


def _by_network(one: NewShot, other: NewShot) -> float:
    """Not a number unless it can be trusted with both."""
    a, b = one.template.embedding, other.template.embedding
    if not (a and b and a.is_comparable(b)):
        return math.nan
    return a.likeness(b)


def _allowance(one: NewShot, other: NewShot) -> float:
    degrees = min(abs(one.yaw_degrees - other.yaw_degrees), _MOST_DEGREES)
    sidelight = min(abs(one.sidelight - other.sidelight), _MOST_SIDELIGHT)
    return _FALL_PER_DEGREE * degrees + _FALL_PER_SIDELIGHT * sidelight
