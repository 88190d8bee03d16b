"""Groups' hours, and holidays."""

from collections import Counter

from starlette.responses import Response

from kiosk.admin import hours, views
from kiosk.admin.staff import Role
from kiosk.core.errors import KioskError
from kiosk.web.call import Call
from kiosk.web.routes import get, post


@get("/groups", Role.DESK)
def groups(call: Call) -> Response:
    sizes = Counter(group for person in call.desk.roster.people() for group in person.terms.groups)
    return call.page("groups", calendar=views.calendar(call.site), sizes=sizes)


@post("/groups/add", Role.DESK, again=groups)
def add_group(call: Call) -> Response:
    if known := hours.find_group(views.calendar(call.site), call.typed("name")):
        raise KioskError(f"There is already a group called {known}. Open it to change its hours.")
    name, _ = hours.set_group(call.site, call.typed("name"), call.typed("hours"))
    call.say(f"{name} is added. Put people in it from their own pages.")
    return call.go("groups")


@post("/groups/hours", Role.DESK, again=groups)
def set_hours(call: Call) -> Response:
    name, _ = hours.set_group(call.site, call.typed("group"), call.typed("hours"))
    call.say(f"The hours of {name} are saved.")
    return call.go("groups")


@post("/groups/delete", Role.DESK, again=groups)
def delete_group(call: Call) -> Response:
    call.say(f"{hours.delete_group(call.site, call.typed('group'))} is deleted.")
    return call.go("groups")


@post("/groups/holidays", Role.DESK, again=groups)
def change_holiday(call: Call) -> Response:
    days, delete = f"{call.typed('first')}..{call.typed('last')}", bool(call.typed("delete"))
    hours.change_holidays(call.site, [days], yearly=bool(call.typed("yearly")), delete=delete)
    call.say("The holiday is removed." if delete else "The holiday is added.")
    return call.go("groups")
