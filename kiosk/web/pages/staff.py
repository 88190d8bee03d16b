"""The owner's page for staff accounts."""

from starlette.responses import Response

from kiosk.admin import staff
from kiosk.admin.staff import Role
from kiosk.web.call import Call
from kiosk.web.routes import get, post


@get("/setup/staff", Role.OWNER)
def staff_page(call: Call) -> Response:
    return call.page("staff", accounts=staff.accounts(call.site), shortest=staff.SHORTEST_PASSWORD)


@post("/setup/staff/add", Role.OWNER, again=staff_page)
def add_account(call: Call) -> Response:
    added = staff.add_account(call.site, call.typed("name"), _role(call), call.typed("password"))
    call.say(f"{added.name} can sign in now.")
    return call.go("staff_page")


@post("/setup/staff/password", Role.OWNER, again=staff_page)
def reset_password(call: Call) -> Response:
    changed = staff.set_password(call.site, call.typed("account"), call.typed("password"))
    call.say(f"{changed.name} has a new password, and is signed out everywhere.")
    return call.go("staff_page")


@post("/setup/staff/role", Role.OWNER, again=staff_page)
def set_role(call: Call) -> Response:
    changed = staff.set_role(call.site, call.typed("account"), _role(call))
    call.say(f"{changed.name} now has the {changed.role} role.")
    return call.go("staff_page")


@post("/setup/staff/remove", Role.OWNER, again=staff_page)
def remove_account(call: Call) -> Response:
    removed = staff.remove_account(call.site, call.typed("account"))
    call.say(f"{removed.name} is removed, and signed out everywhere.")
    return call.go("staff_page")


def _role(call: Call) -> Role:
    return Role.OWNER if call.typed("role") == Role.OWNER else Role.DESK
