"""An explanation as a few lines for a terminal."""

from collections.abc import Iterator

from kiosk.faces.recognition.match import THRESHOLDS
from kiosk.reports.explain.comparison import unlike_parts
from kiosk.reports.explain.explanation import Explanation


def summary(explanation: Explanation) -> Iterator[str]:
    """The lines hold names as they were typed, so they must be printed safely."""
    match, candidate, names = explanation.match, explanation.candidate, explanation.names
    if match.person_id:
        yield f"Recognised as {names[match.person_id]}."
    else:
        yield f"Refused: {match.reason.words}. {match.reason.remedy}"
    if explanation.too_poor:
        yield "The door skips a picture this poor, whatever it scores."
    shot = f"shot {candidate.shot + 1} of {explanation.shot_count}"
    yield f"Compared with {explanation.name}, {shot}:"
    notes = [
        f"DS+ {candidate.ds:.2f} + {THRESHOLDS.esm_weight:g} × ESM",
        "",
        *(f"against {names[each.person_id]}" for each in explanation.rivals[:1]),
    ]
    for check, note in zip(explanation.checks, notes, strict=True):
        outcome = "enough" if check.passed else "too low"
        figures = f"{check.shown:>5}, needs {check.needed:.2f}: {outcome}"
        yield f"  {check.label:<13} {figures:<26}  {note}".rstrip()
    if parts := unlike_parts(candidate):
        yield f"  Unlike that shot: {', '.join(parts)}."
