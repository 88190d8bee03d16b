"""Runs trials through the door's own decision."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from gallery.templates import Member, Templates
from kiosk.evaluation.pictures import Album
from kiosk.evaluation.trials import Round, Trial
from kiosk.reasons import Reason
from kiosk.recognition.recogniser import SHORTLIST_SHOTS, Recogniser
from kiosk.visit.examination import Sighting, judge_sightings


@dataclass(frozen=True)
class Outcome:
    trial: Trial
    admitted_as: int | None
    reason: Reason
    nearest: int | None
    ds: float = 0.0
    esm: float = 0.0
    score: float = 0.0  # of the nearest person


def run_round(
    albums: Sequence[Album], planned: Round, shortlist_shots: int = SHORTLIST_SHOTS
) -> Iterator[Outcome]:
    packed = [_enrolled(album, shots) for album, shots in zip(albums, planned.shots, strict=True)]

    def enrol(templates: Templates, people: Iterable[int]) -> Templates:
        for person in people:
            if packed[person] and str(person) not in templates:
                templates.put_member(str(person), Member(packed[person]))
        return templates

    everyone, absent = enrol(Templates(), range(len(albums))), 0
    for trial in planned.trials:
        if isinstance(trial.enrolled, tuple):
            templates = enrol(Templates(), trial.enrolled)
        else:
            templates = enrol(everyone, [absent])
            if trial.enrolled == "all others":
                templates.drop(str(absent := trial.visitor))
        yield judge_trial(Recogniser(templates, shortlist_shots), albums[trial.visitor], trial)


def judge_trial(recogniser: Recogniser, album: Album, trial: Trial) -> Outcome:
    found = list(filter(None, (album[index] for index in trial.pictures)))
    verdict = judge_sightings(recogniser, (Sighting(each.probe, each.flaw) for each in found))
    admitted_as = int(verdict.person_id) if verdict.person_id else None
    if not verdict.candidates or all(each.flaw for each in found):
        return Outcome(trial, admitted_as, verdict.reason, None)
    best = verdict.candidates[0]
    return Outcome(
        trial, admitted_as, verdict.reason, int(best.person_id), best.ds, best.esm, best.score
    )


def _enrolled(album: Album, shots: Sequence[int]) -> list[bytes]:
    """As at enrolment, flawed pictures are used only for want of sound ones."""
    found = list(filter(None, (album[index] for index in shots)))
    return [each.enrolled for each in [each for each in found if not each.flaw] or found]
