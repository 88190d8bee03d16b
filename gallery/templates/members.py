"""The enrolled faces in memory, laid out for searching."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from itertools import islice

import numpy as np

from gallery.errors import NoSuchPerson
from gallery.store import Store
from gallery.templates.describing import (
    TEMPLATE_KEY,
    Matchers,
    Template,
    is_intact,
    stringface_of,
    unpack_anchors,
    unpack_vertices,
)
from gallery.templates.shot import load_shot
from matcher_cy.search import correlate
from matcher_cy.stringface import Stringface

# Loading a batch at a time keeps the packed copies from doubling the memory.
_PEOPLE_PER_BATCH = 64


class Member:
    """One person's templates."""

    def __init__(self, packed: Sequence[bytes], shot_ids: tuple[int, ...] = ()) -> None:
        self.shot_ids = shot_ids
        self.anchors = np.array([unpack_anchors(each) for each in packed])
        self._vertices = [unpack_vertices(each) for each in packed]
        self.sameness = 1.0  # among the shots; measured when they join a gallery

    def stringface(self, shot: int) -> Stringface:
        return stringface_of(self._vertices[shot])

    def wipe(self) -> None:
        """Freed memory would keep the face until it was reused."""
        for values in (self.anchors, *self._vertices):
            values.fill(0)


class Templates:
    """Use from one thread."""

    def __init__(self, matchers: Matchers | None = None) -> None:
        self.matchers = matchers or Matchers()
        self._blocks = self.matchers.blocks
        self._members: dict[str, Member] = {}
        self._ids: list[str] = []
        self._row_of: dict[str, int] = {}
        width = len(self._blocks.outline_of_faces(self._blocks.model.cohort))
        self._outlines = np.zeros((16, width), np.int8)

    def __len__(self) -> int:
        return len(self._members)

    def __contains__(self, person_id: str) -> bool:
        return person_id in self._members

    def __getitem__(self, person_id: str) -> Member:
        return self._members[person_id]

    def put(self, person_id: str, templates: Sequence[Template]) -> None:
        self.put_member(person_id, Member([template.to_bytes() for template in templates]))

    def put_member(self, person_id: str, member: Member) -> None:
        self.drop(person_id)
        row = len(self._ids)
        if row == len(self._outlines):
            outgrown, self._outlines = self._outlines, np.pad(self._outlines, ((0, row), (0, 0)))
            outgrown.fill(0)
        self._outlines[row] = self._blocks.outline_of_faces(member.anchors)
        member.sameness = self._blocks.sameness(member.anchors)
        self._ids.append(person_id)
        self._members[person_id], self._row_of[person_id] = member, row

    def drop(self, person_id: str) -> None:
        if person_id not in self._members:
            return
        self._members.pop(person_id).wipe()
        row, last = self._row_of.pop(person_id), self._ids.pop()
        if last != person_id:
            self._outlines[row] = self._outlines[len(self._ids)]
            self._ids[row], self._row_of[last] = last, row
        self._outlines[len(self._ids)] = 0

    def nearest(self, probe: Template, count: int) -> list[str]:
        """The people most like the probe by a coarse DS+ with no window, best first."""
        outline = self._blocks.outline_of_probe(probe.windows)
        distance = -correlate(self._outlines[: len(self)], outline)
        rows = np.argpartition(distance, count)[:count] if count < len(self) else range(len(self))
        return [self._ids[row] for row in np.take(rows, np.argsort(distance[rows]))]

    def sync(self, store: Store) -> None:
        """Catches up with the store, rebuilding any template that is missing or damaged."""
        wanted = {each: ids.enrolled + ids.learnt for each, ids in store.shot_ids().items()}
        for person_id in self._members.keys() - wanted.keys():
            self.drop(person_id)
        changed = (
            (person_id, shot_ids)
            for person_id, shot_ids in wanted.items()
            if person_id not in self or self[person_id].shot_ids != shot_ids
        )
        while batch := dict(islice(changed, _PEOPLE_PER_BATCH)):
            self._load(store, batch)

    def _load(self, store: Store, people: Mapping[str, tuple[int, ...]]) -> None:
        needed = {shot_id for shot_ids in people.values() for shot_id in shot_ids}
        cached = store.cached_templates(TEMPLATE_KEY, needed)
        packed = {shot_id: each for shot_id, each in cached if is_intact(each)}
        rebuilt = {}
        for shot_id in needed - packed.keys():
            with suppress(NoSuchPerson):  # erased a moment ago
                rebuilt[shot_id] = self.matchers.describe(load_shot(store, shot_id)).to_bytes()
        store.cache_templates(TEMPLATE_KEY, rebuilt.items())
        packed |= rebuilt
        for person_id, shot_ids in people.items():
            if present := tuple(shot_id for shot_id in shot_ids if shot_id in packed):
                self.put_member(person_id, Member([packed[each] for each in present], present))
            else:
                self.drop(person_id)
