"""Whole clips through the door's tracker, with the photo check off."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path

import numpy as np

from benchmarks.accuracy.run import Rows, Run, of, peer_distances
from benchmarks.matchers.datasets import DLIB_THRESHOLD, Still
from gallery.templates.members import Templates
from kiosk.admin.enrolment.new_shot import spread
from kiosk.faces.finding.finder import FaceFinder
from kiosk.faces.recognition.recogniser import Recogniser
from kiosk.faces.recordings import replay_frames
from kiosk.faces.visit.identify import judge_frames
from kiosk.reports.evaluation.door import enrol
from kiosk.reports.evaluation.pictures import picture_of
from kiosk.reports.evaluation.report import Rate
from kiosk.reports.evaluation.trials import SHOTS_ENROLLED, VISIT_PICTURES


def _clips(run: Run, name: str) -> list[list[Path]]:
    """By person."""
    people = sorted((run.sets.faces / name).iterdir())
    return [sorted(each.iterdir()) if each.is_dir() else [each] for each in people]


def _stills(finder: FaceFinder, clip: Path, count: int = SHOTS_ENROLLED) -> list[Still]:
    images = [frame.image_bgr for frame in spread(list(replay_frames(clip)), count)]
    return [Still(image, face) for image in images if (face := finder.subject(image))]


@cache
def _shots(finder: FaceFinder, clip: Path) -> list[bytes]:
    return [picture_of(*still).enrolled for still in _stills(finder, clip)]


def _admitted(finder: FaceFinder, clip: Path, people: dict[int, Sequence[Path]]) -> str | None:
    shots = {n: [s for each in clips for s in _shots(finder, each)] for n, clips in people.items()}
    recogniser = Recogniser(enrol(Templates(), shots))
    return judge_frames(finder, recogniser, replay_frames(clip)).person_id


def strangers(run: Run) -> Rows:
    yield "set", "detector", "admitted: one other clip enrolled", "all others enrolled"
    for name in ("grid", "nuaa/live"):
        people = _clips(run, name)
        for detector, finder in run.sets.finders.items():
            alone, together = [], []
            for visitor, clips in enumerate(people):
                others = {n: each for n, each in enumerate(people) if n != visitor}
                for clip in clips:
                    together.append(_admitted(finder, clip, others))
                    alone += [
                        _admitted(finder, clip, {n: [one]})
                        for n, each in others.items()
                        for one in each
                    ]
            yield name, detector, of(Rate.of(alone)), of(Rate.of(together))


def other_days(run: Run) -> Rows:
    yield "enrolled from", "system", "admitted"
    people, finder = _clips(run, "nuaa/live"), run.sets.finders["YuNet"]
    pairs = [(a, [b]) for clips in people for a in clips for b in clips if a != b]
    both = [(a, [b for b in clips if b != a]) for clips in people if len(clips) > 2 for a in clips]
    for label, cases in (("one other day", pairs), ("two other days", both)):
        admitted = (_admitted(finder, clip, {0: enrolled}) for clip, enrolled in cases)
        yield label, "kiosk", of(Rate.of(admitted))
    for peer in run.peers[:1]:
        far = [
            peer_distances(peer, _stills(finder, clip, VISIT_PICTURES), _stills(finder, enrolled))
            for clip, (enrolled,) in pairs
        ]
        near = (np.mean(each.min(axis=1)) < DLIB_THRESHOLD for each in far)
        yield "one other day", f"{peer.name} at 0.6", of(Rate.of(near))
