"""An explanation as a few lines for a terminal."""

from collections.abc import Iterator

from kiosk.explain.comparison import unlike_parts
from kiosk.explain.explanation import Explanation
from kiosk.recognition.thresholds import THRESHOLDS


def summary(explanation: Explanation) -> Iterator[str]:
    """The lines hold names as they were typed, so they must be printed safely."""
    verdict, candidate, names = explanation.verdict, explanation.candidate, explanation.names
    if verdict.person_id:
        yield f"Recognised as {names[verdict.person_id]}."
    else:
        yield f"Refused: {verdict.reason.words}. {verdict.reason.remedy}"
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
