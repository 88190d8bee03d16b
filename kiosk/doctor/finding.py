"""The result of one check."""

from dataclasses import dataclass
from enum import StrEnum


class Grade(StrEnum):
    OK = "ok"
    WARN = "warn"
    FAIL = "fail"


@dataclass(frozen=True)
class Finding:
    grade: Grade
    found: str
    fix: str = ""


def ok(found: str) -> Finding:
    return Finding(Grade.OK, found)


def warn(found: str, fix: str) -> Finding:
    return Finding(Grade.WARN, found, fix)


def fail(found: str, fix: str = "") -> Finding:
    return Finding(Grade.FAIL, found, fix)
