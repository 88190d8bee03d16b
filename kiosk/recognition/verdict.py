"""The rule that turns ranked candidates into a name or a refusal."""

from dataclasses import dataclass

from kiosk.reasons import Reason
from kiosk.recognition.recogniser import Candidate
from kiosk.recognition.thresholds import THRESHOLDS

# A refusal with this share of the threshold is logged as close.
_NEAR_MISS = 0.85


@dataclass(frozen=True)
class Verdict:
    person_id: str | None
    reason: Reason
    candidates: tuple[Candidate, ...]  # best first


def judge(ranked: tuple[Candidate, ...], surcharge: float = 0.0) -> Verdict:
    if not ranked:
        return Verdict(None, Reason.EMPTY_GALLERY, ())
    best = ranked[0]
    if best.score < _NEAR_MISS * THRESHOLDS.admit:
        return Verdict(None, Reason.NO_MATCH, ranked)
    if best.score < THRESHOLDS.admit + surcharge or best.esm < THRESHOLDS.confirm:
        return Verdict(None, Reason.NOT_CONFIRMED, ranked)
    if len(ranked) > 1 and best.score - ranked[1].score < THRESHOLDS.tie:
        return Verdict(None, Reason.NEAR_TIE, ranked)
    return Verdict(best.person_id, Reason.MATCHED, ranked)
