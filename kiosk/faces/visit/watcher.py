"""Frames in; prompts and one decision for each visit out."""

import itertools

from kiosk.faces.finding.finder import FaceFinder
from kiosk.faces.recognition.evidence import NearMisses
from kiosk.faces.recognition.recogniser import Recogniser
from kiosk.faces.visit.examination import CheckedShot
from kiosk.faces.visit.tracker import Track, Tracker
from kiosk.faces.visit.visit import Notice, Prompt, Rules, Visit, VisitEnd
from kiosk.hardware.cameras.camera import Frame

__all__ = ["Notice", "Prompt", "VisitEnd", "Watcher"]

# Fewer frames than this may be a glitch in someone else's visit, or a face-like shadow.
_GLIMPSE_FRAMES = 3
# When the pictures end, a face seen this lately is taken to be still there.
_PRESENT_S = 0.5


class Watcher:
    def __init__(self, finder: FaceFinder, recogniser: Recogniser, liveness: bool) -> None:
        self._finder = finder
        self._rules = Rules(recogniser, NearMisses(), liveness)
        self._ids = itertools.count(1)
        self._now_s = 0.0
        self.reset()

    def reset(self) -> None:
        """Drops every visit with no decision. Wariness of returning strangers is kept."""
        self._tracker = Tracker(self._finder)
        self._visits: dict[Track, Visit] = {}
        self._in_view: list[Track] = []

    @property
    def busy(self) -> bool:
        """Whether a visit is still undecided."""
        return any(visit.decision is None for visit in self._visits.values())

    def step(self, frame: Frame) -> list[Notice]:
        self._now_s = frame.time_s
        self._rules.near_misses.tick(frame.time_s)
        notices = self._see_off(self._tracker.expire(frame.time_s))
        self._in_view = self._tracker.step(frame)
        for track in self._in_view:
            visit = self._visit_of(track, frame)
            notice = None if visit.decision else visit.step(frame, track.face)
            if notice and not self._joins_an_entry(visit):
                notices.append(notice)
        return notices

    def finish(self) -> list[Notice]:
        """Decides the open visits, because the pictures have ended."""
        notices = self._see_off(sorted(self._visits, key=lambda track: -track.seen_s))
        self.reset()
        return notices

    def _visit_of(self, track: Track, frame: Frame) -> Visit:
        """Someone refused only for poor pictures has had no try; they get one once those mend."""
        visit = self._visits.get(track)
        if visit is None or (visit.decision and not visit.has_evidence and _usable(frame, track)):
            visit = self._visits[track] = Visit(next(self._ids), self._rules, frame.time_s)
        return visit

    def _see_off(self, tracks: list[Track]) -> list[Notice]:
        notices: list[Notice] = []
        for track in tracks:
            visit = self._visits[track]
            if visit.decision is None:
                decision = visit.end(self._now_s, present=self._is_present(track))
                noteworthy = decision.person_id or not self._is_glimpse(track, visit)
                if noteworthy and not self._joins_an_entry(visit):
                    notices.append(decision)
        for track in tracks:
            del self._visits[track]
        return notices

    def _is_present(self, track: Track) -> bool:
        others = [other.face for other in self._in_view if other is not track]
        return self._now_s - track.seen_s <= _PRESENT_S and not track.face.is_among(others)

    def _is_glimpse(self, track: Track, visit: Visit) -> bool:
        doubtful = track.replaces or not (visit.has_evidence or track in self._in_view)
        return track.frames < _GLIMPSE_FRAMES and doubtful

    def _joins_an_entry(self, visit: Visit) -> bool:
        """A member who was let in and stayed, but whose track broke, keeps that one decision."""
        entries = (other.decision for other in self._visits.values() if other is not visit)
        for entry in entries:
            if entry and entry.person_id and entry.person_id == visit.recognised_id:
                visit.decision = entry
                return True
        return False


def _usable(frame: Frame, track: Track) -> bool:
    return CheckedShot.of(frame.image_bgr, track.face).flaw is None
