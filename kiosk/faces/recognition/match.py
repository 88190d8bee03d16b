"""The rule that turns ranked candidates into a name or a refusal."""

from dataclasses import dataclass

from kiosk.core.reasons import Reason
from kiosk.faces.recognition.recogniser import Candidate
from kiosk.faces.recognition.thresholds import THRESHOLDS

# A refusal with this share of the threshold is logged as close.
_NEAR_MISS = 0.85


@dataclass(frozen=True)
class Match:
    person_id: str | None
    reason: Reason
    candidates: tuple[Candidate, ...]  # best first


def judge(ranked: tuple[Candidate, ...], surcharge: float = 0.0) -> Match:
    if not ranked:
        return Match(None, Reason.EMPTY_GALLERY, ())
    best = ranked[0]
    if best.score < _NEAR_MISS * THRESHOLDS.admit:
        return Match(None, Reason.NO_MATCH, ranked)
    if best.score < THRESHOLDS.admit + surcharge or best.esm < THRESHOLDS.confirm:
        return Match(None, Reason.NOT_CONFIRMED, ranked)
    if len(ranked) > 1 and best.score - ranked[1].score < THRESHOLDS.tie:
        return Match(None, Reason.NEAR_TIE, ranked)
    return Match(best.person_id, Reason.MATCHED, ranked)
