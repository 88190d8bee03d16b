"""Photographs three pages of `kiosk demo --web` that show no face, side by side.

python docs/images/make_front_desk.py

Run it late in the day, or with TZ set so that it is, for a full page of visits.
"""

import io
import shutil
import subprocess
import sys
from pathlib import Path

from PIL import Image, ImageDraw
from playwright.sync_api import Page, sync_playwright

PHONE = {"width": 375, "height": 720}
SCALE, GAP, CORNER = 1.5, 28, 30
FLAGS = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
    "--no-first-run",
]


def photograph(page: Page) -> Image.Image:
    page.wait_for_load_state()
    assert "data:image" not in page.content()
    return Image.open(io.BytesIO(page.screenshot()))


def pages(page: Page) -> list[Image.Image]:
    page.goto("/")
    page.get_by_role("button", name="Sign in").click()
    page.get_by_role("button", name="Unlock").wait_for()
    # The demo's own buttons are no part of a real door's page.
    page.evaluate("document.styleSheets[0].insertRule('#demo { display: none }')")
    now = photograph(page)
    page.goto("/log?show=refusals&reason=expired")
    page.locator(".rows a").first.click()
    page.wait_for_url("/log/*")
    refusal = photograph(page)
    page.goto("/log/charts")
    return [now, refusal, photograph(page)]


def side_by_side(pictures: list[Image.Image]) -> Image.Image:
    width, height = pictures[0].size
    sheet = Image.new("RGB", ((width + GAP) * len(pictures) + GAP, height + 2 * GAP), "#0f3d3e")
    rounded = Image.new("L", (4 * width, 4 * height))
    ImageDraw.Draw(rounded).rounded_rectangle((0, 0, *rounded.size), 4 * CORNER, fill=255)
    for place, picture in enumerate(pictures):
        sheet.paste(picture, (GAP + place * (width + GAP), GAP), rounded.reduce(4))
    return sheet


def main() -> None:
    command = [sys.executable, "-m", "kiosk", "demo", "--web", "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as demo:
        try:
            address = demo.stdout.readline().split()[-1]
            with sync_playwright() as playwright:
                chromium = shutil.which("chromium")
                browser = playwright.chromium.launch(executable_path=chromium, args=FLAGS)
                page = browser.new_page(base_url=address, viewport=PHONE, device_scale_factor=SCALE)
                sheet = side_by_side(pages(page))
        finally:
            demo.terminate()
    sheet.save(Path(__file__).with_name("front-desk.png"), optimize=True)


if __name__ == "__main__":
    main()
