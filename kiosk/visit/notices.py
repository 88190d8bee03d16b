"""What the watcher tells the door."""

from dataclasses import dataclass

from kiosk.reasons import Reason
from kiosk.recognition.recogniser import Candidate


@dataclass(frozen=True)
class Prompt:
    """A member has been recognised and should now turn their head."""

    visit_id: int
    person_id: str


@dataclass(frozen=True)
class Decision:
    """How a visit ended. `person_id` is None for a refusal; the scores are `nearest_id`'s."""

    visit_id: int
    person_id: str | None
    reason: Reason
    esm: float | None = None
    ds: float | None = None
    nearest_id: str | None = None
    candidates: tuple[Candidate, ...] = ()


Notice = Prompt | Decision
