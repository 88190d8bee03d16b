"""Pairing doors, and unpairing them."""

from collections.abc import Callable
from contextlib import suppress

import msgspec
from msgspec.structs import replace

from gallery.errors import GalleryError
from gallery.store import Store
from gallery.store.names import name_key
from gallery.store.records import Person
from gallery.store.tombstones import Tombstones
from kiosk.admin.audit import record_change
from kiosk.core.errors import KioskError
from kiosk.core.site import Site
from kiosk.core.text import listed
from kiosk.link.doors import ask_link
from kiosk.link.handshake import Code, Welcome
from kiosk.link.roster import Paired, editing_roster, read_roster
from kiosk.log.event import Kind
from kiosk.log.event_log import EventLog, LogError

Knock = Callable[[Code, bool], tuple[bytes, Welcome]]


def invite(site: Site) -> str:
    """A code with which one other door can follow this one."""
    if (roster := read_roster(site)).follows:
        raise KioskError(f"This door follows {roster.doors[0].name}. Run `kiosk pair` there.")
    return str(ask_link(site, "invite")["code"])


def join(site: Site, typed_code: str, confirm: Callable[[str], None]) -> str:
    """Returns the main door's name. `confirm` is told what would change, and raises to say no."""

    def knock(code: Code, final: bool) -> tuple[bytes, Welcome]:
        answer = ask_link(site, "knock", code=code.text, final=final)["answer"]
        return msgspec.convert(answer, tuple[bytes, Welcome])

    return join_by(knock, site, Code(typed_code), confirm)


def join_by(knock: Knock, site: Site, code: Code, confirm: Callable[[str], None]) -> str:
    if doors := read_roster(site).doors:
        names = listed([door.name for door in doors])
        raise KioskError(f"This door is paired with {names}. `kiosk unpair --all` comes first.")
    _, welcome = knock(code, False)
    with Store(site.gallery_path) as store:
        namesakes, effects = _what_joining_means(store, welcome)
        if effects:
            confirm(effects)
        key, _ = knock(code, True)
        with store.transaction():
            for person in namesakes:
                store.erase(person.id)
            calendar, theirs = store.calendar(), welcome.calendar.groups
            groups = {name: theirs.get(name, hours) for name, hours in calendar.groups.items()}
            if groups != calendar.groups:
                store.set_calendar(replace(calendar, groups=groups))
            # Each further salt costs every wrong PIN another slow hash.
            store.credentials.adopt_salt(welcome.salt)
    with editing_roster(site) as roster:
        roster.follows, roster.names = True, [welcome.name]
        roster.doors = [Paired(code.channel, key, welcome.name, _newest_event(site))]
    if namesakes:
        ids = (person.id for person in namesakes)
        record_change(site, Kind.ERASED, *ids, detail="replaced by the main door's record")
    record_change(site, Kind.PAIRED, detail=welcome.name)
    return welcome.name


def unpair(site: Site, name: str | None) -> list[str]:
    """Forget a door's key, or with no name every door's. Needs no broker. Returns their names."""
    if name is None:
        try:
            read_roster(site)
        except KioskError:
            site.roster_path.unlink()
    with editing_roster(site) as roster:
        leaving = roster.doors if name is None else [*filter(None, [roster.find(name)])]
        if name is not None and not leaving:
            known = listed([door.name for door in roster.doors]) or "none"
            raise KioskError(
                f"This door follows {known}. Run `kiosk unpair` there."
                if roster.follows and roster.names[1:]
                else f"No paired door is called {name!r} (paired: {known})."
            )
        if not roster.follows:
            roster.unpaired += [door.channel for door in leaving]
        roster.doors, roster.follows = [door for door in roster.doors if door not in leaving], False
    for door in leaving:
        record_change(site, Kind.UNPAIRED, detail=door.name)
    if not roster.doors:
        # On its own again, it counts absence itself. A restore, after damage, does the same.
        with suppress(GalleryError), Store(site.gallery_path) as store:
            store.activity.note_everyone()
    return [door.name for door in leaving]


def _what_joining_means(store: Store, welcome: Welcome) -> tuple[list[Person], str]:
    """The people here whom the main door has under another ID, and all of it in words."""
    known_ids = {member.id for member in welcome.people} | welcome.erased.keys()
    theirs = {name_key(member.name): member for member in welcome.people}
    strangers = [person for person in store.people() if person.id not in known_ids]
    namesakes = [person for person in strangers if name_key(person.name) in theirs]
    if revived := [
        p.name for p in namesakes if p.terms.suspended and not theirs[name_key(p.name)].suspended
    ]:
        raise KioskError(
            f"Suspended here but not at {welcome.name}: {listed(revived)}. "
            "Suspend them there, or resume them here, and join again."
        )
    added = [person for person in strangers if name_key(person.name) not in theirs]
    erased = Tombstones(filter(None, welcome.erased.values()))
    if revived := [person.name for person in added if erased.match(person.name, person.member_id)]:
        raise KioskError(
            f"Erased at {welcome.name} but enrolled here: {listed(revived)}. "
            "Remove them here, or rename a namesake, and join again."
        )
    groups = [
        name
        for name, hours in store.calendar().groups.items()
        if welcome.calendar.groups.get(name, hours) != hours
    ]
    effects = {
        "Enrolled only here, and to be added at every door": [person.name for person in added],
        f"Enrolled at both, and to be erased here in favour of {welcome.name}'s record": [
            person.name for person in namesakes
        ],
        f"Groups that will take {welcome.name}'s hours": groups,
    }
    lines = (f"{what}: {', '.join(names)}." for what, names in effects.items() if names)
    return namesakes, " ".join(lines)


def _newest_event(site: Site) -> int:
    with suppress(LogError), EventLog(site.events_path) as log:
        return log.newest_id()
    return 0
