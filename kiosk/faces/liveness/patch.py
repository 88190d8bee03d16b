"""One frame of a face as the photo check sees it, and what it keeps of one."""

from dataclasses import dataclass

import cv2
import numpy as np

from gallery.templates.shot import Shot
from kiosk.faces.finding.align import cut_shot, shot_pose
from kiosk.faces.finding.face import Face
from kiosk.faces.finding.geometry import Image, Similarity, as_grey, as_points
from kiosk.faces.finding.quality import yaw_degrees
from kiosk.faces.liveness.flow import IN_SHOT, cut_patch, within

_SCENE_WIDTH_PX = 640


@dataclass(frozen=True, eq=False)
class FacePatch:
    image: Image
    face: Face
    time_s: float
    pose: Similarity
    patch: Image

    @classmethod
    def of(cls, image: Image, face: Face, time_s: float) -> "FacePatch":
        pose = within(shot_pose(face), IN_SHOT)
        return cls(image, face, time_s, pose, cut_patch(image, pose))

    @property
    def nose_px(self) -> complex:
        """The tip of the nose in the patch."""
        return complex(self.pose.to_upright(as_points(self.face.landmarks))[2])


@dataclass(frozen=True, eq=False)
class KeptFrame:
    """Held in memory for a few seconds, and never stored."""

    time_s: float
    yaw_deg: float
    patch: Image
    shot: Shot
    scene: Image
    in_scene: Similarity
    """Where the shot lies in the scene, which is the whole frame in grey."""

    @classmethod
    def of(cls, sight: FacePatch) -> "KeptFrame":
        scale = min(1.0, _SCENE_WIDTH_PX / sight.image.shape[1])
        scene = as_grey(np.asarray(cv2.resize(sight.image, None, fx=scale, fy=scale)))
        in_scene = within(Similarity(scale, 0), shot_pose(sight.face))
        shot = cut_shot(sight.image, sight.face)
        return cls(sight.time_s, yaw_degrees(sight.face), sight.patch, shot, scene, in_scene)
