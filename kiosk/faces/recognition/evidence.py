"""Adds up the looks of one visit and gives its verdict."""

from dataclasses import replace
from statistics import fmean, median_low
from typing import Literal, overload

import numpy as np

from gallery.templates.describing import Template
from gallery.templates.shot import Shot
from kiosk.core.reasons import Reason
from kiosk.faces.recognition.match import THRESHOLDS, Candidate, Match, NearMisses, judge
from kiosk.faces.recognition.recogniser import Look, Recogniser, variety_gain

__all__ = ["Evidence", "Match", "NearMisses", "still_matches"]

# A visit is judged after this many looks, on all of them, and each retry is a little harder.
CHECKPOINTS = (3, 5, 8)
_RETRY_SURCHARGE = 0.015
_CONTENDERS = 2
_MOST_OVER_MEDIAN = 1.5
# A look this far below the visit's best is taken for someone else.
_SHARE_OF_BEST = 0.35
# Someone whose every look is under this share of the threshold cannot reach it.
_IN_THE_RUNNING = 0.65


class Evidence:
    def __init__(self, recogniser: Recogniser, near_misses: NearMisses | None = None) -> None:
        self._recogniser = recogniser
        self._near_misses = near_misses or NearMisses()
        self._probes: list[Template] = []
        # Only people who were scored on every look, so that nobody is judged on a lucky one.
        self._scores: dict[str, list[Candidate]] = {}
        self._ranked: list[Candidate] = []

    def add(self, face: Shot | Template) -> Look:
        """Looks after the last checkpoint count for nothing."""
        probe = self._recogniser.matchers.describe(face)
        look = self._recogniser.look(probe, [each.person_id for each in self._ranked[:_CONTENDERS]])
        if len(self._probes) < CHECKPOINTS[-1]:
            earlier = self._earlier_scores(look)
            self._scores = {
                each.person_id: [*earlier[each.person_id], each]
                for each in look.candidates
                if each.person_id in earlier
            }
            self._probes.append(probe)
            self._ranked = self._rank()
        return look

    def _earlier_scores(self, look: Look) -> dict[str, list[Candidate]]:
        """Goes back over the earlier looks for anyone who has only now come into the running."""
        least = _IN_THE_RUNNING * THRESHOLDS.admit if self._ranked else 0
        late = [each.person_id for each in look.candidates if each.score >= least]
        scores: dict[str, list[Candidate]] = {each: [] for each in late if each not in self._scores}
        for probe in self._probes:
            for candidate in self._recogniser.compare(probe, list(scores)).candidates:
                scores[candidate.person_id].append(candidate)
        return self._scores | scores

    def _rank(self) -> list[Candidate]:
        anchors = np.array([probe.anchors for probe in self._probes])
        gain = variety_gain(self._recogniser.matchers.blocks.sameness(anchors))
        totals = [
            replace(
                looks[-1],
                ds=gain * _capped_mean([each.ds for each in looks]),
                esm=_capped_mean([each.esm for each in looks]),
            )
            for looks in self._scores.values()
        ]
        return sorted(totals, key=lambda each: -each.score)

    @overload
    def match(self, final: Literal[True]) -> Match: ...
    @overload
    def match(self, final: bool = False) -> Match | None: ...

    def match(self, final: bool = False) -> Match | None:
        """None while more looks are wanted; `final` says that there will be none."""
        looks = len(self._probes)
        if not final and looks not in CHECKPOINTS:
            return None
        if not looks:
            return Match(None, Reason.NO_FACE, ())
        ranked = tuple(e for e in self._ranked if e.person_id in self._recogniser.templates)
        surcharge = _RETRY_SURCHARGE * sum(looks > checkpoint for checkpoint in CHECKPOINTS)
        if ranked:
            surcharge += self._near_misses.surcharge(ranked[0].person_id)
        match = judge(ranked, surcharge)
        if match.person_id and not _one_person(self._scores[match.person_id]):
            match = Match(None, Reason.NOT_CONFIRMED, ranked)
        return match if final or match.person_id or looks == CHECKPOINTS[-1] else None


def _capped_mean(values: list[float]) -> float:
    """No look counts for much more than the middle one, so one picture cannot carry a visit."""
    most = _MOST_OVER_MEDIAN * median_low(values)
    return fmean(min(value, most) for value in values)


def _one_person(looks: list[Candidate]) -> bool:
    """Whether most looks, and the latest, are of the person who gave the best one."""
    scores = [each.score for each in looks]
    least = max(THRESHOLDS.resemble, _SHARE_OF_BEST * max(scores))
    return min(median_low(scores), scores[-1]) >= least


def still_matches(look: Look, person_id: str) -> bool:
    """Whether this picture, perhaps turned or poorly lit, could be of that person."""
    candidate = look.of(person_id)
    return candidate is not None and candidate.score >= THRESHOLDS.resemble
