"""Enrols a folder of folders, one for each person."""

import os
import threading
import time
from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

import cv2
import msgspec

from gallery.errors import GalleryError
from gallery.store import Store
from gallery.store.names import clean_name, name_key
from gallery.store.records import Person
from kiosk.admin.audit import record_change
from kiosk.admin.enrolment.enroller import Enroller, NothingNew
from kiosk.admin.enrolment.from_photos import PhotoShots, shots_from
from kiosk.admin.enrolment.request import Enrolment, Refused
from kiosk.admin.enrolment.sameness import one_person
from kiosk.core.errors import KioskError
from kiosk.core.site import Site
from kiosk.faces.finding.finder import open_finder
from kiosk.faces.photos import Eyes, list_photos, name_order
from kiosk.log.event import Kind

Status = Literal["enrolled", "updated", "unchanged", "refused"]

# People are stored in batches, because each transaction waits for the SD card.
_BATCH_PEOPLE = 64
_BATCH_S = 1.0
_MAX_WORKERS = 8
_SYSTEM_FOLDERS = {"__MACOSX", "@eaDir", "$RECYCLE.BIN", "System Volume Information", "lost+found"}


@dataclass(frozen=True)
class Imported:
    name: str
    status: Status
    person: Person | None = None
    reason: str | None = None  # for a refusal
    notes: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class _Job:
    request: Enrolment
    shots_from: Future[PhotoShots]


def person_folders(folder: Path) -> list[Path]:
    folders = (path for path in folder.iterdir() if path.is_dir() and _is_ordinary(path.name))
    return sorted(folders, key=name_order)


class Importer:
    """Reads photos on every core, and checks and stores people in order on the calling thread.

    `request` holds what applies to everyone; its name is ignored.
    """

    def __init__(self, site: Site, store: Store, request: Enrolment, eyes: Eyes | None) -> None:
        self._site = site
        self._store = store
        self._request = request
        self._eyes = eyes
        self._enroller = Enroller(store, by_eyes=eyes is not None)
        self._folder_by_name: dict[str, Path] = {}
        self._per_thread = threading.local()

    def run(self, folders: Sequence[Path]) -> Iterator[Imported]:
        """One outcome for each folder, in order, given once it is safely stored."""
        open_finder(self._site)  # a bad detector is no fault of any folder
        cv2.setNumThreads(1)  # the workers fill the cores already
        pool = ThreadPoolExecutor(min(_MAX_WORKERS, len(os.sched_getaffinity(0))))
        queue: deque[_Job | Imported] = deque()
        try:
            for folder in folders:
                queue.append(self._start(pool, folder))
                if len(queue) >= 2 * _BATCH_PEOPLE:
                    yield from self._store_batch(_take_batch(queue))
            while queue:
                yield from self._store_batch(_take_batch(queue))
        finally:
            pool.shutdown(cancel_futures=True)

    def _start(self, pool: ThreadPoolExecutor, folder: Path) -> _Job | Imported:
        try:
            name = clean_name(folder.name)
        except GalleryError as error:
            return Imported(folder.name, "refused", reason=str(error))
        first = self._folder_by_name.setdefault(name_key(name), folder)
        if first != folder:
            return Imported(name, "refused", reason=f"The folder {first.name!r} has that name too.")
        person = self._store.find(name)
        if person and self._request.mode == "new":
            return Imported(name, "unchanged", person)
        mode = self._request.mode if person else "new"
        request = msgspec.structs.replace(self._request, name=name, mode=mode)
        return _Job(request, pool.submit(self._harvest, folder))

    def _harvest(self, folder: Path) -> PhotoShots:
        if not hasattr(self._per_thread, "finder"):  # OpenCV's detectors cannot be shared
            self._per_thread.finder = open_finder(self._site)
        photos = {str(path.relative_to(folder)): path for path in photos_within(folder)}
        if not photos:
            raise Refused("The folder holds no photos.")
        found = shots_from(photos, self._per_thread.finder, self._eyes)
        if self._request.same_person or len(found.samples) == 1:
            return found
        samples, notes = one_person(found.samples, in_bulk=True)
        return PhotoShots(samples, found.notes + notes)

    def _store_batch(self, batch: list[_Job | Imported]) -> list[Imported]:
        with self._store.transaction():
            outcomes = [self._finish(each) if isinstance(each, _Job) else each for each in batch]
        for status, kind in (("enrolled", Kind.ENROLLED), ("updated", Kind.SHOTS_CHANGED)):
            if ids := [
                each.person.id for each in outcomes if each.person and each.status == status
            ]:
                record_change(self._site, kind, *ids, detail=f"imported{self._request.overrides}")
        return outcomes

    def _finish(self, job: _Job) -> Imported:
        try:
            found = job.shots_from.result()
            person = self._enroller.enrol(job.request, found.samples)
        except NothingNew:
            return Imported(job.request.name, "unchanged", self._store.find(job.request.name))
        except (KioskError, OSError) as error:
            return Imported(job.request.name, "refused", reason=str(error))
        status: Status = "enrolled" if job.request.mode == "new" else "updated"
        return Imported(person.name, status, person, notes=found.notes)


def _take_batch(queue: deque[_Job | Imported]) -> list[_Job | Imported]:
    """Does the waiting, so that the gallery is locked only for the storing."""
    batch: list[_Job | Imported] = []
    deadline_s = time.monotonic() + _BATCH_S
    while queue and len(batch) < _BATCH_PEOPLE and time.monotonic() < deadline_s:
        batch.append(entry := queue.popleft())
        if isinstance(entry, _Job):
            entry.shots_from.exception()
    return batch


def photos_within(folder: Path) -> list[Path]:
    """With those in subfolders. Links to folders are not followed, since they could loop."""
    photos = list_photos(folder)
    for inner in person_folders(folder):
        if not inner.is_symlink():
            photos += photos_within(inner)
    return photos


def _is_ordinary(name: str) -> bool:
    return not name.startswith(".") and name not in _SYSTEM_FOLDERS
