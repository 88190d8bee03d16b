"""Turns a validation error into the setting's name and the way to put it right."""

import difflib
import re
import reprlib
from collections.abc import Iterator
from typing import Any

from msgspec import ValidationError, inspect

from kiosk.settings.schema import Settings

_RELAY_EXAMPLE = "{gpio: 17, active: high} or {gpio: 17, active: low}"


def advise(error: ValidationError, document: object) -> str:
    problem, _, location = str(error).partition(" - at `$")
    name = location.strip(".`")
    known = dict(_settings_under(inspect.type_info(Settings), ""))
    if unknown := re.fullmatch(r"Object contains unknown field `(.*)`", problem, re.DOTALL):
        return _advise_unknown(name, unknown[1], list(known))
    if not isinstance(document, dict):
        return "write each setting as `name: value`, with a space after the colon."
    if missing := re.fullmatch(r"Object missing required field `(.*)`", problem):
        child = f"{name}.{missing[1]}"
        return f"`{child}` is missing. It must be {_expected(known[child])}."
    if error.__cause__ is not None or name not in known:
        return f"{name}: {problem}." if name else f"{problem}."
    expected = _RELAY_EXAMPLE if name == "pins.relay" else _expected(known[name])
    value = _value_at(document, name)
    return (
        f"`{name}` is {'empty' if value is None else reprlib.repr(value)}, but must be {expected}."
    )


def _settings_under(kind: inspect.Type, prefix: str) -> Iterator[tuple[str, inspect.Type]]:
    if isinstance(kind, inspect.Metadata):
        yield from _settings_under(kind.type, prefix)
    elif isinstance(kind, inspect.UnionType):
        for member in kind.types:
            yield from _settings_under(member, prefix)
    elif isinstance(kind, inspect.StructType):
        for field in kind.fields:
            yield prefix + field.encode_name, field.type
            yield from _settings_under(field.type, f"{prefix}{field.encode_name}.")


def _advise_unknown(section: str, key: str, known: list[str]) -> str:
    prefix = f"{section}." if section else ""
    siblings = [name.rpartition(".")[2] for name in known if name.rpartition(".")[0] == section]
    elsewhere = [name for name in known if name.rpartition(".")[2] == key or name == key]
    opening = f"`{prefix}{key}` is not a setting."
    if elsewhere:
        heading, _, leaf = elsewhere[0].rpartition(".")
        place = f"indented under `{heading}:`" if heading else "at the start of a line"
        return f"{opening} `{leaf}` belongs {place}."
    if close := difflib.get_close_matches(key.lower(), siblings, n=1):
        return f"{opening} Did you mean `{prefix}{close[0]}`?"
    return f"{opening} The settings here are {', '.join(siblings)}."


def _value_at(document: Any, name: str) -> object:
    for key in name.split("."):
        document = document[key]
    return document


def _expected(kind: inspect.Type) -> str:
    match kind:
        case inspect.Metadata():
            return _expected(kind.type)
        case inspect.UnionType():
            members = (member for member in kind.types if not isinstance(member, inspect.NoneType))
            return " or ".join(map(_expected, members))
        case inspect.BoolType():
            return "on or off, without quotes"
        case inspect.IntType():
            return "a whole number" + _limits(kind)
        case inspect.FloatType():
            return "a number" + _limits(kind)
        case inspect.LiteralType():
            return "one of " + ", ".join(map(str, kind.values))
        case inspect.StructType():
            return "a heading over " + ", ".join(field.encode_name for field in kind.fields)
        case inspect.CollectionType():
            return "a list"
        case _:
            return "text"


def _limits(kind: inspect.IntType | inspect.FloatType) -> str:
    bounds = {"from": kind.ge, "above": kind.gt, "up to": kind.le, "below": kind.lt}
    return "".join(f" {word} {bound:g}" for word, bound in bounds.items() if bound is not None)
