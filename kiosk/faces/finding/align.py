"""Cutting an upright shot out of a picture."""

from gallery.templates.shot import MEAN_LANDMARKS, SHOT_SIZE_PX, Shot
from kiosk.faces.finding.face import Face
from kiosk.faces.finding.geometry import Image, Region, Similarity, as_landmarks, as_points

MEAN_POINTS = as_points(MEAN_LANDMARKS)


def shot_pose(face: Face) -> Similarity:
    """Where the face's shot lies in its picture."""
    return Similarity.fit(MEAN_POINTS, as_points(face.landmarks))


def cut_shot(image: Image, face: Face) -> Shot:
    """The face in a grey or BGR picture, turned and scaled onto the average face."""
    pose = shot_pose(face)
    crop = Region(image, pose, SHOT_SIZE_PX).sample(pose, SHOT_SIZE_PX)
    return Shot(crop, as_landmarks(pose.to_upright(as_points(face.landmarks))))
