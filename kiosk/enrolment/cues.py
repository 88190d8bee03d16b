"""What the lights and buzzer tell a person who is being enrolled."""

from enum import StrEnum


class Cue(StrEnum):
    LOOK = "look"  # straight at the camera
    TURN = "turn"  # a little to one side, then to the other
    ADJUST = "adjust"  # no usable face is in view
    SHOT = "shot"  # one was taken; the cue before it still holds
    DONE = "done"
    FAILED = "failed"
    OFF = "off"
