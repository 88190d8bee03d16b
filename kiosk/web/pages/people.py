"""Finding people, and everything on one person's page."""

import io

from starlette.responses import Response

from kiosk.admin import credentials, erasure, export, learning, people, views
from kiosk.admin.staff import Role
from kiosk.core.errors import KioskError
from kiosk.core.text import counted
from kiosk.log.query import Filter
from kiosk.web.call import Call
from kiosk.web.lanes import Work
from kiosk.web.routes import get, post

PAGE_SIZE = 40
_LATEST = 5
_STATUSES = {
    "": "All",
    "active": "Active",
    "barred": "Cannot enter",
    "pending": "To approve",
}
ENTRY_RULES = {
    "default": "The door’s usual rule",
    "either": "Face, PIN or card",
    "both": "Face and a PIN or card",
    "still": "Face and a PIN or card, no head turn",
}


@get("/people", Role.DESK)
def people_page(call: Call) -> Response:
    chosen = {key: call.query.get(key, "") for key in ("q", "status", "group")}
    text, status, group = chosen.values()
    found = call.desk.roster.search(text, status, group, PAGE_SIZE, call.page_number)
    more = call.page_number * PAGE_SIZE < found.total
    return call.page("people", found=found, chosen=chosen, statuses=_STATUSES, more=more)


@get("/people/{person_id}", Role.DESK)
def person(call: Call) -> Response:
    profile = views.profile(call.site, call.person.id)
    try:
        entries, _ = views.events(call.site, Filter(call.person.id), _LATEST)
    except KioskError as error:
        entries = []
        call.warn(str(error))
    # With any that has been unpaired: left out, a save would turn their one door into every door.
    doors = list(dict.fromkeys([*call.site.door_names(), *call.person.terms.doors]))
    groups = sorted(views.calendar(call.site).groups.items())
    return call.page(
        "person",
        **profile._asdict(),
        entries=entries,
        groups=groups,
        doors=doors if len(doors) > 1 or call.person.terms.doors else [],
        rules=ENTRY_RULES,
        has_reader=call.site.settings.reads("card"),
    )


def _back(call: Call, news: str, secret: str = "") -> Response:
    call.say(news, secret)
    return call.go("person", person_id=call.person.id)


@post("/people/{person_id}/access", Role.DESK, again=person)
def set_access(call: Call) -> Response:
    terms = call.person.terms
    if (entry := call.typed("entry", "default")) not in ENTRY_RULES:
        raise KioskError("Choose one of the ways to enter.")
    typed_and_held: dict[str, tuple[str | list[str], str | list[str]]] = {
        "valid_from": (call.typed("valid_from") or "none", str(terms.valid_from or "none")),
        "valid_until": (call.typed("valid_until") or "none", str(terms.valid_until or "none")),
        "groups": (sorted(call.ticked("groups")), sorted(terms.groups)),
        "doors": (sorted(call.ticked("doors")), sorted(terms.doors)),
        "entry": (entry, terms.entry or "default"),
    }
    # So that the log says what changed, and nothing else.
    changes = {field: typed for field, (typed, held) in typed_and_held.items() if typed != held}
    if not changes:
        return _back(call, "Nothing was changed.")
    people.set_access(call.site, [call.person.name], **changes)
    return _back(call, "Their access is saved.")


@post("/people/{person_id}/suspend", Role.DESK, again=person)
def suspend(call: Call) -> Response:
    people.suspend(call.site, [call.person.name], reason=call.typed("reason").strip() or None)
    return _back(call, "Suspended. Their face, PIN and cards open nothing.")


@post("/people/{person_id}/resume", Role.DESK, again=person)
def resume(call: Call) -> Response:
    people.resume(call.site, [call.person.name])
    return _back(call, "No longer suspended.")


@post("/people/{person_id}/rename", Role.DESK, again=person)
def rename(call: Call) -> Response:
    people.rename(call.site, call.person.name, call.typed("name"))
    return _back(call, "Renamed, in the log too.")


@post("/people/{person_id}/member-id", Role.DESK, again=person)
def set_member_id(call: Call) -> Response:
    member_id = call.typed("member_id").strip() or "none"
    people.set_access(call.site, [call.person.name], member_id=member_id)
    return _back(call, "Their member ID is saved.")


@post("/people/{person_id}/forget", Role.DESK, again=person)
def forget_learnt(call: Call) -> Response:
    count = learning.forget(call.site, call.person.name)
    return _back(call, f"Erased {counted(count, 'learnt picture')}.")


@post("/people/{person_id}/pin", Role.DESK, again=person)
def give_pin(call: Call) -> Response:
    chosen = call.typed("pin").strip()
    _, pin = credentials.give_pin(
        call.site, call.person.name, None, (lambda: chosen) if chosen else None
    )
    if chosen:
        return _back(call, "Their PIN is set.")
    return _back(call, "Give them their new PIN now. It cannot be shown again.", pin)


@post("/people/{person_id}/card", Role.DESK, again=person)
def give_card(call: Call) -> Response:
    _, added = credentials.give_card(call.site, call.person.name, None, lambda: call.typed("card"))
    return _back(call, "The card is added." if added else "They have that card already.")


@post("/people/{person_id}/card-at-door", Role.DESK, Work.READER, again=person)
def give_card_at_door(call: Call) -> Response:
    credentials.give_card_at_door(call.site, call.person.name, None, lambda: None)
    return _back(call, "The card is added.")


@post("/people/{person_id}/revoke", Role.DESK, again=person)
def revoke(call: Call) -> Response:
    is_pin = call.typed("kind") == "pin"
    credentials.revoke(call.site, call.person.name, "pin" if is_pin else "card")
    return _back(call, "They have no PIN now." if is_pin else "They have no card now.")


@post("/people/{person_id}/export", Role.DESK, Work.SLOW, again=person)
def export_person(call: Call) -> Response:
    archive = io.BytesIO()
    export.write_export(call.site, call.person.name, archive)
    name = f"kiosk-export-{call.person.id}.zip"
    return call.download(name, "application/zip", iter([archive.getvalue()]))


@get("/people/{person_id}/erase", Role.DESK)
def erase_page(call: Call) -> Response:
    return call.page("erase", person=call.person)


@post("/people/{person_id}/erase", Role.DESK, again=erase_page)
def erase(call: Call) -> Response:
    if (what := call.typed("what")) not in ("face", "everything"):
        raise KioskError("Choose what to erase.")
    whom = erasure.erase(call.site, [call.person.name], lambda _: None, face_only=what == "face")
    call.say(f"Erased {whom} from this device. Backups made earlier still hold a copy.")
    return call.go("person", person_id=call.person.id) if what == "face" else call.go("people_page")
