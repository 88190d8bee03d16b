"""What is kept of one picture of a face, and its stored form."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from gallery.store import Store
from gallery.store.records import PackedShot

SHOT_SIZE_PX = 224

# Where an average face's landmarks lie in a shot: the eye on the picture's left, the other eye,
# the tip of the nose and the mouth's corners, as (x, y).
MEAN_LANDMARKS: NDArray[np.float32] = np.array(
    [[72, 84], [152, 84], [112, 130], [77, 164], [147, 164]], dtype=np.float32
)


@dataclass(frozen=True, eq=False)
class Shot:
    """An upright grey crop with a margin round the face, and the five landmarks within it."""

    crop: NDArray[np.uint8]
    landmarks: NDArray[np.float32]

    def mirrored(self) -> "Shot":
        """About the line between the eyes, which is half a pixel off the crop's middle."""
        crop = np.hstack([self.crop[:, -1:], self.crop[:, :0:-1]])
        landmarks = self.landmarks[[1, 0, 2, 4, 3]] * (-1, 1) + (SHOT_SIZE_PX, 0)
        return Shot(crop, landmarks.astype(np.float32))


_JPEG_QUALITY = 95
_LANDMARK_TYPE = "<f4"


def pack_shot(shot: Shot) -> PackedShot:
    _, jpeg = cv2.imencode(".jpg", shot.crop, [cv2.IMWRITE_JPEG_QUALITY, _JPEG_QUALITY])
    return PackedShot(jpeg.tobytes(), shot.landmarks.astype(_LANDMARK_TYPE).tobytes())


def unpack_shot(packed: PackedShot) -> Shot:
    """The shot as every later reading will see it. Raises ValueError if it is damaged."""
    crop = cv2.imdecode(np.frombuffer(packed.jpeg, np.uint8), cv2.IMREAD_GRAYSCALE)
    if crop is None:
        raise ValueError("a shot is not a JPEG picture")
    landmarks = np.frombuffer(packed.landmarks, _LANDMARK_TYPE).reshape(5, 2)
    return Shot(np.asarray(crop, np.uint8), landmarks.astype(np.float32))


def load_shot(store: Store, shot_id: int) -> Shot:
    try:
        return unpack_shot(store.packed_shot(shot_id))
    except ValueError as error:
        raise store.database.damaged(error) from error
