"""The second opinion: whom the network names, and how alike it must find them."""

import math
from dataclasses import dataclass
from statistics import fmean

from gallery.templates.embedding import Embedding
from gallery.templates.members import Templates

# The members next most like the visitor. Strangers who share a camera, a light or an ancestry with
# the gallery are somewhat like many of them; a member stands out.
_RIVALS = 3
_UNRELATED = 0.2
# In a tiny gallery nothing shows that the circumstances are harmless.
_ABSENT_RIVAL = 0.35
_RIVAL_WEIGHT = 0.4
# Rivals likelier than a mixed gallery of that size gives show a face that has true look-alikes.
_USUAL_RIVALS, _USUAL_PER_LOG_MEMBERS = 0.3, 0.02
# Every member is another chance of a look-alike.
_SMALL_GALLERY = 10
_CROWD_WEIGHT = 0.018
_HIDDEN_WEIGHT = 0.6
# A mean of several shots is more like a look-alike too, though it gains its own person more.
_SEVERAL_SHOTS = 0.03


@dataclass(frozen=True)
class Opinion:
    person_id: str
    likeness: float
    lead: float  # over the next member
    handicap: float  # how much of the likeness a stranger might owe to the circumstances
    reliable: bool

    @classmethod
    def of(cls, templates: Templates, seen: Embedding, person_id: str | None = None) -> "Opinion":
        """About this member, or else the one most like the face."""
        ranked = templates.most_like(seen, _RIVALS + 1)
        person_id = person_id or next(iter(ranked))
        enrolled = templates[person_id].embedding
        assert enrolled is not None
        rivals = [max(value, _UNRELATED) for each, value in ranked.items() if each != person_id]
        usual = _USUAL_RIVALS + _USUAL_PER_LOG_MEMBERS * math.log(len(templates))
        unusual = max(fmean((rivals + [_UNRELATED] * _RIVALS)[:_RIVALS]) - usual, 0)
        rivals = (rivals + [_ABSENT_RIVAL] * _RIVALS)[:_RIVALS]
        handicap = (
            _RIVAL_WEIGHT * (fmean(rivals) - _UNRELATED)
            + unusual
            + _CROWD_WEIGHT * math.log(max(len(templates) / _SMALL_GALLERY, 1))
            + _HIDDEN_WEIGHT * min(seen.hidden, enrolled.hidden)
            + _SEVERAL_SHOTS * (templates[person_id].enrolled > 1)
        )
        likeness = seen.likeness(enrolled)
        reliable = seen.is_comparable(enrolled)
        return cls(person_id, likeness, likeness - rivals[0], handicap, reliable)
