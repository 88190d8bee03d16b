"""The enrolled faces in memory, laid out for searching."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from gallery.errors import NoSuchPerson, ShotDamaged
from gallery.store import Store
from gallery.store.records import ShotIds
from gallery.templates.describing import (
    TEMPLATE_KEY,
    Matchers,
    Template,
    is_intact,
    stringface_of,
    unpack_anchors,
    unpack_embedding,
    unpack_vertices,
)
from gallery.templates.embedding import DIMENSIONS, LENGTH, Embedding
from gallery.templates.shot import Shot, load_shot
from matcher_cy.search import correlate
from matcher_cy.stringface import Stringface

# Loading a batch at a time keeps the packed copies from doubling the memory.
_PEOPLE_PER_BATCH = 64


class Member:
    """One person's templates: the enrolled shots', then the last `learnt` from the door."""

    def __init__(
        self, packed: Sequence[bytes], shot_ids: tuple[int, ...] = (), learnt: int = 0
    ) -> None:
        self.shot_ids = shot_ids
        self.enrolled = len(packed) - learnt
        self.anchors = np.array([unpack_anchors(each) for each in packed])
        self._vertices = [unpack_vertices(each) for each in packed]
        # Among the enrolled shots, and among any learnt ones; measured when they join a gallery.
        self.sameness: list[float] = []
        # Learnt shots play no part, so that nothing the door learns can move this.
        embeddings = list(filter(None, map(unpack_embedding, packed[: self.enrolled])))
        self.embedding = Embedding.mean(embeddings) if len(embeddings) == self.enrolled else None

    def likeness(self, seen: Embedding) -> float | None:
        return seen.likeness(self.embedding) if self.embedding else None

    def stringface(self, shot: int) -> Stringface:
        return stringface_of(self._vertices[shot])

    def wipe(self) -> None:
        """Freed memory would keep the face until it was reused."""
        for values in (self.anchors, *self._vertices):
            values.fill(0)
        if self.embedding:
            self.embedding.vector.fill(0)


class _Rows:
    """A vector for each person, searched by dot product."""

    def __init__(self, width: int) -> None:
        self._ids: list[str] = []
        self._row_of: dict[str, int] = {}
        self._vectors = np.zeros((16, width), np.int8)

    def put(self, person_id: str, vector: NDArray[np.int8]) -> None:
        row = len(self._ids)
        if row == len(self._vectors):
            outgrown, self._vectors = self._vectors, np.pad(self._vectors, ((0, row), (0, 0)))
            outgrown.fill(0)
        self._vectors[row], self._row_of[person_id] = vector, row
        self._ids.append(person_id)

    def drop(self, person_id: str) -> None:
        if person_id not in self._row_of:
            return
        row, last = self._row_of.pop(person_id), self._ids.pop()
        if last != person_id:
            self._vectors[row] = self._vectors[len(self._ids)]
            self._ids[row], self._row_of[last] = last, row
        self._vectors[len(self._ids)] = 0

    def nearest(self, probe: NDArray[np.int8], count: int) -> dict[str, int]:
        size = len(self._ids)
        distance = -correlate(self._vectors[:size], probe)
        rows = np.argpartition(distance, count)[:count] if count < size else np.arange(size)
        return {self._ids[row]: -int(distance[row]) for row in rows[np.argsort(distance[rows])]}


class Templates:
    """Use from one thread."""

    def __init__(self, matchers: Matchers | None = None) -> None:
        self.matchers = matchers or Matchers()
        self._blocks = self.matchers.blocks
        self._members: dict[str, Member] = {}
        self._outlines = _Rows(len(self._blocks.outline_of_faces(self._blocks.model.cohort)))
        self._embeddings = _Rows(DIMENSIONS)
        self._unembedded: set[str] = set()

    def __len__(self) -> int:
        return len(self._members)

    def __contains__(self, person_id: str) -> bool:
        return person_id in self._members

    def __getitem__(self, person_id: str) -> Member:
        return self._members[person_id]

    @property
    def has_network(self) -> bool:
        """Not until it knows everyone, or it could name the look-alike of someone it lacks."""
        return self.matchers.network is not None and not self._unembedded

    def put(self, person_id: str, faces: Sequence[Shot | Template]) -> None:
        packed = [self.matchers.embed(face).to_bytes() for face in faces]
        self.put_member(person_id, Member(packed))

    def put_member(self, person_id: str, member: Member) -> None:
        self.drop(person_id)
        groups = member.anchors[: member.enrolled], member.anchors[member.enrolled :]
        member.sameness = [self._blocks.sameness(group) for group in groups if len(group)]
        self._members[person_id] = member
        self._outlines.put(person_id, self._blocks.outline_of_faces(member.anchors))
        if member.embedding:
            self._embeddings.put(person_id, member.embedding.quantised)
        else:
            self._unembedded.add(person_id)

    def drop(self, person_id: str) -> None:
        if person_id in self._members:
            self._members.pop(person_id).wipe()
            self._outlines.drop(person_id)
            self._embeddings.drop(person_id)
            self._unembedded.discard(person_id)

    def nearest(self, probe: Template, count: int) -> list[str]:
        """The people most like the probe by a coarse DS+ with no window, best first."""
        return list(self._outlines.nearest(self._blocks.outline_of_probe(probe.windows), count))

    def most_like(self, seen: Embedding, count: int) -> dict[str, float]:
        """The people most like a face to the network, best first, with their likeness."""
        nearest = self._embeddings.nearest(seen.quantised, count)
        return {person_id: product / LENGTH**2 for person_id, product in nearest.items()}

    def sync(self, store: Store, *, embed: bool = True) -> None:
        """Catches up with the store, rebuilding any template that is missing or damaged.

        Without `embed`, the network's are left for `embed_next`.
        """
        wanted = store.shot_ids()
        for person_id in self._members.keys() - wanted.keys():
            self.drop(person_id)
        changed = (
            (person_id, ids)
            for person_id, ids in wanted.items()
            if person_id not in self or self[person_id].shot_ids != ids.enrolled + ids.learnt
        )
        while batch := dict(islice(changed, _PEOPLE_PER_BATCH)):
            self._load(store, batch, embed)

    def embed_next(self, store: Store) -> None:
        """Gives one more person's templates to the network, if it lacks any."""
        if self.matchers.network and self._unembedded:
            member = self[person_id := next(iter(self._unembedded))]
            ids = ShotIds(member.shot_ids[: member.enrolled], member.shot_ids[member.enrolled :])
            self._load(store, {person_id: ids}, embed=True)

    def _load(self, store: Store, people: Mapping[str, ShotIds], embed: bool) -> None:
        enrolled = {shot_id for ids in people.values() for shot_id in ids.enrolled}
        needed = enrolled.union(*(ids.learnt for ids in people.values()))
        to_embed = enrolled if embed and self.matchers.network else set()
        packed = {
            shot_id: each
            for shot_id, each in store.cached_templates(TEMPLATE_KEY, needed)
            if is_intact(each) and (shot_id not in to_embed or unpack_embedding(each))
        }
        rebuilt = {}
        for shot_id in needed - packed.keys():
            describe = self.matchers.embed if shot_id in to_embed else self.matchers.describe
            with suppress(NoSuchPerson, ShotDamaged):  # one lost shot must not shut everyone out
                rebuilt[shot_id] = describe(load_shot(store, shot_id)).to_bytes()
        store.cache_templates(TEMPLATE_KEY, rebuilt.items())
        packed |= rebuilt
        for person_id, ids in people.items():
            own, learnt = ([each for each in group if each in packed] for group in ids)
            if own:
                present = (*own, *learnt)
                member = Member([packed[each] for each in present], present, len(learnt))
                self.put_member(person_id, member)
            else:
                self.drop(person_id)
