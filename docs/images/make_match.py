"""Makes match.png: `kiosk explain` on a portrait against an altered copy of itself.

Needs Chromium, and scikit-image for its portrait of Eileen Collins (NASA, public domain).
"""

import os
import shutil
import subprocess
import sys
import tempfile
from importlib.resources import files
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFilter, ImageOps

SIDE_PX = 600
WINDOW_PX = (1120, 728)


def portrait() -> Image.Image:
    with files("skimage").joinpath("data/astronaut.png").open("rb") as file:
        head = Image.open(file).convert("L").crop((125, 20, 325, 220))
    return head.resize((SIDE_PX, SIDE_PX), Image.Resampling.LANCZOS)


def turned_and_relit(picture: Image.Image) -> Image.Image:
    y, x = np.indices((SIDE_PX, SIDE_PX), dtype=np.float32)
    # In a turn the middle of a face, being nearest, moves furthest.
    depth = np.exp(-(((x - 300) / 110) ** 2) - ((y - 320) / 190) ** 2)
    turned = cv2.remap(np.asarray(picture), x - 16 * depth, y, cv2.INTER_CUBIC)
    light = np.interp(x, (160, 440), (1.15, 0.5))
    grain = np.random.default_rng(0).normal(0, 2, x.shape)
    return Image.fromarray((turned * light + grain).clip(0, 255).astype(np.uint8))


def with_scarf(picture: Image.Image) -> Image.Image:
    y, x = np.indices((SIDE_PX, SIDE_PX))
    stripes = 105 + 45 * np.tanh(3 * np.sin((x - 0.6 * y + 6 * np.sin(y / 25)) / 5.5))
    mask = Image.new("L", picture.size)
    ImageDraw.Draw(mask).ellipse((30, 344, 560, 600), fill=255)
    scarf = Image.fromarray(stripes.astype(np.uint8))
    return Image.composite(scarf, picture, mask.filter(ImageFilter.GaussianBlur(1.5)))


def screenshot(page: Path) -> Image.Image:
    browser = shutil.which("chromium") or sys.exit("Install Chromium first.")
    picture = page.with_suffix(".png")
    flags = [
        *("--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
        *("--disable-background-networking", "--disable-component-update", "--hide-scrollbars"),
        *(["--no-sandbox"] if os.geteuid() == 0 else []),
        f"--user-data-dir={page.parent / 'profile'}",
        f"--window-size={WINDOW_PX[0]},{2 * WINDOW_PX[1]}",
        f"--screenshot={picture}",
    ]
    subprocess.run([browser, *flags, page.as_uri()], check=True, capture_output=True)
    return Image.open(picture).crop((0, 0, *WINDOW_PX))


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        portrait().save(folder / "portrait.png")
        with_scarf(turned_and_relit(portrait())).save(folder / "scarf.png")
        for arguments in (
            ["enroll", "Astronaut", "portrait.png", "--consent", "public-domain sample"],
            ["explain", "scarf.png", "--eyes", "244,245,375,252", "--output", "match.html"],
        ):
            kiosk = [sys.executable, "-m", "kiosk", "--state", "state"]
            subprocess.run([*kiosk, *arguments], cwd=folder, check=True)
        picture = screenshot(folder / "match.html")
    # Six bits a channel look the same in a smaller file.
    picture = ImageOps.posterize(picture.convert("RGB"), 6)
    picture.save(Path(__file__).with_name("match.png"), compress_level=9)


if __name__ == "__main__":
    main()
