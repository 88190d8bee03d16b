"""Members and strangers at the door, six shots enrolled and three pictures a visit."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from benchmarks.accuracy.run import Peer, People, Rows, Run, of, peer_distances, percent
from benchmarks.matchers import disguises
from benchmarks.matchers.datasets import DLIB_THRESHOLD, albums_of, is_held_out
from gallery.templates.members import Templates
from kiosk.core.reasons import Reason
from kiosk.faces.recognition.evidence import CHECKPOINTS
from kiosk.faces.recognition.recogniser import Recogniser
from kiosk.reports.evaluation.door import Outcome, enrol, judge_trial, run_round
from kiosk.reports.evaluation.pictures import Album
from kiosk.reports.evaluation.report import Rate, door_rates, under
from kiosk.reports.evaluation.trials import Round, Trial, plan_rounds

ROUNDS = {"georgia_tech": 14, "orl": 17, "yale_b": 3, "imm": 10}
CROWD = 1000


def held_out_rounds(people: Sequence[Sequence[object]], count: int) -> list[Round]:
    """Everyone may be enrolled, but only people who were not tuned on visit."""
    return [
        Round(each.shots, [trial for trial in each.trials if is_held_out(trial.visitor)])
        for each in plan_rounds([len(pictures) for pictures in people], count)
    ]


def outcomes_of(albums: Sequence[Album], rounds: Sequence[Round]) -> list[Outcome]:
    return [outcome for each in rounds for outcome in run_round(albums, each)]


def _cells(outcomes: Sequence[Outcome]) -> list[str]:
    rates = door_rates(outcomes)
    members = rates["members admitted"]
    low, high = members.bounds
    return [
        f"{percent(members)}% of {members.total:,} ({100 * low:.0f}–{100 * high:.0f})",
        str(rates["members misnamed"].count),
        *(of(rate) for name, rate in rates.items() if name.startswith("strangers")),
    ]


def same_set(run: Run) -> Rows:
    yield "set", "system", "members", "misnamed", "strangers: 1", "3", "10", "all others"
    for name, count in ROUNDS.items():
        rounds = held_out_rounds(run.sets.paths(name), count)
        for detector in ("cascade", "YuNet") if name != "yale_b" else ("YuNet",):
            albums = albums_of(run.sets.found(name, detector))
            outcomes = outcomes_of(albums, rounds)
            highest = max(each.score for each in under("all others", outcomes))
            yield name, detector, *_cells(outcomes), f"highest stranger {highest:.3f}"
        for label, pictures in (("one picture", 1), ("lingering", CHECKPOINTS[-1])):
            yield name, label, *_cells(outcomes_of(albums, _resized(rounds, albums, pictures)))
        allowed = sum(each.admitted_as is not None for each in under("all others", outcomes))
        for peer in run.peers:
            yield from (
                (name, *row) for row in _peer(peer, run.sets.found(name, "YuNet"), rounds, allowed)
            )


def _resized(rounds: Sequence[Round], albums: Sequence[Album], pictures: int) -> list[Round]:
    """The same visits cut short, or drawn out with the visitor's other unenrolled pictures."""

    def resize(trial: Trial, shots: tuple[int, ...]) -> Trial:
        taken = trial.pictures + (shots if trial.condition == "members" else ())
        spare = [at for at in range(len(albums[trial.visitor])) if at not in taken]
        spare = np.random.default_rng(trial.pictures).permutation(spare).tolist()
        return replace(trial, pictures=(*trial.pictures, *spare)[:pictures])

    return [
        Round(
            each.shots,
            [
                resize(trial, each.shots[trial.visitor])
                for trial in each.trials
                if isinstance(trial.enrolled, str)
            ],
        )
        for each in rounds
    ]


def _peer(peer: Peer, people: People, rounds: Sequence[Round], allowed: int) -> Rows:
    """At the loosest threshold that admits as many strangers as the kiosk did."""
    nearest = list(_peer_visits(peer, people, rounds))
    strangers = sorted(far for trial, _, far in nearest if trial.condition == "all others")
    thresholds = {"at our strangers' rate": strangers[allowed]}
    if peer.name == "dlib":
        thresholds["at 0.6"] = DLIB_THRESHOLD
    for label, threshold in thresholds.items():
        outcomes = [
            Outcome(trial, person if far < threshold else None, Reason.NO_MATCH, person)
            for trial, person, far in nearest
        ]
        yield f"{peer.name} {label}", *_cells(outcomes)


def _peer_visits(
    peer: Peer, people: People, rounds: Sequence[Round]
) -> Iterator[tuple[Trial, int, float]]:
    """The nearest person, by the distance to their nearest shot averaged over the visit."""
    stills = [still for each in people for still in each]
    distances = peer_distances(peer, stills, stills)
    first = np.cumsum([0, *map(len, people)])
    for planned in rounds:
        by_person = [distances[:, first[p] + shots].min(1) for p, shots in enumerate(planned.shots)]
        for trial in planned.trials:
            far = np.array(by_person)[:, first[trial.visitor] + trial.pictures].mean(axis=1)
            if trial.enrolled == "all others":
                far[trial.visitor] = np.inf
            elif isinstance(trial.enrolled, tuple):
                far[np.setdiff1d(range(len(people)), trial.enrolled)] = np.inf
            yield trial, int(far.argmin()), far.min()


def crowd(run: Run) -> Rows:
    """LFW's people with one picture, whom nothing was fitted on."""
    yield "system", "visitors", "admitted"
    for detector in ("cascade", "YuNet"):
        people = run.sets.found("lfw, held out", detector)
        albums, templates = albums_of(people), Templates()
        enrol(templates, {n: [a[0].enrolled] for n, a in enumerate(albums[:CROWD]) if a[0]})
        recogniser = Recogniser(templates)
        visitors = {"LFW, one picture": albums[CROWD:]}
        for name in ("georgia_tech", "orl"):
            visitors[f"{name}, three pictures"] = albums_of(run.sets.found(name, detector))
        for label, strangers in visitors.items():
            trials = plan_rounds([len(album) for album in strangers], 1)[0].trials
            outcomes = [
                judge_trial(recogniser, strangers[trial.visitor], trial)
                for trial in trials
                if trial.condition == "all others"
            ]
            admitted = Rate.of(each.admitted_as is not None for each in outcomes)
            yield detector, label, of(admitted), f"highest {max(e.score for e in outcomes):.3f}"
    for peer in run.peers[:1]:
        stills = [each[0] for each in people]
        nearest = peer_distances(peer, stills[CROWD:], stills[:CROWD]).min(axis=1)
        yield f"{peer.name} at 0.6", "LFW, one picture", of(Rate.of(nearest < DLIB_THRESHOLD))


def spoilt(run: Run) -> Rows:
    """From the picture on, with no eyes given. Shots are enrolled bare, or as the visitor is."""
    yield "set", "change", "enrolled", "detector", "found", "members", "misnamed", "strangers"
    changes = (
        (disguises.surroundings, True),
        (disguises.sunglasses, False),
        (disguises.sunglasses, True),
        (disguises.scarf, False),
        (disguises.scarf, True),
    )
    for name in ("georgia_tech", "orl"):
        rounds = [
            Round(each.shots, [trial for trial in each.trials if isinstance(trial.enrolled, str)])
            for each in held_out_rounds(run.sets.paths(name), 4)
        ]
        for detector in ("cascade", "YuNet"):
            bare = albums_of(run.sets.found(name, detector))
            for change, enrolled_too in changes:
                changed = albums_of(run.sets.found(name, detector, change))
                enrolled = changed if enrolled_too else bare
                outcomes = [o for each in rounds for o in run_round(changed, each, enrolled)]
                found = percent(Rate.of(picture for album in changed for picture in album))
                how = "changed" if enrolled_too else "bare"
                yield name, change.__name__, how, detector, found, *_cells(outcomes)


def shortlist(run: Run) -> Rows:
    """Against a search of everyone, with the set's other people and LFW's as distractors."""
    yield "set", "enrolled", "decisions changed", "nearest person changed, members"
    crowd_albums = albums_of(run.sets.found("lfw, held out", "YuNet")[:CROWD])
    distractors = [album[0].enrolled for album in crowd_albums if album[0]]
    for name in ("georgia_tech", "orl", "yale_b"):
        albums = albums_of(run.sets.found(name, "YuNet"))
        changed: Counter[str] = Counter()
        for planned in plan_rounds([len(album) for album in albums], 1 if name == "yale_b" else 3):
            crowd = {n: [packed] for n, packed in enumerate(distractors) if n >= len(albums)}
            templates = enrol(Templates(), crowd)
            trials = [trial for trial in planned.trials if isinstance(trial.enrolled, str)]
            planned = Round(planned.shots, trials)
            short, full = (
                list(run_round(albums, planned, recogniser=Recogniser(templates, *size)))
                for size in ((), (10**6,))
            )
            for a, b in zip(short, full, strict=True):
                member = a.trial.condition == "members"
                changed.update(
                    visits=1,
                    decisions=a.admitted_as != b.admitted_as,
                    members=member,
                    nearest=member and a.nearest != b.nearest,
                )
        decisions = Rate(changed["decisions"], changed["visits"])
        yield name, len(templates), of(decisions), of(Rate(changed["nearest"], changed["members"]))
