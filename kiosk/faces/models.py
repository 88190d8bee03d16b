"""The models that the door can use: where they are kept, and fetching them."""

import hashlib
from http.client import HTTPException
from pathlib import Path
from urllib.request import urlopen

from gallery.files import write_whole
from kiosk.core.errors import KioskError

MODEL_NAME = "face_detection_yunet_2023mar.onnx"


def model_path(state_dir: Path) -> Path:
    return state_dir / MODEL_NAME


MODEL_URL = f"https://huggingface.co/opencv/face_detection_yunet/resolve/main/{MODEL_NAME}"
MODEL_SHA256 = "8f2383e4dd3cfbb4553ea8718107fc0423210dc964f9f4280604804ed2552fa4"

_MAX_BYTES = 1_000_000
_TIMEOUT_S = 30


def is_intact(path: Path) -> bool:
    return path.is_file() and _is_the_model(path.read_bytes())


def fetch(url: str, path: Path) -> None:
    """Writes `path` whole or not at all, and only with the expected bytes."""
    try:
        with urlopen(url, timeout=_TIMEOUT_S) as response:
            content = response.read(_MAX_BYTES)
    except (OSError, HTTPException, ValueError) as error:
        raise KioskError(
            f"Could not download {url}: {getattr(error, 'reason', error)}. The kiosk works without "
            f"it. Try again, or get the file on another computer and copy it to {path}."
        ) from error
    if not _is_the_model(content):
        raise KioskError(
            f"What came from {url} does not have YuNet's SHA-256, so it was not saved. The "
            "download may have been cut short, or the network may want you to sign in."
        )
    write_whole(path, content)


def _is_the_model(content: bytes) -> bool:
    return hashlib.sha256(content).hexdigest() == MODEL_SHA256
