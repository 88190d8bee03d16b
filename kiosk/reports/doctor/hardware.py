"""Checks of the camera, the light, the detector, the pins and the keypad."""

import sys
from pathlib import Path

from kiosk.core.reasons import Reason
from kiosk.core.settings import Pin
from kiosk.reports.doctor.findings import Finding, SiteFacts, fail, ok, warn

# Mean levels of the picture, of 255.
_DARK, _DIM, _GLARING = 20, 50, 215
_LAST_GPIO_PULLED_UP = 8


def check_camera(site_facts: SiteFacts) -> Finding:
    view = site_facts.view
    if view.brightness is not None:
        return ok(view.description)
    return fail(
        view.description.replace("; run `kiosk doctor`", ""),
        "With the power off, reseat the cable. `rpicam-hello --list-cameras` shows a Pi camera "
        "and `ls /dev/v4l/by-id` a USB one; `camera.source` in the settings chooses between them.",
    )


def check_light(site_facts: SiteFacts) -> Finding:
    level = site_facts.view.brightness
    if level is None:
        return warn("cannot be measured without pictures", "Mend the camera first.")
    found = f"brightness {level} of 255"
    if level < _DARK:
        return fail(f"dark: {found}", Reason.CAMERA_DARK.remedy)
    if level < _DIM:
        return warn(f"dim: {found}", Reason.TOO_DARK.remedy)
    if level > _GLARING:
        return warn(f"glaring: {found}", Reason.TOO_BRIGHT.remedy)
    return ok(found)


def check_detector(site_facts: SiteFacts) -> Finding:
    from kiosk.faces.finding.detectors import Cascade
    from kiosk.faces.finding.finder import open_finder

    name = open_finder(site_facts.site).name
    if name == Cascade.name:
        return warn(
            f"{name}, which misses turned and covered faces",
            "Run `kiosk fetch-model`, then restart the kiosk.",
        )
    if site_facts.status and site_facts.status.detector != name:
        return warn(f"{name} is ready, but not in use yet", "Restart the kiosk.")
    return ok(name)


def check_pins(site_facts: SiteFacts) -> Finding:
    """Drives nothing."""
    pins = site_facts.site.settings.pins
    status = site_facts.status
    if pins.wired():
        if sys.platform != "linux":
            return fail("GPIO needs Linux", "Remove `pins` from the settings.")
        from kiosk.hardware.door import gpio

        gpio.check_free(gpio.find_chip(pins.chip), pins.wired(), allow_kiosk=status is not None)
    if pins.relay is None:
        return warn("no relay is set, so the lock is only simulated", "Set `pins.relay`.")
    if status and not status.relay:
        return warn("the relay is set, but the running kiosk does not use it", "Restart the kiosk.")
    return _check_rest_level(pins.relay)


def _check_rest_level(relay: Pin) -> Finding:
    found = f"relay on GPIO {relay.gpio}, active {relay.active}"
    pulled = "high" if relay.gpio <= _LAST_GPIO_PULLED_UP else "low"
    if pulled != relay.active:
        return ok(found)
    rail, better = ("ground", "9 to 27") if relay.active == "high" else ("3.3 V", "5 or 6")
    return warn(
        f"{found}, but the Pi pulls that pin {pulled} at power-on, which would unlock the door",
        f"Make sure of the 4.7 kOhm resistor from the pin to {rail}, or move to GPIO {better}.",
    )


def check_keypad(site_facts: SiteFacts) -> Finding:
    keypad = site_facts.site.settings.keypad
    devices = [device for device in (keypad.pin_device, keypad.card_device) if device]
    missing = [device for device in devices if not Path(device).exists()]
    if missing or (site_facts.status and Reason.KEYPAD_MISSING in site_facts.status.faults):
        return fail(
            f"cannot use {', '.join(missing or devices)}",
            "Check its USB cable. `ls /dev/input/by-id` lists the devices.",
        )
    return ok("connected" if devices else "none is set")
