"""Uploading the member list, seeing what it would change, and applying just that."""

import io
import secrets
import threading
from datetime import date

from starlette.responses import Response

from kiosk.admin.staff import Role
from kiosk.core.errors import KioskError
from kiosk.web.call import Call
from kiosk.web.lanes import Work
from kiosk.web.routes import get, post

PAGE_SIZE = 100
KEPT_S = 15 * 60
_GONE = "Those changes are no longer waiting, so nothing was done. Upload the list again."


@get("/member-list", Role.DESK)
def member_list(call: Call) -> Response:
    return call.page("member_list")


@post("/member-list", Role.DESK, Work.SLOW, again=member_list, uploads=True)
def upload_list(call: Call) -> Response:
    from kiosk.admin.member_list import sync

    if len(files := call.files("list")) != 1:
        raise KioskError("Choose one file: CSV, or an Excel workbook.")
    consent = call.typed("consent").strip() or None
    plan = sync.plan(call.site, files[0].file.read(), consent)
    plan.check_consent()
    key, plans = secrets.token_hex(8), call.session.plans
    plans.clear()
    plans[key] = plan
    # It holds names, which must not linger in memory for as long as the session does.
    forgetting = threading.Timer(KEPT_S, plans.pop, (key, None))
    forgetting.daemon = True
    forgetting.start()
    return call.go("list_changes", key=key)


@get("/member-list/changes", Role.DESK)
def list_changes(call: Call) -> Response:
    key = call.query.get("key", "")
    if (plan := call.session.plans.get(key)) is None:
        call.warn(_GONE)
        return call.go("member_list")
    # Suspensions first: they are what a wrong file would do most harm with.
    changes = sorted(plan.changes, key=lambda change: change.action != "suspend")
    rest = changes[(call.page_number - 1) * PAGE_SIZE :]
    more = len(rest) > PAGE_SIZE
    return call.page("list_changes", plan=plan, key=key, changes=rest[:PAGE_SIZE], more=more)


@post("/member-list/apply", Role.DESK, Work.SLOW, again=member_list)
def apply_list(call: Call) -> Response:
    from kiosk.admin.member_list import sync

    if (plan := call.session.plans.pop(call.typed("key"), None)) is None:
        raise KioskError(_GONE)
    sync.apply(call.site, plan)
    call.say(f"The list is applied: {len(plan.changes):,} changed, {plan.unchanged:,} unchanged.")
    return call.go("people_page")


@post("/member-list/discard", Role.DESK)
def discard_list(call: Call) -> Response:
    call.session.plans.clear()
    call.say("Nothing was changed.")
    return call.go("member_list")


@get("/member-list.csv", Role.DESK, Work.SLOW)
def list_csv(call: Call) -> Response:
    from kiosk.admin.member_list.writing import write_list

    text = io.StringIO()
    write_list(call.site, text)
    name = f"members-{date.today()}.csv"
    return call.download(name, "text/csv", iter([text.getvalue().encode()]))
