"""Finding members who match less well than they used to, before the door starts refusing them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from statistics import median, quantiles

from kiosk.core.reasons import Reason
from kiosk.log.event import Kind
from kiosk.log.event_log import EventLog
from kiosk.log.query import Filter, rows

FEWEST_COMPARED = 7
MOST_COMPARED = 20
LEAST_FALL = 0.1
LEAST_NEAR_MISSES = 3

_NEW_SHOTS = (Kind.ENROLLED, Kind.SHOTS_CHANGED, Kind.APPROVED)
_SCORES = f"""
    SELECT id, esm, ds FROM events
    WHERE person_id = ? AND id > ? AND +kind = '{Kind.GRANTED}' AND esm NOTNULL AND ds NOTNULL
    ORDER BY id {{}} LIMIT {MOST_COMPARED}"""
_NEAR_MISSES = f"""
    SELECT count(*) FROM events
    WHERE nearest_id = ? AND id > ? AND +reason = '{Reason.NOT_CONFIRMED}'"""


@dataclass
class FallingScores:
    person_id: str
    fall: float  # as a share of the early score; 0 if only the near misses give concern
    early: Sequence[float]
    recent: Sequence[float]
    near_misses: int  # since their face last opened the door


def falling_scores(log: EventLog, person_ids: Iterable[str]) -> list[FallingScores]:
    """Worst first. Only what happened since a member's shots last changed counts."""
    renewed = {row.person_id: row.id for row in rows(log, Filter(kinds=_NEW_SHOTS))}
    members = (_trend(log, person_id, renewed.get(person_id, 0)) for person_id in person_ids)
    worrying = [each for each in members if each.fall or each.near_misses >= LEAST_NEAR_MISSES]
    return sorted(worrying, key=lambda each: (-each.fall, -each.near_misses))


def fall(early: Sequence[float], recent: Sequence[float]) -> float:
    """How far the median has dropped, as a share; 0 unless the middle halves have parted."""
    if len(early) < FEWEST_COMPARED or quantiles(recent)[2] >= quantiles(early)[0]:
        return 0.0
    share = 1 - median(recent) / median(early) if median(early) > 0 else 0.0
    return share if share >= LEAST_FALL else 0.0


def _trend(log: EventLog, person_id: str, after_id: int) -> FallingScores:
    first = log.rows(tuple[int, float, float], _SCORES.format("ASC"), person_id, after_id)
    last = log.rows(tuple[int, float, float], _SCORES.format("DESC"), person_id, after_id)
    compared = len({*first, *last}) // 2
    near_misses = log.value(_NEAR_MISSES, person_id, last[0][0] if last else after_id)
    trends = []
    for matcher in (1, 2):
        early = [row[matcher] for row in first[:compared]]
        recent = [row[matcher] for row in reversed(last[:compared])]
        trends.append(FallingScores(person_id, fall(early, recent), early, recent, near_misses))
    return max(trends, key=lambda trend: trend.fall)
