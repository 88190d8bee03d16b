"""Getting the YuNet detector's file, and where it is kept."""

import hashlib
from http.client import HTTPException
from pathlib import Path

from kiosk.errors import KioskError

MODEL_NAME = "face_detection_yunet_2023mar.onnx"
MODEL_URL = f"https://huggingface.co/opencv/face_detection_yunet/resolve/main/{MODEL_NAME}"
MODEL_SHA256 = "8f2383e4dd3cfbb4553ea8718107fc0423210dc964f9f4280604804ed2552fa4"


def model_path(state_dir: Path) -> Path:
    return state_dir / MODEL_NAME
