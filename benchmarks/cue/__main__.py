"""Members and fixed videos at a cued door: `python -m benchmarks.cue FACES PART`."""

import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import click
import cv2
import numpy as np

from benchmarks.cue import on_the_rig
from benchmarks.cue.flawless import Flawless, taken_for
from benchmarks.cue.members import Admissions, visit
from benchmarks.cue.videos import VIDEOS, BreakIns, Video, play
from benchmarks.doorway.actor import TURN_S, Actor
from benchmarks.doorway.door import WIRINGS, SimulatedKiosk
from benchmarks.doorway.stage import Bust, Figure, Pose, Stage, enrol
from benchmarks.liveness.people import Person, Picture, Sets
from benchmarks.liveness.turns import interpolated, rendered
from kiosk.cli.staging.head import HeadShape
from kiosk.core.settings import Settings
from kiosk.daemon.members import Members
from kiosk.faces.finding.finder import FaceFinder
from kiosk.faces.finding.geometry import Image

Open = Callable[..., SimulatedKiosk]


Cast = list[tuple[Person, Bust]]  # of one gallery


def _rendered(people: list[Person]) -> Cast:
    rngs = map(np.random.default_rng, range(len(people)))
    return [
        (person, Bust(rendered(person.others[0].portrait, HeadShape.varied(rng))))
        for person, rng in zip(people, rngs, strict=True)
    ]


def _other_sitting(pairs: list[tuple[list[Picture], list[Picture]]]) -> Cast:
    def bust(frontal: Picture, *turned: Picture) -> Bust:
        left, right = (interpolated(frontal.portrait, *turned[side::2]) for side in (0, 1))
        return Bust(lambda yaw_deg: (left if yaw_deg < 0 else right)(min(abs(yaw_deg), 30)))

    return [(Person(enrolled[:1], []), bust(*other)) for enrolled, other in pairs]


CASTS: dict[str, Callable[[Sets], list[Cast]]] = {
    "six-shots": lambda sets: [_rendered(sets.people)],
    "other-day": lambda sets: [_rendered(sets.days_apart)],
    "other-sitting": lambda sets: [_other_sitting(sets.sittings[at::2]) for at in (0, 1)],
}


@contextmanager
def door_for(people: list[Person], settings: Settings) -> Iterator[tuple[Open, list[str]]]:
    """A way to open a fresh door with those people enrolled, and their IDs."""
    with tempfile.TemporaryDirectory() as name:
        ids = enrol(Path(name), people)
        with Members(Path(name) / "gallery.db") as members:
            yield partial(SimulatedKiosk, Path(name), settings, members=members), ids


def on_screen(video: Video, bust: Bust, stage: Stage, time_s: float) -> Image:
    """The screen fills the view, so no edge gives it away."""
    yaws = video(time_s)
    places = [complex(640 * (at + 0.5) / len(yaws), 210) for at in range(len(yaws))]
    poses = (Pose(place, 70, yaw_deg) for place, yaw_deg in zip(places, yaws, strict=True))
    return stage.frame(Figure(bust, pose, pose) for pose in poses)


def answering(
    casts: list[Cast], settings: Settings, runs: int, actor: Callable[..., Actor]
) -> Admissions:
    tally, finder = Admissions(), FaceFinder()
    for first, cast in enumerate(casts):
        with door_for([person for person, _ in cast], settings) as (opened, _):
            for at, (_, bust) in enumerate(cast):
                for run in range(first + at * len(casts), runs, len(casts) * len(cast)):
                    rng = np.random.default_rng([1, run])
                    with opened(finder, seed=run) as kiosk:
                        visit(kiosk, bust, actor(rng), rng, tally)
    return tally


def filmed(opened: Open, people: list[Person], video: Video, runs: int, seconds: float) -> BreakIns:
    """Of a picture that was enrolled, so that being recognised is no obstacle."""
    tally, finder = BreakIns(), FaceFinder()
    for at, person in enumerate(people):
        bust = Bust(rendered(person.enrolled[0].portrait, HeadShape()))
        for run in range(at, runs, len(people)):
            stage = Stage(np.random.default_rng(run))
            with opened(finder, seed=run) as kiosk:
                play(kiosk, partial(on_screen, video, bust, stage), seconds, tally)
    return tally


def answering_on_the_rig(cast: Cast, runs: int) -> Admissions:
    tally = Admissions()
    with tempfile.TemporaryDirectory() as name:
        enrol(Path(name), [person for person, _ in cast])
        for first in range(0, runs, len(cast)):
            with on_the_rig.running(Path(name)) as bench:
                for run, (_, bust) in zip(range(first, runs), cast, strict=False):
                    on_the_rig.visit(bench, bust, np.random.default_rng([2, run]), tally)
    return tally


def filmed_on_the_rig(people: list[Person], video: Video, runs: int, seconds: float) -> BreakIns:
    tally = BreakIns()
    with tempfile.TemporaryDirectory() as name:
        enrol(Path(name), people)
        for run in range(runs):
            bust = Bust(rendered(people[run % len(people)].enrolled[0].portrait, HeadShape()))
            film = partial(on_screen, video, bust, Stage(np.random.default_rng(run)))
            with on_the_rig.running(Path(name)) as bench:
                on_the_rig.play(bench, film, seconds, tally)
    return tally


def flawless(opened: Open, person_id: str, video: Video, runs: int, seconds: float) -> BreakIns:
    tally, finder = BreakIns(), Flawless()
    for run in range(runs):
        with taken_for(person_id), opened(finder, seed=run) as kiosk:
            play(kiosk, lambda time_s: finder.film(video(time_s)), seconds, tally)
    return tally


@click.command()
@click.argument("faces", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument(
    "part", type=click.Choice(["members", "videos", "flawless", "rig-members", "rig-videos"])
)
@click.option("--runs", default=200)
@click.option("--cast", type=click.Choice(list(CASTS)), default="six-shots")
@click.option("--wiring", type=click.Choice(list(WIRINGS)), default="two-lights")
@click.option("--turn", type=click.Choice(["cued", "twice", "uncued"]), default="cued")
@click.option("--video", "videos", multiple=True, type=click.Choice(list(VIDEOS)))
@click.option("--seconds", default=60.0, help="For how long a video is looped.")
@click.option("--turn-s", nargs=2, type=float, default=TURN_S, help="How long members' turns take.")
@click.option("--ignores", default=0, help="Members miss this many cues first.")
@click.option("--tuning", is_flag=True, help="Use the people that thresholds were set on.")
def main(faces, part, runs, cast, wiring, turn, videos, seconds, turn_s, ignores, tuning) -> None:
    cv2.setNumThreads(1)
    settings = Settings(pins=WIRINGS[wiring], turn=turn)
    sets = Sets(faces, FaceFinder(), tuning=tuning)
    if part == "members":
        actor = partial(Actor, wired=settings.pins.wired(), turn_s=turn_s, ignores=ignores)
        click.echo(answering(CASTS[cast](sets), settings, runs, actor))
    elif part == "rig-members":
        click.echo(answering_on_the_rig(CASTS[cast](sets)[0], runs))
    elif part == "rig-videos":
        for video in videos or VIDEOS:
            click.echo(f"{video}: {filmed_on_the_rig(sets.people, VIDEOS[video], runs, seconds)}")
    else:
        with door_for(sets.people, settings) as (opened, ids):
            run, whose = (filmed, sets.people) if part == "videos" else (flawless, ids[0])
            for video in videos or VIDEOS:
                click.echo(f"{video}: {run(opened, whose, VIDEOS[video], runs, seconds)}")


if __name__ == "__main__":
    main()
