"""An enrolment at the door's camera, which goes on between the requests that watch it."""

import threading
import time
from collections.abc import Generator
from contextlib import closing

from starlette.datastructures import FormData

from gallery.errors import GalleryError
from gallery.store.records import Person
from kiosk.admin.enrolment import enrolling
from kiosk.admin.enrolment.progress import Progress
from kiosk.admin.enrolment.request import Enrolment, Refused
from kiosk.core.errors import KioskError
from kiosk.core.site import Site
from kiosk.web.sessions import Session

# Whoever stands at the camera is stored as approved, so it stops when nobody is watching.
UNWATCHED_S = 10.0


class Sitting:
    """`form` and `person_id` are kept to offer the same form again if it fails."""

    def __init__(
        self, site: Site, request: Enrolment, session: Session, form: FormData, person_id: str
    ) -> None:
        self.request, self.session, self.form, self.person_id = request, session, form, person_id
        self.notes: list[str] = []
        self.enrolled: Person | None = None
        self.problem = "It stopped unexpectedly. Try again."
        self._progress = Progress("Waiting for the camera.")
        self._watched_s = time.monotonic()
        self._cancelled = False
        self._thread = threading.Thread(target=self._run, args=(site,), daemon=True)
        self._thread.start()

    @property
    def is_over(self) -> bool:
        return not self._thread.is_alive()

    def watch(self) -> Progress:
        self._watched_s = time.monotonic()
        return self._progress

    def cancel(self) -> None:
        self._cancelled = True
        self._thread.join(UNWATCHED_S)

    def _run(self, site: Site) -> None:
        try:
            self.enrolled, _ = enrolling.enrol_at_camera(
                site, self.request, self._followed(site), self.notes.append
            )
        except (KioskError, GalleryError, OSError) as error:
            self.problem = str(error)
        finally:
            self._progress = Progress("Finished.")  # no picture outstays the sitting

    def _followed(self, site: Site) -> Generator[Progress, None, None]:
        with closing(enrolling.sitting_at_door(site)) as steps:
            for self._progress in steps:
                if self._cancelled:
                    raise Refused("Cancelled. Nothing was stored.")
                if time.monotonic() - self._watched_s > UNWATCHED_S:
                    raise Refused("It stopped because this page was left. Nothing was stored.")
                yield self._progress
