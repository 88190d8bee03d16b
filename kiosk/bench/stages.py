"""What each stage between a frame and a decision costs."""

import time
from collections.abc import Callable, Sequence
from statistics import median

import numpy as np

from gallery.describing import BLOCKS, FACE
from gallery.head import face_on
from gallery.templates import Member, Templates, describe
from kiosk.recognition.evidence import CHECKPOINTS
from kiosk.recognition.recogniser import Recogniser
from kiosk.vision.align import cut_shot
from kiosk.vision.face import Face
from kiosk.vision.finder import FaceFinder
from kiosk.vision.geometry import Image
from kiosk.visit.examination import Sighting, judge_stills
from matcher_cy.params import TUNED_STRINGS
from matcher_cy.stringface import build_stringface
from matcher_cy.texture import texture_of

FOUND_TO_DECISION = "found face to decision"
FRAME_TO_DECISION = "frame to decision"
LOOK_IN_A_VISIT = "each look of a visit"
SHOTS_EACH = 6

Work = Callable[[], object]
Stills = Sequence[tuple[Image, Face]]


def crowd(packed: Sequence[bytes], people: int) -> Templates:
    """People made of random templates; searching them costs what real people cost."""
    templates, rng = Templates(), np.random.default_rng(0)
    for person in range(people):
        shots = [packed[at] for at in rng.integers(len(packed), size=SHOTS_EACH)]
        templates.put_member(str(person), Member(shots))
    return templates


def cpu_ms(work: Work) -> float:
    started = time.thread_time()
    work()
    return 1000 * (time.thread_time() - started)


def stages(finder: FaceFinder, recogniser: Recogniser, visit: Stills) -> dict[str, Work]:
    """Each stage for a visit's first frame, with its input ready."""
    image, face = visit[0]
    shot = cut_shot(image, face)
    crop, probe = face_on(shot), describe(shot)
    shortlist = recogniser.shortlist(probe)
    anchors = np.concatenate([recogniser.templates[each].anchors for each in shortlist])

    def decide(stills: Stills) -> object:
        return judge_stills(recogniser, ((i, finder.follow(i, f) or f) for i, f in stills))

    return {
        f"search the frame ({finder.name})": lambda: finder.search(image),
        "refine landmarks": lambda: finder.follow(image, face),
        "cut and check the shot": lambda: Sighting.of(image, face),
        "turn it face-on": lambda: face_on(shot),
        "Stringface": lambda: build_stringface(crop[FACE], TUNED_STRINGS.edges),
        "DS+ blocks": lambda: BLOCKS.windows(texture_of(crop)),
        "shortlist": lambda: recogniser.shortlist(probe),
        "DS+ votes": lambda: BLOCKS.vote(probe.windows, anchors),
        "shortlist, DS+ votes and ESM": lambda: recogniser.look(probe),
        FOUND_TO_DECISION: lambda: decide(visit[:1]),
        LOOK_IN_A_VISIT: lambda: decide(visit[: CHECKPOINTS[0]]),
        FRAME_TO_DECISION: lambda: judge_stills(
            recogniser, [(image, next(iter(finder.search(image)), face))]
        ),
    }


def time_stages(
    finder: FaceFinder,
    recogniser: Recogniser,
    visits: Sequence[Stills],
    beside: dict[str, Work] | None = None,
) -> dict[str, float]:
    """Median milliseconds. Work given `beside` is timed in turn, so that it meets the same load."""
    times: dict[str, list[float]] = {}
    for visit in visits:
        for name, work in (stages(finder, recogniser, visit) | (beside or {})).items():
            looks = min(len(visit), CHECKPOINTS[0]) if name == LOOK_IN_A_VISIT else 1
            times.setdefault(name, []).append(cpu_ms(work) / looks)
    return {name: median(each) for name, each in times.items()}
