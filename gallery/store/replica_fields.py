"""Records that any door may edit, and that come out the same in whatever order doors merge them.

Each field carries a random token for every edit that led to its value. One that has all of
another's tokens came later. If neither has, they were edited apart, and the stricter wins.
"""

import secrets
from collections.abc import Mapping
from typing import NamedTuple

import msgspec

from gallery.store.calendar import Hours

encode = msgspec.msgpack.encode
UNSET = b""


class Field(NamedTuple):
    edits: tuple[int, ...] = ()
    value: bytes = UNSET


Fields = dict[str, Field]
Values = Mapping[str, bytes]

_NEVER_SET = Field()
# The part of a field's name before any colon is its sort.
_GONE_WINS = ("credential", "shot", "group")
_OWNER_MUST_HEAR = ("name", "member_id", "terms", "group")


def values_of(fields: Fields) -> dict[str, bytes]:
    return {name: field.value for name, field in fields.items() if field.value}


def of_sort(values: Values, sort: str) -> dict[str, bytes]:
    """The values named `sort:key`, by key."""
    prefix = f"{sort}:"
    return {name[len(prefix) :]: value for name, value in values.items() if name.startswith(prefix)}


def edited(fields: Fields, values: Values, insist_on: str = "") -> Fields:
    """`fields` brought to hold just `values`. `insist_on` counts as edited even if it is not."""
    token, result = secrets.randbits(63), dict(fields)
    for name in fields.keys() | values.keys():
        old, value = fields.get(name, _NEVER_SET), values.get(name, UNSET)
        if value != old.value or (value and name == insist_on):
            result[name] = Field(tuple(sorted((*old.edits, token))), value)
    return result


def merged(ours: Fields, theirs: Fields) -> tuple[Fields, set[str]]:
    """The merged record, and the sorts of field in which somebody's change has given way."""
    result, clashes = dict(ours), set()
    for name, other in theirs.items():
        own = ours.get(name, _NEVER_SET)
        if own == other:
            continue
        own_edits, other_edits = set(own.edits), set(other.edits)
        if own_edits < other_edits:
            result[name] = other
        elif not other_edits < own_edits:
            sort = name.partition(":")[0]
            edits = tuple(sorted(own_edits | other_edits))
            result[name] = Field(edits, _stricter(sort, own.value, other.value))
            lifted = sort == "suspension" and bool(own.value) != bool(other.value)
            if lifted or (sort in _OWNER_MUST_HEAR and own.value != other.value):
                clashes.add(sort)
    return result, clashes


def _stricter(sort: str, one: bytes, other: bytes) -> bytes:
    """Values are laid out so that the greater one is the stricter, wherever one is."""
    if sort in _GONE_WINS and not (one and other):
        return UNSET
    if sort == "group" and one != other:
        return encode(_common_hours(one, other))
    return max(one, other)


def _common_hours(*both: bytes) -> list[Hours]:
    one, other = (msgspec.msgpack.decode(each, type=list[Hours]) for each in both)
    overlaps = {
        (a.day, max(a.start, b.start), min(a.end, b.end))
        for a in one
        for b in other
        if a.day == b.day
    }
    return [Hours(day, start, end) for day, start, end in sorted(overlaps) if start < end]
