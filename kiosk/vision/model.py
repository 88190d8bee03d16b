"""Where a fetched YuNet detector is kept."""

from pathlib import Path

MODEL_NAME = "face_detection_yunet_2023mar.onnx"


def model_path(state_dir: Path) -> Path:
    return state_dir / MODEL_NAME
