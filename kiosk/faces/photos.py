"""Reads photos as people have them into upright 8-bit arrays, grey or BGR."""

import re
import stat
import struct
import threading
import warnings
from contextlib import nullcontext
from pathlib import Path

import cv2
import numpy as np
import pi_heif
from numpy.typing import NDArray
from PIL import Image, UnidentifiedImageError

from kiosk.core.errors import KioskError

Eyes = tuple[float, float, float, float]

MAX_MEGAPIXELS = 120
MAX_FILE_MB = 400
# A larger photo is shrunk by a whole factor, but never to below these.
_MIN_LONG_SIDE_PX = 1500
_MIN_EYE_DISTANCE_PX = 160
# Import reads on every core, and four such photos at once would exhaust a Pi's memory.
_HUGE_PIXELS = 20e6
_ONE_HUGE_AT_A_TIME = threading.Lock()

# Contents decide the format, whatever the name. Naming the formats keeps out the Pillow plugins
# that run other programs.
_FORMATS = ("JPEG", "PNG", "PPM", "WEBP", "TIFF", "BMP", "GIF", "HEIF")
_SUFFIX = re.compile(r"\.(jpe?g|jpe|jfif|png|p[bgnp]m|webp|tiff?|bmp|gif|hei[cf]|hif)", re.I)
_DECODER_ERRORS = (OSError, ValueError, EOFError, SyntaxError, RuntimeError, struct.error)

_ORIENTATION_TAG = 0x0112
_TO_UPRIGHT = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}

pi_heif.register_heif_opener()
# Pillow warns about odd metadata, and about sizes that MAX_MEGAPIXELS allows.
warnings.filterwarnings("ignore", module=r"PIL\.")


class PhotoError(KioskError):
    """A file that cannot be used as a photo; `cause` is the message without the path."""

    def __init__(self, path: Path, cause: str) -> None:
        super().__init__(path, cause)
        self.path = path
        self.cause = cause

    def __str__(self) -> str:
        return f"{self.path}: {self.cause}"


def read_photo(path: Path) -> NDArray[np.uint8]:
    """The upright photo, shrunk if it is huge."""
    return _read(path, max_shrink=_MIN_LONG_SIDE_PX)[0]


def read_photo_with_eyes(path: Path, eyes: Eyes) -> tuple[NDArray[np.uint8], Eyes]:
    """The photo as `read_photo` gives it, and where the full-size photo's `eyes` lie in it."""
    points = np.reshape(eyes, (2, 2))
    distance_px = np.linalg.norm(points[1] - points[0])
    image, shrink = _read(path, max_shrink=int(distance_px // _MIN_EYE_DISTANCE_PX))
    height, width = image.shape[:2]
    if (points < 0).any() or (points >= (width * shrink, height * shrink)).any():
        size = f"{width * shrink}×{height * shrink}"
        raise PhotoError(path, f"the eye positions lie outside the {size} photo")
    x1, y1, x2, y2 = ((points + 0.5) / shrink - 0.5).ravel().tolist()
    return image, (x1, y1, x2, y2)


def list_photos(folder: Path) -> list[Path]:
    """The photos directly in a folder, in name order (2 before 10), without system files."""
    try:
        entries = list(folder.iterdir())
    except OSError as error:
        raise PhotoError(folder, error.strerror or str(error)) from error
    return sorted((path for path in entries if is_photo(path)), key=name_order)


def is_photo(path: Path) -> bool:
    """Whether the name is a photo's. macOS leaves a `._NAME.jpg` beside each, which is not."""
    return bool(_SUFFIX.fullmatch(path.suffix)) and path.name[0] != "." and not path.is_dir()


def name_order(path: Path) -> tuple[str, str]:
    """A sort key that compares the numbers within names by value."""
    return re.sub(r"\d+", lambda number: number[0].zfill(20), path.name), path.name


def _read(path: Path, max_shrink: int) -> tuple[NDArray[np.uint8], int]:
    _check_file(path)
    too_large = f"larger than the limit of {MAX_MEGAPIXELS} megapixels; save a smaller copy"
    try:
        with path.open("rb") as file, Image.open(file, formats=_FORMATS) as image:
            if (pixels := image.width * image.height) > MAX_MEGAPIXELS * 1e6:
                raise PhotoError(path, too_large)
            shrink = max(1, min(max_shrink, max(image.size) // _MIN_LONG_SIDE_PX))
            with _ONE_HUGE_AT_A_TIME if pixels > _HUGE_PIXELS else nullcontext():
                return _decode(image, shrink)
    except Image.DecompressionBombError as error:
        raise PhotoError(path, too_large) from error
    except UnidentifiedImageError as error:
        cause = "damaged, or not a JPEG, PNG, HEIC, WebP, TIFF, BMP, GIF or PGM photo"
        raise PhotoError(path, cause) from error
    except PermissionError as error:
        raise PhotoError(path, "no permission to read it") from error
    except _DECODER_ERRORS as error:
        cause = f"damaged or truncated; copy it again ({str(error).strip()})"
        raise PhotoError(path, cause) from error


def _check_file(path: Path) -> None:
    try:
        status = path.stat()
    except OSError as error:
        raise PhotoError(path, error.strerror or str(error)) from error
    if not stat.S_ISREG(status.st_mode):
        raise PhotoError(path, "not a file")
    if status.st_size == 0:
        raise PhotoError(path, "the file is empty; copy it again")
    if status.st_size > MAX_FILE_MB * 1e6:
        raise PhotoError(path, f"larger than the limit of {MAX_FILE_MB} MB; save a smaller copy")


def _decode(image: Image.Image, shrink: int) -> tuple[NDArray[np.uint8], int]:
    """The upright pixels, and the factor (at most `shrink`) by which they were shrunk."""
    full_width = image.width
    if shrink > 1 and image.format in ("JPEG", "MPO"):
        # JPEG decodes straight to a half, a quarter or an eighth of its size.
        image.draft(None, (max(1, image.width // shrink), max(1, image.height // shrink)))
    drafted = round(full_width / image.width)
    image.load()
    # Pillow turns a TIFF upright while loading it, but older versions then keep the tag.
    orientation = 1 if image.format == "TIFF" else image.getexif().get(_ORIENTATION_TAG, 1)
    image = _to_8_bit(image)
    remaining = shrink // drafted
    if remaining > 1:
        image = image.reduce(remaining)
    if orientation in _TO_UPRIGHT:
        image = image.transpose(_TO_UPRIGHT[orientation])
    pixels = np.array(image)
    if pixels.ndim == 3:
        cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR, dst=pixels)
    return pixels, drafted * max(1, remaining)


def _to_8_bit(image: Image.Image) -> Image.Image:
    """The picture in mode L or RGB, with transparent parts white as a viewer shows them."""
    if image.mode[0] in "IF":
        return _narrow(image)
    if image.mode in ("RGBA", "LA", "PA") or "transparency" in image.info:
        image = image.convert("RGBA")
        page = Image.new("RGB", image.size, "white")
        page.paste(image, mask=image)
        return page
    return image if image.mode in ("L", "RGB") else image.convert("RGB")


def _narrow(image: Image.Image) -> Image.Image:
    """Pillow's own conversion clips deep grey to white, and cameras fill 10, 12 or 16 bits."""
    values = np.nan_to_num(np.asarray(image, dtype=np.float32), posinf=0).clip(min=0)
    peak = float(values.max())
    white = next((top for top in (1, 255, 1023, 4095, 65535) if peak <= top), peak)
    return Image.fromarray(cv2.convertScaleAbs(values, alpha=255 / white))
