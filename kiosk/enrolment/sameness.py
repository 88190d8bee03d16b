"""Whether shots show one person."""

from collections.abc import Sequence

from kiosk.enrolment.errors import Refused
from kiosk.enrolment.sample import Sample
from kiosk.recognition.evidence import plausibly_same

_OVERRIDE = "If they do show one person, add --same-person."


def groups(samples: Sequence[Sample]) -> list[list[Sample]]:
    """The samples by person, largest group first.

    A chain of likenesses is enough: a left and a right turn may each resemble only the front.
    """
    found = []
    rest = list(samples)
    while rest:
        group = [rest.pop(0)]
        for member in group:  # which grows meanwhile
            group += [other for other in rest if plausibly_same(member.template, other.template)]
            rest = [other for other in rest if other not in group]
        found.append(sorted(group, key=samples.index))
    return sorted(found, key=len, reverse=True)


def require_one_person(samples: Sequence[Sample]) -> None:
    if len(found := groups(samples)) > 1:
        raise _different_people(found)


def main_person(samples: Sequence[Sample]) -> tuple[list[Sample], list[Sample]]:
    """The samples of the person whom at least two thirds show, and the strays."""
    found = groups(samples)
    if 3 * len(found[0]) < 2 * len(samples):
        raise _different_people(found)
    return found[0], [sample for group in found[1:] for sample in group]


def _different_people(found: list[list[Sample]]) -> Refused:
    lines = [", ".join(sample.label for sample in group) for group in found]
    listing = "".join(f"\n  person {number}: {line}" for number, line in enumerate(lines, 1))
    return Refused(f"These look like different people. {_OVERRIDE}{listing}")


def resembles(known: Sequence[Sample], samples: Sequence[Sample]) -> bool:
    """Whether samples of one person could show the person in the `known` ones."""
    return any(plausibly_same(old.template, new.template) for old in known for new in samples)
