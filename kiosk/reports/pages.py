"""How every web page is rendered, so that people's own text stays text."""

import jinja2

from kiosk.core.text import printable


def duration(seconds: float) -> str:
    for unit, unit_s in (("days", 86_400), ("h", 3_600), ("min", 60)):
        if seconds >= 2 * unit_s:
            return f"{seconds / unit_s:,.0f} {unit}"
    return f"{seconds:.0f} s"


def page_environment(module: str) -> jinja2.Environment:
    """For the `templates` folder beside `module`."""
    return jinja2.Environment(
        loader=jinja2.PackageLoader(module.rpartition(".")[0], "templates"),
        autoescape=True,
        finalize=lambda value: printable(value) if type(value) is str else value,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
