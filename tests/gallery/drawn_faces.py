"""Cartoon faces of nobody, drawn as shots."""

import cv2
import numpy as np

from gallery.templates.shot import MEAN_LANDMARKS, SHOT_SIZE_PX, Shot


def drawn_shot(seed):
    pick = np.random.RandomState(seed).randint
    crop = np.full((SHOT_SIZE_PX, SHOT_SIZE_PX), 90, np.uint8)
    cv2.ellipse(crop, (112, 112), (pick(76, 96), pick(96, 110)), 0, 0, 360, pick(170, 220), -1)
    cv2.ellipse(crop, (112, 10), (100, pick(20, 44)), pick(-12, 12), 0, 360, pick(20, 70), -1)
    eye, brow_y, slant, weight = (pick(11, 20), pick(5, 11)), pick(56, 70), pick(-8, 8), pick(2, 7)
    for x, side in ((72, -1), (152, 1)):
        cv2.ellipse(crop, (x, 84), eye, 0, 0, 360, 245, -1)
        cv2.circle(crop, (x, 84), eye[1], 30, -1)
        cv2.line(crop, (x - 18 * side, brow_y), (x + 20 * side, brow_y + slant), 40, weight)
    nose = pick(9, 22)
    outline = [(106, 92), (112 - nose, 130), (112, pick(132, 142)), (112 + nose, 130), (118, 92)]
    cv2.polylines(crop, [np.array(outline, np.int32)], False, 100, 2)
    cv2.ellipse(crop, (112, 164), (pick(24, 40), pick(4, 15)), 0, 0, pick(180, 360), 70, -1)
    for _ in range(6):
        start = np.array([pick(50, 174), pick(100, 190)])
        cv2.line(crop, start.tolist(), (start + pick(-18, 18, 2)).tolist(), 120, 2)
    return Shot(cv2.GaussianBlur(crop, (0, 0), 1.0), MEAN_LANDMARKS.copy())
