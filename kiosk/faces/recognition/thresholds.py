"""The fitted numbers behind a verdict; `benchmarks/fit_thresholds.py` writes them."""

from importlib.resources import files

import msgspec


class Thresholds(msgspec.Struct, frozen=True):
    esm_weight: float  # a score is ds + esm_weight × esm
    admit: float  # the least score that opens the door
    confirm: float  # the least ESM similarity that does, whatever the score
    tie: float  # the least lead over the next person
    resemble: float  # the score of a poor picture of the same person


THRESHOLDS = msgspec.json.decode(
    files(__package__).joinpath("thresholds.json").read_bytes(), type=Thresholds
)
