"""Signing in and out, and changing one's own password."""

import re

from starlette.responses import Response

from kiosk.admin import staff
from kiosk.admin.staff import Account, Role
from kiosk.core.errors import KioskError
from kiosk.web.call import SESSION_COOKIE, Call
from kiosk.web.guesses import browser_mark, mark_cookie
from kiosk.web.lanes import Work
from kiosk.web.routes import ANYONE, get, post

_MARK_LIFE_S = 365 * 86_400
_OWN_PAGE = re.compile(r"(/[a-z0-9-]+)+")


@get("/sign-in", ANYONE, Work.PUBLIC)
def sign_in_page(call: Call) -> Response:
    return call.page("sign_in")


@post("/sign-in", ANYONE, Work.PASSWORD, again=sign_in_page)
def sign_in(call: Call) -> Response:
    account = _checked(call, call.typed("name"), call.typed("password"))
    back = call.typed("to")
    return _begin(call, account, back if _OWN_PAGE.fullmatch(back) else call.url("now"))


@post("/sign-out", Role.DESK, Work.PUBLIC)
def sign_out(call: Call) -> Response:
    call.desk.sessions.end(call.session)
    response = call.go("sign_in_page")
    call.set_cookie(response, SESSION_COOKIE, "", 0)
    return response


@get("/account", Role.DESK)
def account(call: Call) -> Response:
    return call.page("account", shortest=staff.SHORTEST_PASSWORD)


@post("/account/password", Role.DESK, Work.KNOWN_PASSWORD, again=account)
def change_password(call: Call) -> Response:
    name = call.session.account.name
    if call.typed("new") != call.typed("again"):
        raise KioskError("The two new passwords differ. Type them again.")
    _checked(call, name, call.typed("password"))
    changed = staff.set_password(call.site, name, call.typed("new"))
    call.say("Your password is changed, and you are signed out everywhere else.")
    return _begin(call, changed, call.url("account"))


def _checked(call: Call, name: str, password: str) -> Account:
    known = staff.find_account(call.desk.site, name)
    mark = call.cookie(mark_cookie(name))
    return call.desk.guesses.check(name, known, password, call.address, mark)


def _begin(call: Call, who: Account, address: str) -> Response:
    if call.signed_in:
        call.desk.sessions.end(call.signed_in)
    call.signed_in = call.desk.sessions.begin(who)
    response = call.go_to(address)
    call.set_cookie(response, SESSION_COOKIE, call.session.token, None)
    call.set_cookie(response, mark_cookie(who.name), browser_mark(who), _MARK_LIFE_S)
    return response
