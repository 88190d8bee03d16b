"""How every web page is rendered, so that people's own text stays text."""

import jinja2

from kiosk.core.text import printable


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
