"""Reads the settings file, and says exactly what is wrong with one that will not do."""

import re
from pathlib import Path
from typing import Any

import msgspec
import yaml

from kiosk.errors import KioskError
from kiosk.settings.advice import advise
from kiosk.settings.schema import Settings

MAX_BYTES = 100_000


class _Loader(yaml.SafeLoader):
    """YAML without its traps: repeated keys, octal 017, sexagesimal 1:30."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        seen = set()
        for key, _ in node.value:
            if str(key.value) in seen:
                problem = f"`{key.value}` is set twice; keep one"
                raise yaml.MarkedYAMLError(problem=problem, problem_mark=key.start_mark)
            seen.add(str(key.value))
        return {str(key): value for key, value in super().construct_mapping(node, deep).items()}

    def construct_decimal(self, node: yaml.ScalarNode) -> int | str:
        return int(node.value) if re.fullmatch(r"[-+]?\d{1,18}", node.value) else str(node.value)


_Loader.add_constructor("tag:yaml.org,2002:int", _Loader.construct_decimal)


def read_settings(path: Path) -> Settings:
    document = _parse(path)
    try:
        settings = msgspec.convert(document, Settings, strict=False)
    except msgspec.ValidationError as error:
        raise KioskError(f"{path}: {advise(error, document)}") from error
    if settings.detector_model is None:
        return settings
    # The service runs in /, so a relative name can only sensibly mean "beside this file".
    model = Path(settings.detector_model).expanduser()
    if not model.exists():
        model = path.parent / model
    return msgspec.structs.replace(settings, detector_model=str(model.absolute()))


def _parse(path: Path) -> object:
    try:
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise KioskError(f"Cannot read the settings file {path}: {error.strerror}.") from error
    if len(content) > MAX_BYTES:
        raise KioskError(f"{path} is over {MAX_BYTES // 1000} kB, too large to be the settings.")
    try:
        document = yaml.load(content, _Loader)
    except yaml.MarkedYAMLError as error:
        raise KioskError(_describe_syntax(path, error)) from error
    except yaml.YAMLError as error:
        raise KioskError(f"{path} is not plain text. Save it as UTF-8.") from error
    except (ValueError, RecursionError) as error:
        raise KioskError(f"{path} holds a value that YAML cannot read: {error}") from error
    return {} if document is None else _without_empty_headings(document)


def _without_empty_headings(document: object) -> object:
    """A heading whose lines are all commented out has no value, and means the defaults."""
    if not isinstance(document, dict):
        return document
    headings = Settings.__struct_fields__
    return {
        key: value for key, value in document.items() if value is not None or key not in headings
    }


def _describe_syntax(path: Path, error: yaml.MarkedYAMLError) -> str:
    line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
    problem = error.problem or ""
    if "'\\t'" in problem:
        problem = "YAML does not allow tabs; use spaces"
    elif error.context or "not allowed" in problem:
        problem += ". Write each setting as `name: value`, indented evenly under its heading"
    return f"{path}{line}: {problem}."
