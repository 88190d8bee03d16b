"""The table of routes. Each one must say who may use it and what kind of work it is."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

from starlette.responses import Response
from starlette.routing import compile_path

from kiosk.admin.staff import Role
from kiosk.web.lanes import Work

if TYPE_CHECKING:
    from kiosk.web.call import Call

Handler = Callable[["Call"], Response]

ANYONE = None


@dataclass(frozen=True)
class Route:
    method: str
    path: str
    role: Role | None
    work: Work
    handler: Handler
    live: bool = False  # a part of a page, which the page fetches by itself
    uploads: bool = False
    again: Handler | None = None  # the page that shows the form again, with what was wrong

    @property
    def name(self) -> str:
        return self.handler.__name__

    @cached_property
    def path_format(self) -> str:
        return compile_path(self.path)[1]

    @cached_property
    def parameters(self) -> list[str]:
        return list(compile_path(self.path)[2])


ROUTES: dict[str, Route] = {}


def get(
    path: str, role: Role | None, work: Work = Work.READ, *, live: bool = False
) -> Callable[[Handler], Handler]:
    """It must change nothing."""
    return lambda handler: _add(Route("GET", path, role, work, handler, live))


def post(
    path: str,
    role: Role | None,
    work: Work = Work.WRITE,
    *,
    again: Handler | None = None,
    uploads: bool = False,
) -> Callable[[Handler], Handler]:
    return lambda handler: _add(Route("POST", path, role, work, handler, False, uploads, again))


def _add(route: Route) -> Handler:
    assert route.name not in ROUTES, f"two routes are called {route.name}"
    ROUTES[route.name] = route
    return route.handler
