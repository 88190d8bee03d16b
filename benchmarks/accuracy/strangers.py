"""How often strangers get in, and what stops them."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import combinations

import numpy as np

from benchmarks.accuracy.members import FIRSTS, HEADLINE, outcomes_of, single_rounds
from benchmarks.accuracy.run import CROWD, SYSTEMS, Rows, Run, of, percent
from benchmarks.matchers import disguises
from benchmarks.matchers.tails import TAIL_GALLERY, Naming, Tail, galleries, naming, sound
from gallery.templates.members import Templates
from kiosk.faces.recognition.evidence import CHECKPOINTS
from kiosk.faces.recognition.match import THRESHOLDS
from kiosk.faces.recognition.recogniser import Recogniser
from kiosk.reports.evaluation.door import Outcome, enrol, judge_trial
from kiosk.reports.evaluation.pictures import Album
from kiosk.reports.evaluation.report import Rate
from kiosk.reports.evaluation.trials import Round, Trial, plan_rounds, plan_singles

# A threshold at which the network alone admits nearly every member.
_ALONE = 0.55


def _admitted(outcomes: Sequence[Outcome]) -> str:
    return of(each.admitted_as is not None for each in outcomes)


def _only(planned: Round, *conditions: str) -> Round:
    return Round(planned.shots, [each for each in planned.trials if each.condition in conditions])


def _lingering(planned: Round, albums: Sequence[Album]) -> Round:
    """Each visit is drawn out with the visitor's other pictures."""

    def longer(trial: Trial) -> Trial:
        spare = [at for at in range(len(albums[trial.visitor])) if at not in trial.pictures]
        spare = np.random.default_rng(trial.pictures).permutation(spare).tolist()
        return replace(trial, pictures=(*trial.pictures, *spare)[: CHECKPOINTS[-1]])

    return Round(planned.shots, [longer(each) for each in planned.trials])


def one_camera(run: Run) -> Rows:
    yield "set", "system", "one photo, one picture", "six shots: 1, 3, 10 or all", "lingering"
    for name, firsts in FIRSTS.items():
        counts = [len(each) for each in run.sets.paths(name)]
        singles = [_only(plan_singles(counts, first), "all others") for first in firsts[:2]]
        visits = plan_rounds(counts, 1 if name == "yale_b" else 2)
        for system, models in SYSTEMS.items():
            albums = run.sets.albums(name, models=models)
            plans = (
                singles,
                [_only(each, "1", "3", "10", "all others") for each in visits],
                [_lingering(_only(visits[-1], "all others"), albums)],
            )
            yield name, system, *(_admitted(outcomes_of(albums, each)) for each in plans)


def look_alikes(run: Run) -> Rows:
    """CUFS's photos: one studio, one ancestry, and mostly one age."""
    yield "enrolled", *SYSTEMS
    sets = [[album[:1] for album in run.sets.albums("cufs", models=m)] for m in SYSTEMS.values()]
    people, rng = range(len(sets[0])), np.random.default_rng(0)

    def enrolled(others: list[int], size: int) -> Iterable[Sequence[int]]:
        if size in (1, len(others)):  # few enough to try all, so that no pair is missed
            return combinations(others, size)
        return [rng.choice(others, size, replace=False).tolist() for _ in range(10)]

    for size in (1, 3, 10, 30, len(people) - 1):
        trials = [
            Trial(visitor, (0,), tuple(members))
            for visitor in people
            for members in enrolled([each for each in people if each != visitor], size)
        ]
        planned = [Round([(0,)] * len(people), trials)]
        yield size, *(_admitted(outcomes_of(albums, planned)) for albums in sets)


def disguised(run: Run) -> Rows:
    """Members were enrolled in the very thing that the stranger wears."""
    yield "change", "system", "one photo", "one such member", "six shots"
    for change in disguises.CHANGES:
        for system, models in SYSTEMS.items():
            found: list[list[Outcome]] = [[], [], []]
            for name in ("georgia_tech", "london") + ("orl",) * (change is disguises.surroundings):
                albums = run.sets.albums(name, change, models)
                counts = [len(album) for album in albums]
                singles = _only(plan_singles(counts), "all others")
                found[0] += (crowd := outcomes_of(albums, [singles]))
                alone = [
                    replace(e.trial, enrolled=(e.nearest,)) for e in crowd if e.nearest is not None
                ]
                found[1] += outcomes_of(albums, [Round(singles.shots, alone)])
                found[2] += outcomes_of(
                    albums, [_only(r, "all others") for r in plan_rounds(counts, 2)]
                )
            yield change.__name__, system, *map(_admitted, found)


def _crowds(run: Run, models: bool = True) -> Iterator[tuple[str, Recogniser, Sequence[Album]]]:
    lfw, fair = (run.sets.albums(name, models=models) for name in ("lfw, held out", "fairface"))
    for label, members, visitors in (
        ("LFW", lfw[:CROWD], lfw[CROWD:]),
        ("FairFace", fair[::2], fair[1::2]),
        ("FairFace, the other way", fair[1::2], fair[::2]),
    ):
        templates = Templates(run.sets.matchers if models else None)
        enrol(templates, {n: [album[0].enrolled] for n, album in enumerate(members) if album[0]})
        yield label, Recogniser(templates), visitors


def _visit(door: Recogniser, album: Album) -> Outcome:
    return judge_trial(door, album, Trial(0, (0,), "all others"))


def crowds(run: Run) -> Rows:
    yield "set", "system", "enrolled", "admitted"
    for system, models in SYSTEMS.items():
        for label, door, visitors in _crowds(run, models):
            yield label, system, len(door.templates), _admitted([_visit(door, a) for a in visitors])
    yield "set", "visits", "% a visit by the tail: clear", "second opinion", "highest of each"
    for name, rounds in (("lfw, held out", 3), ("fairface", 8)):
        albums, scores, confidences = run.sets.albums(name), [], []
        for members in galleries(albums, TAIL_GALLERY, rounds):
            door = Recogniser(enrol(Templates(run.sets.matchers), members))
            for picture in (p for n, a in enumerate(albums) if n not in members for p in sound(a)):
                scores.append(door.look(picture.probe).candidates[0].score)
                confidences.append(naming(door, picture).confidence)
        rates = (
            Tail.of(scores).rate_at(THRESHOLDS.admit),
            Tail.of(confidences).rate_at(THRESHOLDS.named),
        )
        highest = f"{max(scores):.3f}, {max(confidences):.3f}"
        yield name, len(scores), *(f"{100 * rate:.4f}" for rate in rates), highest


def groups(run: Run) -> Rows:
    """Each face is a stranger to a gallery of the others of its own group and sex."""
    yield (
        *("group", "sex", "faces", "not found", "too poor", "over 0.22 hidden"),
        *("score: median, highest", "likeness: median, highest", "closest to its bar", "admitted"),
    )
    people = defaultdict(list)
    for (path,), album in zip(run.sets.paths("fairface"), run.sets.albums("fairface"), strict=True):
        people[path.parent.name, path.name.split("_")[0]].append(album)
    for group, albums in people.items():
        usable = {n: pictures[0] for n, album in enumerate(albums) if (pictures := sound(album))}
        outcomes, namings = [], []
        for visitor, picture in usable.items():
            others = {n: [each.enrolled] for n, each in usable.items() if n != visitor}
            door = Recogniser(enrol(Templates(run.sets.matchers), others))
            outcomes.append(_visit(door, [picture]))
            namings.append(naming(door, picture))
        missed = sum(album[0] is None for album in albums)
        hidden = sum(not each.probe.embedding.reliable for each in usable.values())
        scores = [each.score for each in outcomes], [each.opinion.likeness for each in namings]
        yield (
            *(*group, len(albums), missed, len(albums) - missed - len(usable), hidden),
            *(f"{np.median(each):.2f}, {max(each):.2f}" for each in scores),
            f"{THRESHOLDS.named - max(each.confidence for each in namings):.2f}",
            sum(each.admitted_as is not None for each in outcomes),
        )


def _single_namings(
    run: Run, albums: Sequence[Album], planned: Round
) -> Iterator[tuple[Trial, Naming]]:
    people = {
        n: [a[s[0]].enrolled]
        for n, (a, s) in enumerate(zip(albums, planned.shots, strict=True))
        if a[s[0]]
    }
    door = Recogniser(enrol(Templates(run.sets.matchers), people))
    for trial in planned.trials:
        if pictures := sound([albums[trial.visitor][trial.pictures[0]]]):
            if trial.condition != "members":
                door.templates.drop(str(trial.visitor))
            yield trial, naming(door, pictures[0])
            enrol(door.templates, {trial.visitor: people.get(trial.visitor, ())})


def what_each_part_adds(run: Run) -> Rows:
    """Single pictures, by the second opinion alone. Each row adds to those above it."""
    members = [
        found if found.named.person_id == str(trial.visitor) else None
        for name in HEADLINE
        for planned in single_rounds(name, run.sets.paths(name))
        for trial, found in _single_namings(run, run.sets.albums(name), planned)
    ]
    crowd = [naming(door, p) for _, door, albums in _crowds(run) for a in albums for p in sound(a)]
    hidden = [
        found
        for case in [("yale_b",), *(("georgia_tech", each) for each in disguises.CHANGES)]
        for first in (0, 5)
        for albums in [run.sets.albums(*case)]
        for planned in [_only(plan_singles([len(each) for each in albums], first), "all others")]
        for _, found in _single_namings(run, albums, planned)
    ]
    yield (
        "rule",
        f"members of {len(members)}",
        f"crowds of {len(crowd)}",
        f"hidden of {len(hidden)}",
    )
    rules = {
        f"the network at {_ALONE}": lambda each: each.opinion.likeness >= _ALONE,
        "no say on hidden faces": lambda each: each.opinion.reliable,
        "ESM's gate": lambda each: each.named.esm >= THRESHOLDS.esm_support,
        "DS+'s gate": lambda each: each.named.ds >= THRESHOLDS.ds_support,
        "the bar's rises": lambda each: each.confidence >= THRESHOLDS.named,
    }
    passing = [list(filter(None, members)), crowd, hidden]
    for label, rule in rules.items():
        passing = [list(filter(rule, each)) for each in passing]
        yield label, percent(Rate(len(passing[0]), len(members))), *map(len, passing[1:])
